sizes:
  rows: 4096
  cols: 4096
inputs:
  x: f32[rows, cols]
outputs:
  y: f32[cols]
compute: |
  y = sum(x, dim=0)
