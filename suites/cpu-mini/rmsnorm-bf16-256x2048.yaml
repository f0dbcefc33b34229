sizes:
  rows: 256
  cols: 2048
inputs:
  x: bf16[rows, cols]
  w: bf16[cols]
outputs:
  y: bf16[rows, cols]
compute: |
  y = x * rsqrt(mean(x * x, dim=-1, keepdim=True) + 1e-6) * w
