inputs:
  x: f32[4, 512]
outputs:
  y: f32[4, 512]
  g: f32[4, 512]
compute: |
  centred = x - mean(x, dim=-1, keepdim=True)
  y = centred * rsqrt(mean(centred * centred, dim=-1, keepdim=True) + 1e-5)
  g = gelu(x)
