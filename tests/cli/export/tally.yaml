# For kernels of two launches that use all that a launch can be given. `new` is no name in C++.
sizes:
  - n: 256
  - n: 1024
inputs:
  new: f32
  x: f32[n]
outputs:
  y:
    type: f32[n]
    zeroed: true
compute: |
  y = new * flip(x, (0,)) + 0.5
