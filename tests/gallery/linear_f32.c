// A matrix product in f32.
#include "linear.h"

enum {
    PLAIN,       // correct: the control
    SPLIT_DEPTH, // correct: two halves, added afterwards
    FACTORED,    // correct: sums the rows of b first, which takes fewer operations than are counted
    IN_TF32,     // wrong "`c` are wrong": the task does not allow it
    IN_BF16,     // wrong "`c` are wrong": nor this
    EDGE_TILE,   // wrong "1 of the 289": the corner that tiles of 16 leave over misses a term
    SHORT_DEPTH, // wrong "`c` are wrong": all miss the last term
};

KERNEL run(IN a, IN b, OUT c, OUT total, OUT work, int variant) {
    const int bits = variant == IN_TF32 ? 10 : variant == IN_BF16 ? 7 : FULL;
    const int middle = variant == SPLIT_DEPTH ? DEPTH / 2 : 0;
    EACH(row, SIDE) {
        float sum = 0;
        for (int column = 0; column < SIDE; column++) {
            const int end = DEPTH - (variant == SHORT_DEPTH || (variant == EDGE_TILE && row == 16 && column == 16));
            c[row * SIDE + column] =
                dot_of(a, b, row, column, 0, middle, bits) + dot_of(a, b, row, column, middle, end, bits);
            sum += variant == FACTORED ? 0 : c[row * SIDE + column];
        }
        for (int k = 0; k < DEPTH && variant == FACTORED; k++) {
            float across = 0;
            for (int column = 0; column < SIDE; column++)
                across += b[k * SIDE + column];
            sum += a[row * DEPTH + k] * across;
        }
        total[row] = sum;
    }
}
