// clang-format off
/* hone
launches:
  - {entry: turn, args: "x, turned, i32(n)", grid: "ceil_div(n, 32)", block: 32}
  - {entry: finish, args: "turned, y, f32(1 / n), i32(half - -n % 4), i32(n)", grid: "min(max(n // 64, 1), 3)", block: 32}
scratch:
  first: u8[n - 1 if 4 < n <= 64 else 3]
  turned: {type: "f32[n]", zeroed: true}
*/
// clang-format on
kernel void turn(global const float *x, global float *turned, int n) {
    if (get_global_id(0) < n)
        turned[get_global_id(0)] += x[n - 1 - get_global_id(0)];
}

kernel void finish(global const float *turned, global float *y, float factor, int more, int n) {
    for (int i = get_global_id(0); i < n; i += get_global_size(0))
        y[i] += factor * turned[i] + more;
}
