sizes:
  m: 64
  n: 64
  k: 64
inputs:
  a: f32[m, k]
  b: f32[n, k]
outputs:
  c: f32[m, n]
compute: |
  c = a @ b.T
