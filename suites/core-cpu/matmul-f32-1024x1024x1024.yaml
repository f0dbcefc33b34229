sizes:
  m: 1024
  n: 1024
  k: 1024
inputs:
  a: f32[m, k]
  b: f32[n, k]
outputs:
  c: f32[m, n]
compute: |
  c = a @ b.T
