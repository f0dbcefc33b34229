# Your own C kernel. With `compute` it is checked against float64, and hone's generators compete with it.
sizes:
  n: 8388608
inputs:
  alpha: f32
  x: f32[n]
  y: f32[n]
outputs:
  y: f32[n] # under both: updated in place
compute: |
  y = alpha * x + y
kernel:
  file: saxpy.c
  entry: saxpy
  args: y, x, alpha, n
  params:
    PARALLEL: [0, 1]
    CHUNK: "[4 ** i for i in range(2, 10)]"
  constraints:
    - PARALLEL or CHUNK == 4096
  baseline:
    PARALLEL: 0
    CHUNK: 4096
