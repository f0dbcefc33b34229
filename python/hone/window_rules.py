"""The rules for convolution, pooling, padding and resizing."""

from hone import sizes
from hone.call import Call, Rule, Spelled

RANKS = (1, 2, 3)
SMOOTH = {"linear1d": "linear", "bilinear2d": "bilinear", "bicubic2d": "bicubic", "trilinear3d": "trilinear"}


def convolution(call: Call) -> Spelled:
    rank = call.weight.ndim - 2
    if rank not in RANKS or (call.bias is not None and call.bias.dtype != call.input.dtype):
        return None
    common = call.say("{input}, {weight}, {bias}, {stride}, {padding}")
    if call.transposed:
        return f"conv_transpose{rank}d({common}, {call.say('{output_padding}, {groups}, {dilation}')})"
    return f"conv{rank}d({common}, {call.say('{dilation}, {groups}')})"


def max_pool(rank: int) -> Rule:
    def rule(call: Call) -> Spelled:
        start = call.say(
            f"max_pool{rank}d({{self}}, {{kernel_size}}, {{stride}}, {{padding}}, {{dilation}}, {{ceil_mode}}"
        )
        return f"{start})", f"{start}, True)[1]"

    return rule


def of_floats(template: str) -> Rule:
    return lambda call: call.say(template) if call.self.is_floating_point() else None


def interpolate(mode: str) -> Rule:
    """A factor that is given decides the positions, even where the size is given too."""

    def rule(call: Call) -> Spelled:
        name = "input" if "scale_factors" in call.values else "self"
        rank = call.values[name].ndim - 2
        factors = call.scale_factors or [one for key, one in call.values.items() if key.startswith("scales")]
        corners = "" if call.align_corners is None else f", align_corners={call.align_corners}"
        if not (mode.startswith("nearest") or call.values[name].is_floating_point()):
            return None
        if not any(factors) or call.align_corners:
            return f"interpolate({call[name]}, {list(call.result.shape[2:])}, mode='{mode}'{corners})"
        pairs = zip(call.values[name].shape[2:], call.result.shape[2:], strict=True)
        fits = len(factors) == rank and all(
            isinstance(factor, float)
            and int(sizes.hint(given) * factor) == sizes.hint(made)
            and (isinstance(given, int) or factor.is_integer())
            for factor, (given, made) in zip(factors, pairs, strict=True)
        )
        return f"interpolate({call[name]}, scale_factor={list(factors)}, mode='{mode}'{corners})" if fits else None

    return rule


AVERAGE = "({self}, {kernel_size}, {stride}, {padding}, {ceil_mode}, {count_include_pad}, {divisor_override})"

RULES: dict[str, str | Rule] = {
    "convolution": convolution,
    **{f"max_pool{rank}d_with_indices": max_pool(rank) for rank in (2, 3)},
    **{f"avg_pool{rank}d": of_floats(f"avg_pool{rank}d{AVERAGE}") for rank in (2, 3)},
    **{
        f"_adaptive_avg_pool{rank}d": of_floats(f"adaptive_avg_pool{rank}d({{self}}, {{output_size}})")
        for rank in (2, 3)
    },
    "adaptive_max_pool2d": lambda call: (call.say("adaptive_max_pool2d({self}, {output_size})"),),
    "adaptive_max_pool3d": lambda call: (call.say("adaptive_max_pool3d({self}, {output_size})"),),
    "constant_pad_nd": "pad({self}, {pad}, value={value})",
    **{f"reflection_pad{rank}d": "pad({self}, {padding}, 'reflect')" for rank in RANKS},
    **{f"replication_pad{rank}d": "pad({self}, {padding}, 'replicate')" for rank in RANKS},
    **{f"upsample_nearest{rank}d": interpolate("nearest") for rank in RANKS},
    **{f"_upsample_nearest_exact{rank}d": interpolate("nearest-exact") for rank in RANKS},
    **{f"upsample_{name}": interpolate(mode) for name, mode in SMOOTH.items()},
    "unfold": "({self}).unfold({dimension}, {size}, {step})",
    "im2col": "unfold({self}, {kernel_size}, {dilation}, {padding}, {stride})",
    "pixel_shuffle": "pixel_shuffle({self}, {upscale_factor})",
    "pixel_unshuffle": "pixel_unshuffle({self}, {downscale_factor})",
}
