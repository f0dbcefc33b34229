# Your own CUDA kernel, checked against one in C.
sizes:
  n: 16777216
inputs:
  alpha: f32
  x: f32[n]
  y: f32[n]
outputs:
  y: f32[n]
kernel:
  file: saxpy.cu
  entry: saxpy
  args: y, x, alpha, i32(n)
  grid: ceil_div(n, BLOCK * TILE)
  block: BLOCK
  params:
    BLOCK: [128, 256, 512, 1024]
    TILE: range(1, 9)
  constraints:
    - BLOCK * TILE <= 4096
  baseline:
    BLOCK: 256
    TILE: 1
reference:
  file: saxpy.c
  entry: saxpy
  args: y, x, alpha, n
  defines:
    PARALLEL: 1
    CHUNK: 65536
