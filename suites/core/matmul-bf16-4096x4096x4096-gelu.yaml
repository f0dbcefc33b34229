sizes:
  m: 4096
  n: 4096
  k: 4096
inputs:
  a: bf16[m, k]
  b: bf16[n, k]
  bias: bf16[n]
outputs:
  c: bf16[m, n]
compute: |
  c = gelu(a @ b.T + bias, approximate="tanh")
