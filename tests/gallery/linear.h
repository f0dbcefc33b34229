// c = a @ b and the sums of its rows, with operands of a chosen precision.
#include "dialect.h"

enum { SIDE = 17, DEPTH = 64, FULL = 22 };

HELPER float operand(float value, int bits) {
    return bits == FULL ? value : narrowed(value, bits);
}

HELPER float dot_of(IN a, IN b, int row, int column, int from, int to, int bits) {
    float sum = 0;
    for (int k = from; k < to; k++)
        sum += operand(a[row * DEPTH + k], bits) * operand(b[k * SIDE + column], bits);
    return sum;
}
