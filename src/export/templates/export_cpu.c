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
scratch:
  hone_workspace: u8[$bytes]
*/
// clang-format on
$files;

void hone_check($parameters) {
    if ($workspace($sizes) > $bytes || $run($values) != $OK)
        __builtin_trap();
}
