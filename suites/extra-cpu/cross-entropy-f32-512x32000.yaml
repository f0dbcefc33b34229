sizes:
  rows: 512
  cols: 32000
inputs:
  logits: f32[rows, cols]
  target:
    type: i64[rows]
    values: integers(0, cols)
outputs:
  loss: f32[]
compute: |
  loss = cross_entropy(logits, target)
