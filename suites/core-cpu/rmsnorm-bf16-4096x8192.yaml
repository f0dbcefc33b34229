sizes:
  rows: 4096
  cols: 8192
inputs:
  x: bf16[rows, cols]
  weight: bf16[cols]
outputs:
  y: bf16[rows, cols]
compute: |
  y = rms_norm(x, (cols,), weight, 1e-6)
