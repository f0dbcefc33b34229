sizes:
  n: 2**28
inputs:
  x: f32[n]
outputs:
  y: f32[n]
compute: |
  y = cumsum(x, dim=0)
