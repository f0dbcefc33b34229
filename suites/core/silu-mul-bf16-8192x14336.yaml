sizes:
  rows: 8192
  cols: 14336
inputs:
  a: bf16[rows, cols]
  b: bf16[rows, cols]
outputs:
  y: bf16[rows, cols]
compute: |
  y = silu(a) * b
