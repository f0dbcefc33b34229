sizes:
  m: 256
  n: 256
  k: 256
inputs:
  a: f32[m, k]
  b: f32[n, k]
outputs:
  c: f32[m, n]
compute: |
  c = a @ b.T
