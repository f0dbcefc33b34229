sizes:
  rows: 128
  cols: 131072
inputs:
  x: f32[rows, cols]
outputs:
  y: f32[rows, cols]
compute: |
  y = softmax(x, dim=-1)
