inputs:
  x: f32[300]
  kept: f32[300]
outputs:
  kept: f32[300] # in place, so its border may be left alone
  y: f32[300]
compute: |
  inner = x[:-2] + x[2:] - 2 * x[1:-1]
  kept = cat([kept[:1], inner, kept[-1:]])
  y = cat([x[:1], inner, x[-1:]])
