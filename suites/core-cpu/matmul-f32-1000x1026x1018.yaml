sizes:
  m: 1000
  n: 1026
  k: 1018
inputs:
  a: f32[m, k]
  b: f32[n, k]
outputs:
  c: f32[m, n]
compute: |
  c = a @ b.T
