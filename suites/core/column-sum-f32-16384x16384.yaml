sizes:
  rows: 16384
  cols: 16384
inputs:
  x: f32[rows, cols]
outputs:
  y: f32[cols]
compute: |
  y = sum(x, dim=0)
