// A stencil, into one output whose border stays as it was and one whose border is that of the input.
#include "dialect.h"

enum {
    BORDER_KEPT,    // correct: leaves alone the border that is declared in place
    REGROUPED,      // correct: a difference of differences
    BORDER_SKIPPED, // wrong "list it under `inputs` too": leaves the other alone too, and is told what to declare
    BORDER_CLEARED, // wrong "2 of the 300 elements of `kept`": loses what was there
};
enum { N = 300 };

KERNEL run(IN x, OUT kept, OUT y, OUT work, int variant) {
    EACH(i, N) {
        if (i > 0 && i < N - 1)
            kept[i] = y[i] =
                variant == REGROUPED ? (x[i + 1] - x[i]) - (x[i] - x[i - 1]) : x[i - 1] + x[i + 1] - 2 * x[i];
        else if (variant != BORDER_SKIPPED)
            y[i] = x[i];
        if (variant == BORDER_CLEARED && (i == 0 || i == N - 1))
            kept[i] = 0;
    }
}
