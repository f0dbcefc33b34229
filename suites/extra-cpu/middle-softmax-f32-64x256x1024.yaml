sizes:
  batch: 64
  channels: 256
  places: 1024
inputs:
  x: f32[batch, channels, places]
outputs:
  y: f32[batch, channels, places]
compute: |
  y = softmax(x, dim=1)
