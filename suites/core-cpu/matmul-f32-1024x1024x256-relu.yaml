sizes:
  m: 1024
  n: 1024
  k: 256
inputs:
  a: f32[m, k]
  b: f32[n, k]
  bias: f32[n]
outputs:
  c: f32[m, n]
compute: |
  c = relu(a @ b.T + bias)
