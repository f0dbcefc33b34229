# No generator covers this, and it has no parameters: only a rewrite can make it faster. See docs/agents.md.
sizes:
  rows: 1024
  cols: 2048
  steps: 16
inputs:
  start: f32[rows, cols]
outputs:
  end: f32[rows, cols]
flops: 6 * rows * cols * steps
kernel:
  file: stencil.c
  entry: stencil
  args: start, end, spare, rows, cols, steps
  scratch:
    spare: f32[rows, cols]
reference:
  file: stencil.c
  entry: stencil
  args: start, end, spare, rows, cols, steps
  scratch:
    spare: f32[rows, cols]
