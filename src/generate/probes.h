// A task at several values of its dynamic sizes, and the formulas that fit what is seen at them.
//
// Each size takes a few neighbouring values that are primes, or as nearly so as its range allows. A generator takes no
// short cut at such a value, so its code differs between them only in numbers.
#ifndef HONE_GENERATE_PROBES_H
#define HONE_GENERATE_PROBES_H

#include "base/language.h"
#include "task/dynamic.h"

// Three values fix a polynomial of degree two in each size, and a fourth checks it.
enum { PROBE_VALUES = 3, MOST_PROBES = 82 };

typedef struct {
    Arena *arena;
    const Task *task;
    int64_t units[MOST_DYNAMIC]; // that divide all of a size's values
    Sizing sizings[MOST_PROBES]; // the first size changes fastest; the last entry is the check
    Workload *workloads[MOST_PROBES];
    int count;
} Probes;

// Near the workload's own sizes, or else small. Each `attempt` takes other values. Null where the task does not hold
// at them, or its graph changes with the sizes.
const Probes *probes_create(Arena *arena, const Workload *workload, bool near, int attempt);

// These take a value for each probe, and return null where no formula fits. With `in_header` the formula is Python's,
// over the sizes' names; otherwise it is C's, over their variables.
const char *probes_fit_integer(const Probes *probes, const int64_t *values, bool in_header);
const char *probes_fit_real(const Probes *probes, const double *values, Type type);
// A dynamic size as a parameter of generated code.
const char *size_variable(Arena *arena, const DynamicSize *size);

// For generators: whether a count, which is a product of extents, changes with the dynamic sizes; and its greatest.
bool count_varies(const Workload *workload, int64_t count);
int64_t count_most(const Workload *workload, int64_t count);
// ceil_div(count, each), in a form that holds at every size. It reads the same in a header and in code.
const char *count_parts_of(Arena *arena, const Workload *workload, int64_t count, int64_t each);

#endif
