sizes:
  rows: 8192
  cols: 128256
inputs:
  x: bf16[rows, cols]
outputs:
  y: bf16[rows]
compute: |
  y = logsumexp(x, dim=-1)
