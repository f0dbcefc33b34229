// What the writers of products on GPUs share: the factors as a kernel sees them, the copies before it, the epilogue,
// and the launch that adds up the parts of a split K.
#ifndef HONE_GENERATE_GPU_PRODUCT_GPU_H
#define HONE_GENERATE_GPU_PRODUCT_GPU_H

#include "generate/gpu/run_gpu.h"
#include "generate/writers.h"

enum { MOST_SPLIT = 256 };

typedef struct {
    const char *letter, *capital; // in the names of its functions and macros
    const char *argument;         // a tensor, the scratch that holds its copy, or the tensors that its work reads
    Size outer;                   // M or N
    Factor at;
    Type type;          // of its elements
    bool k_major;       // neighbours along K lie closer than those along the other axis
    const Step *copied; // null; or its work only copies this load, as cp.async can
    int width;          // how many neighbours along the closer axis one access takes; with work, the length of a run
} Operand;

typedef struct {
    Arena *arena;
    const Product *product;
    const DeviceLimits *limits;
    int bytes, sum_bytes; // of a factor's element, and of a running sum
    Operand a, b;
    int lanes;           // neighbouring columns that the epilogue takes at once
    int split;           // the guess; with 1, K is never split
    int64_t split_depth; // the K that each part must have a step of
    bool is_fp8; // the operands are the tensors of 8-bit floats, and the product's own factors give their scales
    Text scratch, prepared, prepares, copies, finish, functions;
} MatmulWriter;

#define FOR_OPERANDS(operand, writer) \
    for (Operand * (operand) = &(writer)->a; (operand); (operand) = (operand) == &(writer)->a ? &(writer)->b : NULL)

MatmulWriter product_writer(const Product *product, const DeviceLimits *limits);
// At any size.
int64_t product_longest_side(const Product *product);

static inline bool product_has_work(const MatmulWriter *writer) {
    return (writer->a.at.work && !writer->a.copied) || writer->b.at.work;
}

static inline bool product_has_grouped_bytes(const MatmulWriter *writer) {
    return !type_is_float(writer->product->type) && writer->bytes == 4;
}

// Whether the device has tensor cores for the operands as they are.
bool product_suits_tensor_cores(const MatmulWriter *writer);

// These are in operand_gpu.c.
void operand_set(const MatmulWriter *writer, Operand *operand, const Factor *factor);
// The distance from one line of neighbours to the next, and the length of a line.
Size operand_pitch(const Operand *operand);
Size operand_line(const MatmulWriter *writer, const Operand *operand);
// Where a batch begins, as digits of its number; and one of those digits of `batch`, as code.
Access operand_batches(const MatmulWriter *writer, const Operand *operand);
const char *spell_batch_digit(const MatmulWriter *writer, const Term *term);
// Whether its lines are dense and begin at multiples of 16 bytes, one after another.
bool operand_is_aligned(const MatmulWriter *writer, const Operand *operand);
// Makes it so, by a launch that copies it into scratch; or for a constant, into a prepared tensor.
void operand_copy(MatmulWriter *writer, Operand *operand, bool k_major);
WorkCode operand_work(const MatmulWriter *writer, const Operand *operand);
// Adds the functions for its runs, and `pack`, which gives one in the product's type.
void operand_add_packing(MatmulWriter *writer, const WorkCode *work, int run);
// Whether its work is better done once, by operand_compute, which leaves it aligned in scratch.
bool operand_work_repeats(const MatmulWriter *writer, const Operand *operand);
void operand_compute(MatmulWriter *writer, Operand *operand);
// Where the device's tensor cores can multiply the 8-bit floats behind both factors, makes those the operands.
bool operands_take_fp8(MatmulWriter *writer);
// Makes a word of four 8-bit integers one element. The lines must run along K, and be whole words, padding included.
void operands_group_bytes(MatmulWriter *writer);
void operand_add_axes(const MatmulWriter *writer, Text *code, const Operand *operand);
// As `mma` and `wgmma` name it.
const char *operand_instruction_type(const Operand *operand);

// A shape for a block's share of the result, and what a multiprocessor spends on `depth` terms of it.
typedef struct {
    int rows, columns, depth;
    double cycles;
} Tile;

// The index of the tile that is likely the fastest, the first among equals. It sets the writer's split.
// No step takes less than `latency` cycles, however little a multiprocessor has to do.
int choose_tile(MatmulWriter *writer, const Tile *tiles, int count, double latency);
// Of the whole result, in all batches, at the timed sizes.
int64_t count_tiles(const Product *product, int64_t rows, int64_t columns);
// The same as an expression, and for all the parts of K.
const char *spell_tiles(const MatmulWriter *writer, const char *rows, const char *columns);
// Powers of two from `least` to `most`, but none that is twice what `size` needs.
const char *spell_sides(Arena *arena, int least, int most, int64_t size);
// The first power of two from `least` on that covers `size`, or else `most`.
int covering_side(int least, int most, int64_t size);

// Adds the macros of sizes and strides, and the function `deliver`, which takes sums to the outputs or to scratch.
// The operands and the split must be settled.
void product_add_common(MatmulWriter *writer, int most_lanes);
// Adds a section for that operand.
void product_add_for_operand(MatmulWriter *writer, const Operand *operand, const char *file, const char *section);
// Adds the function `deliver_fragments`, for the sums of tensor cores.
void product_add_fragments(MatmulWriter *writer);
// For 8-bit floats: adds the functions that scale a warp's sums. For others it only says that there are none.
void product_add_scales(MatmulWriter *writer);
// The registers that those need while a step is multiplied, if a warp has so many rows and columns.
int product_scale_registers(const MatmulWriter *writer, int rows, int columns);
// Returns the whole source, with the section "header" of `file` first. Its slots are `own`, which ends with a zero
// entry, and: scratch, copies, finish, factors, scales, targets, splits, split, title, k.
const char *product_source(MatmulWriter *writer, const char *file, const Slot *own);
#define PRODUCT_SOURCE(writer, file, ...) product_source(writer, file, (const Slot[]){__VA_ARGS__, {0}})

// These are in epilogue_gpu.c.
void epilogue_add(const MatmulWriter *writer, Text *code);
// The tensors that it touches, as a launch's arguments.
const char *epilogue_arguments(const Pipeline *epilogue);
// Whether unrolling it over all of a thread's sums would keep the compiler long.
bool epilogue_is_long(const Pipeline *epilogue);

#endif
