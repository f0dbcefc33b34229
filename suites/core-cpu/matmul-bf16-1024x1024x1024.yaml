sizes:
  m: 1024
  n: 1024
  k: 1024
inputs:
  a: bf16[m, k]
  b: bf16[n, k]
outputs:
  c: bf16[m, n]
compute: |
  c = a @ b.T
