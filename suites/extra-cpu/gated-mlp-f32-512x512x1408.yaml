sizes:
  tokens: 512
  width: 512
  hidden: 1408
inputs:
  x: f32[tokens, width]
  gate:
    type: f32[hidden, width]
    values: normal(0, 0.04)
  up:
    type: f32[hidden, width]
    values: normal(0, 0.04)
  down:
    type: f32[width, hidden]
    values: normal(0, 0.04)
outputs:
  y: f32[tokens, width]
compute: |
  y = linear(silu(linear(x, gate)) * linear(x, up), down)
