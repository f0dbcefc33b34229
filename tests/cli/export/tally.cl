// clang-format off
/* hone
launches:
  - {entry: turn, args: "x, first, second, i32(n)", grid: n // BLOCK, block: BLOCK, shared: 4 * BLOCK}
  - {entry: finish, args: "first, second, y, struct(u8(1), new, 0.5)", grid: "2, n // BLOCK // 2", block: BLOCK}
scratch:
  first: u8[3]
  second: {type: "f32[n]", zeroed: true}
params: {BLOCK: [32]}
flags: [-DFROM_FLAG=1]
*/
// clang-format on
// "Quotes", a \ and ??/ must survive in a string.
kernel void turn(global const float *x, global uchar *first, global float *second, int n, local float *staged) {
    staged[get_local_id(0)] = x[n - FROM_FLAG - get_global_id(0)];
    second[get_global_id(0)] += staged[get_local_id(0)];
    first[2] = 1;
}

typedef struct {
    uchar one;
    float factor, more;
} Terms;

kernel void finish(global const uchar *first, global const float *second, global float *y, Terms terms) {
    const int i = get_global_id(1) * 2 * BLOCK + get_global_id(0);
    y[i] += first[2] * terms.one * (terms.factor * second[i] + terms.more);
}
