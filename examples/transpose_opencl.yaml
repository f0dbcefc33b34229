# Your own OpenCL kernel.
sizes:
  rows: 2048
  cols: 2048
inputs:
  a: f32[rows, cols]
outputs:
  b: f32[cols, rows]
compute: |
  b = a.T
kernel:
  file: transpose.cl
  entry: transpose
  args: a, b, i32(rows), i32(cols)
  grid: ceil_div(cols, TILE), ceil_div(rows, TILE)
  block: TILE, HEIGHT
  params:
    TILE: [8, 16, 32, 64]
    HEIGHT: [1, 4, 16]
    STAGED: [0, 1]
  constraints:
    - HEIGHT <= TILE
  baseline:
    TILE: 16
    HEIGHT: 16
    STAGED: 0
