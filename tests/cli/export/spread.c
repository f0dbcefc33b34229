// clang-format off
/* hone
launches:
  - {entry: turn, args: "x, turned, i32(n)"}
  - {entry: finish, args: "turned, y, f32(1 / n), i32(half - -n % 4), i32(n)"}
scratch:
  first: u8[n - 1 if 4 < n <= 64 else 3]
  turned: {type: "f32[n]", zeroed: true}
*/
// clang-format on
void turn(const float *x, float *turned, int n) {
    for (int i = 0; i < n; i++)
        turned[i] += x[n - 1 - i];
}

void finish(const float *turned, float *y, float factor, int more, int n) {
    for (int i = 0; i < n; i++)
        y[i] += factor * turned[i] + more;
}
