sizes:
  m: 257
  n: 255
  k: 259
inputs:
  a: f32[m, k]
  b: f32[n, k]
outputs:
  c: f32[m, n]
compute: |
  c = a @ b.T
