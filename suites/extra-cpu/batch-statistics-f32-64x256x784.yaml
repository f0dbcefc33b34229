sizes:
  batch: 64
  channels: 256
  places: 784
inputs:
  x: f32[batch, channels, places]
outputs:
  average: f32[channels]
  variance: f32[channels]
compute: |
  average = mean(x, dim=(0, 2))
  variance = var(x, dim=(0, 2), correction=0)
