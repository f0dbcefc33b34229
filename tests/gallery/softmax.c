// A softmax, a very small copy of it, a mask and an argmax.
#include "dialect.h"

enum {
    PLAIN,          // correct: its infinities match, and its ties go to the first
    ONLINE,         // correct: one pass finds both the maximum and the sum
    POLYNOMIAL,     // correct: its own exp, of degree 6
    RECIPROCAL,     // correct: exp2, and a product in place of the division
    NO_MAXIMUM,     // wrong "`y` are wrong": overflows on large values
    FIXED_MAXIMUM,  // wrong "`y` are wrong": subtracts what is usually enough
    FLOOR_AT_ZERO,  // wrong "`y` are wrong": its maximum starts at 0, which fails only far below it
    ROUGH_EXP,      // wrong "`y` are wrong": a polynomial of degree 3
    SHORT_SUM,      // wrong "`y` are wrong": misses the last column
    ZEROS,          // wrong "`faint` are wrong": all are within 1e-5 of the truth
    FINITE_MASK,    // wrong "`masked` are wrong": a large number for infinity
    UNSIGNED_MASK,  // wrong "`masked` are wrong": the other infinity
    MASK_KEEPS_TIE, // wrong "`masked` are wrong": >= for >
    LAST_OF_TIES,   // wrong "`top` are wrong": ties must go to the first
};
enum { ROWS = 8, COLUMNS = 200 };

HELPER float polynomial_exp(float x, int degree) {
    if (x < -87)
        return 0;
    const float power = rint(x * 1.44269504f), rest = x - power * 0.693359375f + power * 2.12194440e-4f;
    float sum = 1;
    for (int term = degree; term > 0; term--)
        sum = 1 + sum * rest / term;
    return sum * of_bits((unsigned)((int)power + 127) << 23);
}

HELPER float exponential(float x, int variant) {
    if (variant == POLYNOMIAL || variant == ROUGH_EXP)
        return polynomial_exp(x, variant == POLYNOMIAL ? 6 : 3);
    return variant == RECIPROCAL ? exp2(x * 1.44269504f) : exp(x);
}

KERNEL run(IN x, OUT y, OUT faint, OUT masked, GLOBAL i64 *top, OUT work, int variant) {
    EACH(row, ROWS) {
        const int first = row * COLUMNS, end = first + COLUMNS;
        float peak = -INFINITY, sum = 0;
        for (int i = first; i < end; i++) {
            if (variant == ONLINE)
                sum = x[i] > peak ? sum * exp(peak - x[i]) + 1 : sum + exp(x[i] - peak);
            if (x[i] > peak || (variant == LAST_OF_TIES && x[i] == peak)) {
                peak = x[i];
                top[row] = i - first;
            }
        }
        peak = variant == NO_MAXIMUM ? 0 : variant == FIXED_MAXIMUM ? 6 : peak;
        peak = variant == FLOOR_AT_ZERO ? fmax(peak, 0.0f) : peak;
        for (int i = first; i < end - (variant == SHORT_SUM) && variant != ONLINE; i++)
            sum += exponential(x[i] - peak, variant);
        const float hidden = variant == FINITE_MASK ? -3e38f : variant == UNSIGNED_MASK ? INFINITY : -INFINITY;
        for (int i = first; i < end; i++) {
            const float share = exponential(x[i] - peak, variant);
            y[i] = variant == RECIPROCAL ? share * (1 / sum) : share / sum;
            faint[i] = variant == ZEROS ? 0 : y[i] / 65536;
            masked[i] = x[i] > 0 || (variant == MASK_KEEPS_TIE && x[i] == 0) ? x[i] : hidden;
        }
    }
}
