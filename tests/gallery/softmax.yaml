inputs:
  x: f32[8, 200]
outputs:
  y: f32[8, 200]
  faint: f32[8, 200] # as small as the outputs of a softmax over millions
  masked: f32[8, 200]
  top: i64[8]
compute: |
  y = softmax(x, dim=-1)
  faint = y / 65536
  masked = where(x > 0, x, float("-inf"))
  top = argmax(x, dim=-1)
