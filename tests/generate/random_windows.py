"""Random convolutions and poolings, with work before and after them, as tasks and as PyTorch runs them."""

import random
from dataclasses import dataclass, field

import torch
import torch.nn.functional as F
from harness import TYPE_NAMES

KINDS = ("dense", "dense", "pointwise", "depthwise", "grouped", "transposed", "max", "average", "adaptive")
TYPES = (torch.float32,) * 6 + (torch.bfloat16,) * 2 + (torch.float16, torch.float64)
LONGEST = {1: 150, 2: 36, 3: 11}


@dataclass
class Layer:
    """Its lines mean the same to hone and to Python. A shape has numbers, and the names of dynamic sizes."""

    dtype: torch.dtype
    precision: str = "f32"
    inputs: dict[str, list] = field(default_factory=dict)
    constants: set[str] = field(default_factory=set)
    ranges: dict[str, tuple[int, int]] = field(default_factory=dict)
    lines: list[str] = field(default_factory=list)
    result: list = field(default_factory=list)
    runs: list[dict[str, int]] = field(default_factory=list)

    def task(self):
        def declared(shape):
            return f'"{TYPE_NAMES[self.dtype]}[{", ".join(map(str, shape))}]"'

        ranges = ", ".join(f'{name}: "range({low}, {high + 1})"' for name, (low, high) in self.ranges.items())
        text = f"sizes: {self.runs[0]}\ndynamic: {{{ranges}}}\n" if ranges else ""
        text += f"precision: {self.precision}\ninputs:\n"
        for name, shape in self.inputs.items():
            text += f"  {name}: {{type: {declared(shape)}, constant: {str(name in self.constants).lower()}}}\n"
        return f"{text}outputs:\n  y: {declared(self.result)}\ncompute: |\n" + "".join(
            f"  {one}\n" for one in self.lines
        )

    def draw(self, sizes):
        """Small whole numbers, whose sums no order of adding changes."""
        shapes = {name: [eval(str(one), {}, sizes) for one in shape] for name, shape in self.inputs.items()}
        return {name: torch.randint(-3, 4, shape).to(self.dtype) for name, shape in shapes.items()}

    def evaluate(self, inputs):
        names = {"F": F, "torch": torch} | {name: one.double() for name, one in inputs.items()}
        exec("\n".join(self.lines), names)
        return names["y"]


def choose_channels(chooser, kind):
    """The groups, and the channels that each takes and makes."""
    some = (1, 2, 3, 5, 8, 16, 17, 24, 32, 40, 64, 70)
    if kind == "depthwise" or kind in ("max", "average", "adaptive"):
        return chooser.choice(some), 1, chooser.choice((1, 1, 1, 2, 3)) if kind == "depthwise" else 1
    if kind == "grouped" or (kind == "transposed" and chooser.random() < 0.4):
        given = chooser.choice((1, 2, 3, 4, 8, 16, 18))
        return chooser.choice((2, 3, 8, 9)), given, given if chooser.random() < 0.6 else chooser.choice(some[:7])
    return 1, chooser.choice(some), chooser.choice(some)


def choose_axis(chooser, kind, is_plain):
    """The taps, stride, padding, dilation and output padding."""
    if is_plain:
        return 3, 1, chooser.choice((0, 1, 1)), 1, 0
    taps = 1 if kind == "pointwise" else chooser.choice((1, 2, 3, 3, 3, 4, 5, 7))
    stride, dilation = chooser.choice((1, 1, 1, 2, 2, 3)), chooser.choice((1, 1, 1, 1, 2, 3))
    dilation = 1 if kind == "average" else dilation
    padding = chooser.choice((0, taps // 2, taps // 2, chooser.randint(0, taps // 2)))
    if kind in ("dense", "depthwise", "pointwise") and chooser.random() < 0.15:
        padding = chooser.randint(0, taps * dilation)
    return taps, stride, padding, dilation, chooser.randrange(stride) if kind == "transposed" else 0


def spell_size(kind, length, axis, rounds_up):
    taps, stride, padding, dilation, extra = axis
    span = dilation * (taps - 1) + 1
    if kind == "transposed":
        return f"({length} - 1) * {stride} + {span + extra - 2 * padding}"
    count = f"({length} + {2 * padding - span + (stride - 1) * rounds_up}) // {stride} + 1"
    return f"min({count}, ({length} + {padding + stride - 1}) // {stride})" if rounds_up else count


def add_source(layer, chooser, shape, is_last):
    """Declares the inputs that `x` is made of, in either layout."""
    rank = len(shape) - 2

    def given(name, channels):
        layer.inputs[name] = [shape[0], *shape[2:], channels] if is_last else [shape[0], channels, *shape[2:]]
        return f"{name}.permute({[0, rank + 1, *range(1, rank + 1)]})" if is_last else name

    work, part = chooser.random(), chooser.randint(1, shape[1])
    if work < 0.12 and part < shape[1]:
        layer.lines.append(f"x = torch.cat([{given('a', part)}, {given('b', shape[1] - part)}], 1)")
    elif work < 0.24:
        layer.inputs["s"] = [shape[0], shape[1], *[1] * rank]
        layer.lines.append(f"x = F.relu({given('a', shape[1])}) * s")
    else:
        layer.lines.append(f"x = {given('a', shape[1])}")


def add_epilogue(layer, chooser, shape, is_last):
    rank = len(shape) - 2
    if chooser.random() < 0.3:
        layer.inputs["gain"] = [shape[1], *[1] * rank]
        layer.lines.append("y = F.relu(y * (gain + 1))")
    if is_last:
        shape = [shape[0], *shape[2:], shape[1]]
        layer.lines.append(f"y = y.permute({[0, *range(2, rank + 2), 1]})")
    if chooser.random() < 0.3:
        layer.inputs["residual"] = shape
        layer.lines.append("y = y + residual")
    layer.result = shape


def random_layer(seed, precision="f32"):
    """Under `winograd` most layers are such that it applies."""
    chooser = random.Random(seed)
    is_plain = precision == "winograd" and seed % 8 > 0
    kind, rank = ("dense", 2) if is_plain else (KINDS[seed % len(KINDS)], chooser.choice((1, 2, 2, 2, 3)))
    layer = Layer(torch.float32 if is_plain else chooser.choice(TYPES), precision)
    groups, given, made = choose_channels(chooser, kind)
    axes = [choose_axis(chooser, kind, is_plain) for _ in range(rank)]
    is_dynamic, lengths = chooser.random() < 0.4, []
    for name, (taps, _, padding, dilation, _) in zip("dhw"[-rank:], axes, strict=True):
        least = 1 + 2 * padding if kind == "transposed" else max(dilation * (taps - 1) + 1 - 2 * padding, 1)
        least = max(least, taps * dilation) if kind in ("max", "average") else least
        lengths.append(name if is_dynamic and chooser.random() < 0.7 else least + chooser.randrange(LONGEST[rank]))
        layer.ranges |= {name: (least, 4096)} if lengths[-1] == name else {}
    batch = "n" if is_dynamic and chooser.random() < 0.7 else chooser.choice((1, 1, 2, 3))
    layer.ranges |= {"n": (1, 64)} if batch == "n" else {}
    for run in range(3 if layer.ranges else 1):
        spread = {name: 3 if name == "n" or run == 2 else LONGEST[rank] for name in layer.ranges}
        layer.runs.append({name: low + chooser.randrange(spread[name]) for name, (low, _) in layer.ranges.items()})
    is_last = chooser.random() < 0.6 or is_plain
    add_source(layer, chooser, [batch, groups * given, *lengths], is_last)
    taps, strides, paddings, dilations, extras = map(list, zip(*axes, strict=True))
    rounds_up = kind in ("max", "average") and chooser.random() < 0.3
    sizes = [spell_size(kind, length, axis, rounds_up) for length, axis in zip(lengths, axes, strict=True)]
    if kind == "max":
        call = f"max_pool{rank}d(x, {taps}, {strides}, {paddings}, {dilations}, {rounds_up})"
    elif kind == "average":
        call = f"avg_pool{rank}d(x, {taps}, {strides}, {paddings}, {rounds_up}, {chooser.random() < 0.5})"
    elif kind == "adaptive":
        sizes = taps
        call = f"adaptive_{chooser.choice(('avg', 'max'))}_pool{rank}d(x, {sizes})"
    else:
        layer.inputs["k"] = [groups * given, made, *taps] if kind == "transposed" else [groups * made, given, *taps]
        bias = "bias" if chooser.random() < 0.6 else None
        layer.inputs |= {"bias": [groups * made]} if bias else {}
        layer.constants = {"k", "bias"} if chooser.random() < 0.5 else set()
        call = f"conv{rank}d(x, k, {bias}, {strides}, {paddings}, {dilations}, {groups})"
        if kind == "transposed":
            call = f"conv_transpose{rank}d(x, k, {bias}, {strides}, {paddings}, {extras}, {groups}, {dilations})"
    layer.lines.append(f"y = F.{call}")
    add_epilogue(layer, chooser, [batch, groups * made, *sizes], is_plain or is_last == (chooser.random() < 0.75))
    return layer
