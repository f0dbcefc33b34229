sizes:
  rows: 2048
  cols: 4096
inputs:
  x: f32[rows, cols]
  keep: bool[rows, cols]
outputs:
  y: f32[rows, cols]
compute: |
  y = flip(cumsum(flip(where(keep, x, 0.0), (1,)), dim=1), (1,))
