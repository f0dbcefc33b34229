// Generators turn a workload's graph into a kernel: source text whose header holds its launches and its space of
// schedules, with a good guess as the `baseline`.
#ifndef HONE_GENERATE_GENERATOR_H
#define HONE_GENERATE_GENERATOR_H

#include "base/device_limits.h"
#include "task/kernel/space.h"

typedef struct {
    const char *name;
    // Null where the graph is not of its kind.
    const char *(*generate)(Arena *arena, const Workload *workload, const DeviceLimits *limits);
} Generator;

extern const Generator plain_generator;
// One fused kernel each. Where several apply, the first in the list is the likeliest to win. It ends with null.
extern const Generator attention_generator, scatter_generator, depthwise_generator, winograd_generator,
    convolution_generator, matvec_generator, wgmma_generator, matmul_generator, scan_generator, columns_generator,
    rows_generator;
extern const Generator *const fused_generators[];
// Several fused kernels in turn. They differ in where they cut the graph; the last also splits long reductions.
extern const Generator stages_generator, late_stages_generator, early_stages_generator, split_generator;

// Ends with null. The first is the plain one, which takes any graph.
extern const Generator *const generators[];

// Sets `kernel` to null, with no error, where the generator does not apply.
bool generator_run(Arena *arena, const Generator *generator, const Workload *workload, const DeviceLimits *limits,
                   const Kernel **kernel, Error *error);
// Whether it is a generator's own kernel for its workload and device, unedited, though perhaps read from a file.
bool generator_wrote(const Candidate *candidate);
// The same; and if so, the candidate as a point of that generator's space, which the caller frees.
Space *generator_find(Arena *arena, const Candidate *candidate, Candidate *found);
// A workload with `compute` as the generators take it: with symbolic sizes, and with its roundings settled.
const Workload *generator_workload(Arena *arena, const Workload *workload, Error *error);
// The first line of a generated file.
const char *generator_title(Arena *arena, const Workload *workload);

#endif
