version: 1
sizes:
  -
    n: 20000
  -
    n: 333
inputs:
  alpha:
    type: f32
    values: uniform(1, 2)
  x: f32[n]
outputs:
  y:
    type: f32[n]
    tolerance:
      abs: 1e-5
      rel: 1e-5
compute: "y = alpha * x\n"
kernel:
  file: kernel-scale.c
  entry: scale
  args: alpha, x, y, n
  params:
    PASSES:
      - 300
      - 1
      - 0
  constraints:
    - PASSES < 1000
  baseline:
    PASSES: 300
