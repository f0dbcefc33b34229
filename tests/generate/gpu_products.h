// Tasks that are one matrix product and its epilogue.
#ifndef HONE_TESTS_GENERATE_GPU_PRODUCTS_H
#define HONE_TESTS_GENERATE_GPU_PRODUCTS_H

#include "programs.h"

// How a factor lies in its tensor. The first two have K last and K first; the others are views of either.
typedef enum { K_LAST, K_FIRST, PADDED, PADDED_K_FIRST, SHIFTED, STEPPED, FLIPPED, REPEATED, LAYOUT_COUNT } Layout;

typedef enum { BARE, BIAS_GELU, RESIDUAL, MASKED, SEVERAL, GATHERED, WIDENED, EPILOGUE_COUNT } Epilogue;

typedef struct {
    const char *type; // a float's name, or "tf32"
    int64_t m, n, k;
    Layout a, b;
    Epilogue epilogue;
    int batches;   // 0 for no such axis
    bool shares_a; // among the batches
} ProductCase;

const char *product_text(Arena *arena, const ProductCase *it);
// Each size is up to the one in `most`, whose type is kept. Half of the cases have sizes in multiples of eight.
ProductCase product_random(Random *random, const ProductCase *most);

#endif
