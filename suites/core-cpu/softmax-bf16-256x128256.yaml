sizes:
  rows: 256
  cols: 128256
inputs:
  x: bf16[rows, cols]
outputs:
  y: bf16[rows, cols]
compute: |
  y = softmax(x, dim=-1)
