// The online softmax. A sum of exp(x - c), where c is the same along the axis but is known only after a pass over x,
// need not wait for c. It is gathered about the running peak m of x, and multiplied by exp(m - c) at the end.
#ifndef HONE_GENERATE_LOWER_SOFTMAX_H
#define HONE_GENERATE_LOWER_SOFTMAX_H

#include "generate/lower/pipeline.h"

// The x of a step exp(x - c) with such a c; otherwise null.
const Step *softmax_exponent(const Pipeline *pipeline, const Step *step);
// Whether the step is exp(x - max(x)), which is at most 1.
bool softmax_is_at_most_one(const Step *step);

// Works out in another pipeline what follows from the peak and the total of a row of scores.
typedef struct {
    Pipeline *scores, *after;
    const Step *score;        // x; null until a peak has been found
    const Step *peak, *total; // in `after`: m, and the sum of exp(x - m)
    const Step *copies[MOST_STEPS];
} Softmax;

// For a step of the scores that is the same along the row: its value, as a step of `after`; or null.
const Step *softmax_row_value(Softmax *softmax, const Step *step);
// For a step that is exp(x - m) * weight * factor: the factor, which is the same along the row, as a step of `after`;
// or null. `weight` becomes a step of the scores that does not depend on their product, or stays null.
const Step *softmax_factor(Softmax *softmax, const Step *step, const Step **weight);

#endif
