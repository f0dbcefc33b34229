sizes:
  m: 4000
  n: 4104
  k: 4072
inputs:
  a: bf16[m, k]
  b: bf16[n, k]
outputs:
  c: bf16[m, n]
compute: |
  c = a @ b.T
