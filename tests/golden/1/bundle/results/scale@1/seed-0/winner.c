/* hone
launches:
  - entry: map_0
    args: alpha, x, y
flags:
  - -fwrapv
  - -fno-math-errno
  - -fno-trapping-math
  - -ffp-contract=fast
params: {}
constraints: []
*/

// scale, n=20000: the plain schedule, one kernel for each operation.

#include <math.h>
#include <stdint.h>
#include <string.h>

typedef float f32;
typedef double f64;
typedef int8_t i8;
typedef uint8_t u8;
typedef uint16_t u16;
typedef int32_t i32;
typedef uint32_t u32;
typedef int64_t i64;
typedef uint64_t u64;

#define INLINE static inline __attribute__((always_inline))

#define KERNEL void
#define GLOBAL
#define PRAGMA(text) _Pragma(#text)
// A loop whose turns are independent.
#define EACH(i, count) PRAGMA(omp parallel for if (count > 16)) for (i64 i = 0; i < count; i++)

// y
KERNEL map_0(f32 alpha_in, const f32 *restrict x_in, f32 *restrict y_out) {
    EACH(i, 20000) {
        const i64 at_0 = 0;
        const f32 alpha_1 = alpha_in;
        const f32 x_2 = x_in[i];
        const f32 y_3 = alpha_1 * x_2;
        y_out[i] = y_3;
    }
}

