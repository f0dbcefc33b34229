// A layer norm and a GELU.
#include "dialect.h"

enum {
    PLAIN,        // correct: two passes
    WELFORD,      // correct: one pass that does not cancel
    SHIFTED,      // correct: likewise, about the mean of the first few elements
    BY_ERFC,      // correct: another formula for the same GELU
    ONE_PASS,     // wrong "`y` are wrong": the mean square less the squared mean cancels
    USUAL_NORM,   // wrong "`y` are wrong": takes the variance for 1
    NO_EPSILON,   // wrong "`y` are wrong": which matters only for tiny values
    UNBIASED,     // wrong "`y` are wrong": divides by n - 1
    FIRST_ROW,    // wrong "`y` are wrong": one row's statistics serve all
    TANH_GELU,    // wrong "`g` are wrong": the approximation, where the task has the exact one
    SIGMOID_GELU, // wrong "`g` are wrong": a rougher one
    CLAMPED,      // wrong "`g` are wrong": a table's range, which usual values never leave
};
enum { ROWS = 4, COLUMNS = 512, FEW = 16 };

HELPER float gelu(float x, int variant) {
    switch (variant) {
    case BY_ERFC:
        return 0.5f * x * erfc(x * -0.70710678f);
    case TANH_GELU:
        return 0.5f * x * (1 + tanh(0.79788456f * (x + 0.044715f * x * x * x)));
    case SIGMOID_GELU:
        return x / (1 + exp(-1.702f * x));
    case CLAMPED:
        x = fmin(x, 16.0f);
    }
    return 0.5f * x * (1 + erf(x * 0.70710678f));
}

HELPER float mean_of(IN x, int count) {
    float sum = 0;
    for (int i = 0; i < count; i++)
        sum += x[i];
    return sum / count;
}

KERNEL run(IN x, OUT y, OUT g, OUT work, int variant) {
    EACH(row, ROWS) {
        IN own = x + (variant == FIRST_ROW ? 0 : row * COLUMNS);
        float mean = variant == ONE_PASS || variant == WELFORD ? 0 : mean_of(own, variant == SHIFTED ? FEW : COLUMNS);
        float sum = 0, squares = 0;
        for (int i = 0; i < COLUMNS; i++) {
            const float step = own[i] - mean;
            mean += variant == WELFORD ? step / (i + 1) : 0;
            sum += step;
            squares += step * (own[i] - mean);
        }
        if (variant == ONE_PASS || variant == SHIFTED) {
            mean += sum / COLUMNS;
            squares -= sum * sum / COLUMNS;
        }
        const float variance = variant == USUAL_NORM ? 1 : squares / (COLUMNS - (variant == UNBIASED));
        const float scale = 1 / sqrt(variance + (variant == NO_EPSILON ? 0 : 1e-5f));
        for (int i = row * COLUMNS; i < (row + 1) * COLUMNS; i++) {
            y[i] = (x[i] - mean) * scale;
            g[i] = gelu(x[i], variant);
        }
    }
}
