"""The rules for PyTorch's fused attention. They spell it out, and the generators find it again."""

from hone import sizes
from hone.call import Call, Rule, Spelled

ATTENTION = [
    f"_scaled_dot_product_{kind}"
    for kind in ("flash_attention_for_cpu", "flash_attention", "efficient_attention", "cudnn_attention")
]


def safe_softmax(scores: str, axis: int = -1) -> str:
    """A row that is wholly masked gives zeros."""
    return f"where(amax({scores}, dim={axis}, keepdim=True) == -inf, 0, softmax({scores}, dim={axis}))"


def attention(call: Call) -> Spelled:
    """As in PyTorch's kernels, the scores have at least f32, and the weights have the type of the values."""
    mask = next((call[name] for name in ("attn_mask", "attn_bias") if call.values.get(name) is not None), None)
    batch, heads, queries, depth = call.query.shape
    if call.dropout_p or (mask and call.is_causal) or sizes.text(batch) != sizes.text(call.key.shape[0]):
        return None

    def operand(name: str) -> str:
        """With a head for each of the query's."""
        _, own, *rest = call.values[name].shape
        if sizes.text(own) == sizes.text(heads):
            return call[name]
        repeated = f"expand({call[name]}[:, :, None], {sizes.text([batch, own, heads // own, *rest])})"
        return f"reshape({repeated}, {sizes.text([batch, heads, *rest])})"

    wide = ".to(f32)" * (call.query.element_size() < 4)
    scale = repr(depth**-0.5) if isinstance(depth, int) else f"rsqrt(full([], {depth}, f64))"
    scores = f"{operand('query')}{wide} @ {operand('key')}{wide}.mT * {scale if call.scale is None else call['scale']}"
    if call.is_causal:
        scores = f"where(arange({queries})[:, None] >= arange({call.key.shape[2]}), {scores}, -inf)"
    scores += f" + {mask}" if mask else ""
    return (f"{safe_softmax(scores)}.type_as({call['value']}) @ {operand('value')}",)


RULES: dict[str, str | Rule] = {
    **dict.fromkeys(ATTENTION, attention),
    "_safe_softmax": lambda call: safe_softmax(call.say("{self}.to({dtype})" if call.dtype else "{self}"), call.dim),
}
