sizes:
  m: 2048
  n: 768
  k: 768
inputs:
  x: f32[m, k]
  w: f32[n, k]
  bias: f32[n]
  gain: f32[n]
  shift: f32[n]
outputs:
  y: f32[m, n]
compute: |
  y = layer_norm(linear(x, w, bias), (n,), gain, shift)
