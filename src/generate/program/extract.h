// The part of a graph that some buffers need, back to what already lies in memory, as a small workload.
#ifndef HONE_GENERATE_PROGRAM_EXTRACT_H
#define HONE_GENERATE_PROGRAM_EXTRACT_H

#include "generate/lower/attention.h"
#include "generate/lower/product.h"
#include "generate/lower/scatter.h"
#include "generate/lower/windowed.h"
#include "generate/program/program.h"

enum { MOST_EXTRACTED_NODES = 640 };

// What extractions from one graph share, so that each takes time for its own nodes only.
typedef struct {
    const Workload *workload;
    const Buffer **held; // by node, where it lies in memory
    const Node **copies;
    int *stamps, stamp; // a node's copy counts if its stamp is the latest
} Extractor;

typedef struct {
    Workload workload; // its tensors have the buffers' types and layouts, and no names
    Operand operands[MOST_FUSED_TENSORS];
    const Node **inside; // the nodes of the whole graph that it computes, each after its sources
    int inside_count;
} Extract;

Extractor extractor_start(Arena *arena, const Workload *workload);
// Null where it would have too many nodes or tensors.
Extract *extract(Arena *arena, Extractor *extractor, const Buffer *const *outputs, int count);
// Whether one fused kernel can do it, without repeating its reductions.
bool extract_fuses(Arena *arena, const Extract *extract, Language language);
// The factor `side` of a product, as a kernel would read it from what lies in memory; null where it cannot.
const Factor *extract_factor(Arena *arena, Extractor *extractor, const Node *product, int side, Language language);
// Whether the product could read the buffer, which one of its factors is a view of, with no work on the way.
bool extract_reads_in_place(Arena *arena, Extractor *extractor, const Node *product, const Buffer *buffer,
                            Language language);

#endif
