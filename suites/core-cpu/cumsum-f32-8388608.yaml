sizes:
  n: 2**23
inputs:
  x: f32[n]
outputs:
  y: f32[n]
compute: |
  y = cumsum(x, dim=0)
