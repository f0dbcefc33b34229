inputs:
  x: f32[32, 32]
  u:
    type: f32[2, 512]
    values: uniform(0, 1)
outputs:
  loss: f32[]
  product: f32[2]
compute: |
  loss = mean(sqrt(mean(x * x, dim=-1)))
  product = prod(u ** 0.25, dim=-1)
