// Which of attention's scores are so low that they add nothing, as far as that shows without their product.
#ifndef HONE_GENERATE_LOWER_MASKING_H
#define HONE_GENERATE_LOWER_MASKING_H

#include "generate/lower/pipeline.h"

// Steps of the scores' pipeline.
typedef struct {
    const Step *peak, *first, *last; // given: the row's peak so far, and the ends of a run of columns
    const Step *shows;               // null where no score is ever hidden; else false for those that are
    const Step *may_show;            // null; or false only where all of that run is hidden. It does not vary
} Masking;

Masking masking_find(Pipeline *pipeline, const Step *score);

#endif
