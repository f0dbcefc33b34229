# A chain with two outputs, in 16 bits. It becomes one kernel.
sizes:
  rows: 4096
  cols: 8192
inputs:
  x: bf16[rows, cols]
  residual: bf16[rows, cols]
  w: bf16[cols]
outputs:
  h: bf16[rows, cols]
  y: bf16[rows, cols]
compute: |
  h = x + residual
  scale = rsqrt(mean(h * h, dim=-1, keepdim=True) + 1e-6)
  y = h * scale * w
