sizes:
  m: 512
  n: 512
  k: 512
inputs:
  a: f32[m, k]
  b: f32[k, n]
outputs:
  c: f32[m, n]
compute: |
  c = a @ b
