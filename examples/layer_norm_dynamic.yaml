# The winner serves any number of rows in the range, and is timed at 2048.
sizes:
  rows: 2048
  cols: 768
dynamic:
  rows: range(1, 2**20)
inputs:
  x: f32[rows, cols]
  w: f32[cols]
  b: f32[cols]
outputs:
  y: f32[rows, cols]
compute: |
  y = layer_norm(x, cols, w, b)
