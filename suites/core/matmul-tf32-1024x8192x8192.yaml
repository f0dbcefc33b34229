sizes:
  m: 1024
  n: 8192
  k: 8192
inputs:
  a: f32[m, k]
  b: f32[n, k]
outputs:
  c: f32[m, n]
precision: tf32
compute: |
  c = a @ b.T
