sizes:
  m: 8192
  n: 8192
  k: 8192
inputs:
  a: bf16[m, k]
  b: bf16[n, k]
outputs:
  c: bf16[m, n]
compute: |
  c = a @ b.T
