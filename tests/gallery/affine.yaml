inputs:
  x: f32[1024]
  w: f32[1024]
  b: f32[1024]
outputs:
  y: f32[1024]
compute: |
  y = relu(x) * w + b
