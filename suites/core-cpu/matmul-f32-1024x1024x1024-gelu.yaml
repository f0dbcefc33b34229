sizes:
  m: 1024
  n: 1024
  k: 1024
inputs:
  a: f32[m, k]
  b: f32[n, k]
  bias: f32[n]
outputs:
  c: f32[m, n]
compute: |
  c = gelu(a @ b.T + bias, approximate="tanh")
