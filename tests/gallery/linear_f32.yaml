precision: f32
inputs:
  a: f32[17, 64]
  b: f32[64, 17]
outputs:
  c: f32[17, 17]
  total: f32[17]
compute: |
  c = a @ b
  total = sum(c, dim=-1)
