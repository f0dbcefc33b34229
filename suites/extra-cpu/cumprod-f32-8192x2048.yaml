sizes:
  rows: 8192
  cols: 2048
inputs:
  x:
    type: f32[rows, cols]
    values: uniform(0.99, 1.01)
outputs:
  y: f32[rows, cols]
compute: |
  y = cumprod(x, dim=1)
