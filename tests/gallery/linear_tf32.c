// A matrix product where tf32 is allowed.
#include "linear.h"

enum {
    IN_TF32, // correct: though some elements miss a fixed 1e-3
    IN_BF16, // wrong "`c` are wrong": narrower still
};

KERNEL run(IN a, IN b, OUT c, OUT total, OUT work, int variant) {
    EACH(row, SIDE) {
        total[row] = 0;
        for (int column = 0; column < SIDE; column++) {
            c[row * SIDE + column] = dot_of(a, b, row, column, 0, DEPTH, variant == IN_TF32 ? 10 : 7);
            total[row] += c[row * SIDE + column];
        }
    }
}
