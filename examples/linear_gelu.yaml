# A matrix product with its epilogue fused.
sizes:
  m: 1024
  n: 1024
  k: 1024
inputs:
  x: bf16[m, k]
  weight: bf16[n, k]
  bias: bf16[n]
outputs:
  y: bf16[m, n]
compute: |
  y = gelu(linear(x, weight, bias), approximate="tanh")
