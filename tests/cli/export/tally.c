// clang-format off
/* hone
launches:
  - {entry: reduction, args: "x, first, second, n"}
  - {entry: pipeline, args: "first, second, y, new, 0.5, n"}
scratch:
  first: u8[3]
  second: {type: "f32[n]", zeroed: true}
defines: {LENGTH: n}
flags: [-fwrapv, -DFROM_FLAG=1]
*/
// clang-format on
// Its names are those of OpenMP and of generated kernels, and it is right only with its own macros and flags.
typedef float Row[LENGTH];
enum { LAST = LENGTH - FROM_FLAG };

__attribute__((noipa)) int wraps(int most) {
    return most + 1 < most;
}

void reduction(const Row x, unsigned char *first, Row second, long n) {
    int count = 0;
#pragma omp parallel for reduction(+ : count)
    for (long i = 0; i < n; i++) {
        second[i] += x[LAST - i];
        count++;
    }
    first[2] = count == n && wraps(2147483647);
}

void pipeline(const unsigned char *first, const Row second, Row y, float factor, double half, long n) {
    for (long i = 0; i < n && first[2]; i++)
        y[i] += factor * second[i] + (float)half;
}
