sizes:
  rows: 2048
  cols: 16384
inputs:
  x: bf16[rows, cols]
outputs:
  y: bf16[rows, cols]
compute: |
  y = softmax(x, dim=-1)
