# A running sum over one long array.
sizes:
  n: 16777216
inputs:
  x: f32[n]
outputs:
  y: f32[n]
compute: |
  y = cumsum(x, dim=0)
