// What a user of exported code sees: the header, and the functions that it declares.

//@ header
//
// Build: $build_line
//
// It serves these sizes, and no others:
$variants;
//
// Tensors are dense and row-major, and no output overlaps another tensor. f16 and bf16 are given as their bits, and
// bool as bytes of 0 or 1. Every tensor and the workspace are aligned to $alignment bytes.
$contract;
#ifndef $guard
#define $guard

#include <stddef.h>
#include <stdint.h>
$includes;

#ifdef __cplusplus
extern "C" {
#endif

#define $ALIGNMENT $alignment

enum {
    $OK = 0,
    $UNSERVED_SIZE = 1,
    $UNSERVED_ALIGNMENT = 2, // also a null tensor
    $UNSERVED_DEVICE = 3
};

// The bytes that one call needs; 0 for sizes that are not served. The workspace may hold anything, and may be null
// where it has no bytes. Calls that may overlap in time need one each.
size_t $workspace($sizes);

// Returns 0, or a status. With one of those above it has touched nothing. Any thread may call it at any time.
int $run($parameters);

#ifdef __cplusplus
}
#endif

#endif
//@ cpu
//
// With GCC, the source sets the kernel's own switches. Give them to any other compiler: $switches
//@ cuda
//
// Pointers are the device's, and `stream` is a CUstream or a cudaStream_t of the calling thread's current context. The
// first call in a context loads the kernels; later ones only queue work. The kernels are compiled for $architecture,
// and scheduled for at least $units multiprocessors. A negative status is a CUresult, negated.
//@ opencl
//
// The queue is in order, and the workspace is not a sub-buffer. The first call for a context, device and set of sizes
// compiles the kernels and keeps the context for good; later ones only queue work. A negative status is OpenCL's error.
//@ alignment
const void *const addresses[] = {workspace, $addresses};
for (size_t i = $workspace($sizes) ? 0 : 1; i < sizeof addresses / sizeof *addresses; i++)
    if (!addresses[i] || (uintptr_t)addresses[i] % $ALIGNMENT)
        return $UNSERVED_ALIGNMENT;
//@ functions

static int $choose($size_parameters) {
    $choices;
}

size_t $workspace($size_parameters) {
    static const size_t bytes[] = {$bytes};
    const int variant = $choose($sizes);
    return variant < 0 ? 0 : bytes[variant];
}

int $run($parameters) {
    const int variant = $choose($sizes);
    if (variant < 0)
        return $UNSERVED_SIZE;
    $checks;
    $call;
}
