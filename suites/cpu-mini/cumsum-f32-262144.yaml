sizes:
  n: 262144
inputs:
  x: f32[n]
outputs:
  y: f32[n]
compute: |
  y = cumsum(x, dim=0)
