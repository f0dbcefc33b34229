sizes:
  batch: 32
  m: 128
  n: 128
  k: 64
inputs:
  a: f32[batch, m, k]
  b: f32[batch, n, k]
outputs:
  c: f32[batch, m, n]
compute: |
  c = a @ b.mT
