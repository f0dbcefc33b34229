# About 150 s: decoding, and causal attention in turn with PyTorch's FlashAttention-2.
need sm_80
attention() {
    search "$1" "$here/tests/gpu/users/attention.yaml" 10 \
        $(printf -- '--size %s ' $(pick "$2" "b=1 heads=2 groups=1 d=16 $3"))
}
if attention decoding "b=16 queries=1 keys=8192" "queries=1 keys=300"; then
    target "decoding, of the speed of light" "$fraction" 0.8
fi
attention prefill d=128 "queries=40 keys=40" || exit 0
beside_in_pytorch FlashAttention prefill 1.0
