sizes:
  rows: 256
  cols: 1024
inputs:
  x: f32[rows, cols]
outputs:
  y: f32[rows, cols]
compute: |
  y = softmax(x, dim=-1)
