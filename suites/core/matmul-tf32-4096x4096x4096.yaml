sizes:
  m: 4096
  n: 4096
  k: 4096
inputs:
  a: f32[m, k]
  b: f32[n, k]
outputs:
  c: f32[m, n]
precision: tf32
compute: |
  c = a @ b.T
