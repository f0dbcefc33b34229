// The writers of kernels: one for each kind of pipeline, on the CPU and on GPUs. Each returns a source with its header,
// or null where it does not apply.
//
// Sources are also the pieces of programs (program/assemble.h), which rename all that they define at file scope.
// So they paste no such name together with ##.
#ifndef HONE_GENERATE_WRITERS_H
#define HONE_GENERATE_WRITERS_H

#include "generate/generator.h"
#include "generate/lower/attention.h"
#include "generate/lower/product.h"
#include "generate/lower/scatter.h"
#include "generate/lower/windowed.h"

enum {
    REGISTER_FILE = 65536,         // words, on NVIDIA's multiprocessors
    MOST_STATIC_SHARED = 48 << 10, // bytes of shared memory that CUDA lets a kernel declare
};

const char *rows_for_cpu(const Pipeline *pipeline, const DeviceLimits *limits);
const char *rows_for_gpu(const Pipeline *pipeline, const DeviceLimits *limits);
const char *columns_for_cpu(const Pipeline *pipeline, const DeviceLimits *limits);
const char *columns_for_gpu(const Pipeline *pipeline, const DeviceLimits *limits);
const char *scan_for_cpu(const Pipeline *pipeline, const DeviceLimits *limits);
const char *scan_for_gpu(const Pipeline *pipeline, const DeviceLimits *limits);

// Products of any shape.
const char *matmul_for_cpu(const Product *product, const DeviceLimits *limits);
const char *matmul_for_gpu(const Product *product, const DeviceLimits *limits);
// Those with so few rows or columns that reading the other operand is all the work.
const char *matvec_for_cpu(const Product *product, const DeviceLimits *limits);
const char *matvec_for_gpu(const Product *product, const DeviceLimits *limits);
// With Hopper's own instructions.
const char *matmul_for_hopper(const Product *product, const DeviceLimits *limits);

// Convolutions, as products of their windows.
const char *convolution_for_cpu(const Windowed *windowed, const DeviceLimits *limits);
// The same under `precision: winograd`, and whether that is likely to be the faster.
const char *winograd_for_cpu(const Windowed *windowed, const DeviceLimits *limits);
bool winograd_is_faster(const Windowed *windowed, const DeviceLimits *limits);
// Pooling, and convolutions with few channels in a group.
const char *depthwise_for_cpu(const Windowed *windowed, const DeviceLimits *limits);
const char *depthwise_for_gpu(const Windowed *windowed, const DeviceLimits *limits);

const char *attention_for_cpu(const Attention *attention, const DeviceLimits *limits);
const char *attention_for_gpu(const Attention *attention, const DeviceLimits *limits);
const char *scatter_for_cpu(const Scatter *scatter, const DeviceLimits *limits);
const char *scatter_for_gpu(const Scatter *scatter, const DeviceLimits *limits);

#endif
