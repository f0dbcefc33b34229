sizes:
  rows: 4096
  cols: 4096
inputs:
  x: f32[rows, cols]
  weight: f32[cols]
  bias: f32[cols]
outputs:
  y: f32[rows, cols]
compute: |
  y = layer_norm(x, (cols,), weight, bias)
