sizes:
  rows: 1024
  cols: 393216
inputs:
  x: f32[rows, cols]
outputs:
  y: f32[rows, cols]
compute: |
  y = softmax(x, dim=-1)
