# About 40 s: convolutions and poolings at awkward sizes.
unit_tests windows
