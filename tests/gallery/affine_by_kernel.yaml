# As affine.yaml, but the answers come from another kernel, and so travel between processes.
inputs:
  x: f32[1024]
  w: f32[1024]
  b: f32[1024]
outputs:
  y: f32[1024]
reference:
  file: memory.c
  entry: run
  args: x, w, b, y, y, 0
