sizes:
  m: 4096
  n: 14336
  k: 4096
inputs:
  a: bf16[m, k]
  b: bf16[n, k]
outputs:
  c: bf16[m, n]
compute: |
  c = a @ b.T
