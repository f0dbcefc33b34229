# For kernels whose launches and scratch follow from a dynamic size in many ways.
sizes:
  - {n: 64, half: ceil(n / 2)}
  - {n: 900, half: ceil(n / 2)}
dynamic:
  n: range(4, 1000, 4)
inputs:
  x: f32[n]
outputs:
  y:
    type: f32[n]
    zeroed: true
compute: |
  y = flip(x, (0,)) / n + half
