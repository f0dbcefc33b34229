sizes:
  rows: 4096
  cols: 4096
inputs:
  x: f32[rows, cols]
outputs:
  y: f32[rows, cols]
compute: |
  y = softmax(x, dim=-1)
