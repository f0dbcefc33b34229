# About 40 s: attention and scatters at awkward sizes.
unit_tests attention
