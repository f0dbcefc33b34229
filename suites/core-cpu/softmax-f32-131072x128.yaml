sizes:
  rows: 131072
  cols: 128
inputs:
  x: f32[rows, cols]
outputs:
  y: f32[rows, cols]
compute: |
  y = softmax(x, dim=-1)
