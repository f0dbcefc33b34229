sizes:
  rows: 16384
  cols: 8192
inputs:
  x: bf16[rows, cols]
  residual: bf16[rows, cols]
  weight: bf16[cols]
outputs:
  h: bf16[rows, cols]
  y: bf16[rows, cols]
compute: |
  h = x + residual
  y = rms_norm(h, (cols,), weight, 1e-6)
