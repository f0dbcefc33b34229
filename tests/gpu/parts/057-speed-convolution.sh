# About 170 s: layers of ResNet-50 in bf16, in turn with cuDNN.
need sm_80
layer() {
    sizes=$(printf -- '--size %s ' taps=$4 $(pick "side=$1 given=$2 made=$3" "b=1 side=5 given=16 made=16"))
    search "layer-$1-$4" "$here/tests/gpu/users/convolution.yaml" 8 $sizes || return 0
    beside_in_pytorch cuDNN "layer-$1-$4" 0.8 $sizes
}
layer 56 64 64 3
layer 14 256 256 3
layer 28 128 512 1
