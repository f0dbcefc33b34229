sizes:
  m: 2048
  n: 2048
  k: 2048
inputs:
  a: bf16[m, k]
  b: bf16[n, k]
outputs:
  c: bf16[m, n]
compute: |
  c = a @ b.T
