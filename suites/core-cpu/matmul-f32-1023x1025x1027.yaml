sizes:
  m: 1023
  n: 1025
  k: 1027
inputs:
  a: f32[m, k]
  b: f32[n, k]
outputs:
  c: f32[m, n]
compute: |
  c = a @ b.T
