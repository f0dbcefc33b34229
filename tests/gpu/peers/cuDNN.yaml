# users/convolution.yaml, with cuDNN as the baseline.
sizes: {b: 64, side: 28, given: 128, made: 128, taps: 3}
inputs:
  x: bf16[b, side, side, given]
  w: bf16[made, taps, taps, given]
outputs:
  y: bf16[b, side, side, made]
compute: y = conv2d(x.permute(0, 3, 1, 2), w.permute(0, 3, 1, 2), padding=taps // 2).permute(0, 2, 3, 1)
kernel:
  file: pytorch.py
  entry: convolve
