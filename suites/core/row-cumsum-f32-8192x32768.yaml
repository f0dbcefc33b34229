sizes:
  rows: 8192
  cols: 32768
inputs:
  x: f32[rows, cols]
outputs:
  y: f32[rows, cols]
compute: |
  y = cumsum(x, dim=-1)
