// What surrounds exported C kernels.

//@ start
#pragma GCC diagnostic ignored "-Wpsabi"
//@ open

// ==== $title
#if defined(__GNUC__) && !defined(__clang__)
#pragma GCC push_options
$pragmas;
#endif
$defines;
//@ close

static void $launch($parameters, char *hone_workspace) {
    $body;
}

$undefines;
#if defined(__GNUC__) && !defined(__clang__)
#pragma GCC pop_options
#endif
//@ include

// ==== The interface
#include "$name.h"
//@ call
#ifdef __AVX512F__
if (!__builtin_cpu_supports("avx512f"))
    return $UNSERVED_DEVICE;
#elif defined(__AVX2__)
if (!__builtin_cpu_supports("avx2"))
    return $UNSERVED_DEVICE;
#endif
$calls;
return $OK;
//@ check
// clang-format off
/* hone
entry: hone_check
args: $arguments
*/
// clang-format on
$files;

#include <sys/mman.h>

// The workspace is as large as the export says, is full of NaN, and ends where an access faults.
void hone_check($parameters) {
    const size_t hone_fence = 1 << 16, hone_bytes = $workspace($sizes);
    const size_t hone_open = (hone_bytes + hone_fence - 1) / hone_fence * hone_fence;
    char *hone_all = mmap(0, hone_open + 2 * hone_fence, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (hone_all == MAP_FAILED || mprotect(hone_all + hone_fence, hone_open, PROT_READ | PROT_WRITE))
        __builtin_trap();
    void *hone_workspace = __builtin_memset(hone_all + hone_fence + hone_open - hone_bytes, 0xff, hone_bytes);
    if ($run($values) != $OK)
        __builtin_trap();
    munmap(hone_all, hone_open + 2 * hone_fence);
}
