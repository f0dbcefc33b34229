sizes:
  rows: 2048
  cols: 4096
inputs:
  x: f32[rows, cols]
  target: f32[rows, cols]
outputs:
  loss: f32[]
compute: |
  loss = mse_loss(x, target)
