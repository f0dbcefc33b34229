"""Random attention in its many spellings, as tasks and as PyTorch runs them."""

import math
import random
from dataclasses import dataclass, field

import torch
import torch.nn.functional as F
from harness import TYPE_NAMES

TYPES = (torch.float32,) * 5 + (torch.bfloat16,) * 3 + (torch.float16, torch.float64)
PAGE = 8
MASKS = (
    "i >= j",
    "i + (s - l) >= j",
    "(i + (s - l) >= j) & (i + (s - l) - j < 21)",
    "(i - j).abs() <= 9",
    "torch.ones(l, s).tril(3) != 0",
    "(i // 16 == j // 16) | (j < 2)",
    "(i + j) % 3 > 0",
    "keep[:, None, None, :]",
    "keep[:, None, None, :] & (j <= i + 40)",
    "pairs",
    "j <= at[:, None]",
    "j < ends[:, None, None, None]",
)
HIDING = (
    "x = x.masked_fill(~seen, -inf)",
    "x = torch.where(seen, x, -inf)",
    "x = x + torch.where(seen, 0, -inf).type_as(x)",
    "x = torch.where(seen, x, -30000.0)",
)
SCORING = (
    "x = x + bias",
    "x = torch.tanh(x / 3) * 3",
    "x = x - (i - j).abs().type_as(x) * (sink * sink * 0.125)",
)
SOFTMAXES = (
    "y = x.softmax(-1).type_as(v) @ v",
    "y = torch.where(x.amax(-1, True) == -inf, 0, x.softmax(-1)).type_as(v) @ v",
    "e = torch.exp(x - x.amax(-1, True)); y = (e / e.sum(-1, True)).type_as(v) @ v",
    "e = torch.exp(x - x.amax(-1, True)); y = (e.type_as(v) @ v) / e.sum(-1, True)",
    "y = torch.exp(x - x.logsumexp(-1, True)).type_as(v) @ v",
    "y = (x.softmax(-1) * bias).type_as(v) @ v",
    "x = torch.cat([x, sink.expand(b, h, l, 1).type_as(x)], -1); x = x - x.amax(-1, True); "
    "y = x.softmax(-1)[..., :-1].type_as(v) @ v",
    "y = torch.cat([sink.expand(b, h, l, 1).type_as(x), x], -1).softmax(-1)[..., 1:].type_as(v) @ v",
    "y = (x.softmax(-1).type_as(v) @ v) * torch.sigmoid(x.logsumexp(-1, True) - sink)",
)


@dataclass
class Case:
    """Its lines mean the same to hone and to Python. A shape has numbers, and the names of sizes."""

    dtype: torch.dtype
    runs: list[dict[str, int]]
    ranges: dict[str, int] = field(default_factory=dict)  # the dynamic sizes, with their ends
    inputs: dict[str, tuple[torch.dtype, str]] = field(default_factory=dict)
    lines: list[str] = field(default_factory=list)
    result: str = "b, h, l, w"

    def task(self):
        text = f"sizes: {self.runs[0]}\n" + "dynamic:\n" * bool(self.ranges)
        text += "".join(f"  {name}: range(1, {end})\n" for name, end in self.ranges.items()) + "inputs:\n"
        text += "".join(f"  {name}: {TYPE_NAMES[kind]}[{shape}]\n" for name, (kind, shape) in self.inputs.items())
        text += f"outputs:\n  y: {TYPE_NAMES[self.dtype]}[{self.result}]\ncompute: |\n"
        return text + "".join(f"  {line}\n" for line in self.lines)

    def draw(self, sizes):
        def one(name, kind, shape):
            shape = eval(f"[{shape}]", {}, sizes)
            if kind == torch.bool:
                return (torch.rand(shape) < 0.8) & (
                    torch.arange(shape[-1]) < torch.randint(shape[-1] + 1, (*shape[:-1], 1))
                )
            if kind == torch.int64:
                return torch.randint(40 if name == "table" else sizes["s"] + 1, shape)
            return torch.randn(shape).to(kind)

        return {name: one(name, *declared) for name, declared in self.inputs.items()}

    def evaluate(self, inputs, sizes):
        names = {name: one.double() if one.is_floating_point() else one for name, one in inputs.items()}
        names |= sizes | {"F": F, "torch": torch, "inf": math.inf}
        exec("\n".join(self.lines).replace(".float()", ""), names)
        return names["y"]


def add_input(case, chooser, name, heads, length, features):
    """As [b, heads, length, features], from any of several layouts."""
    layouts = [
        (f"b, {heads}, {length}, {features}", ""),
        (f"b, {length}, {heads} * {features}", f".view(b, {length}, {heads}, {features}).transpose(1, 2)"),
        (f"b, {length}, 2, {heads}, {features}", "[:, :, 1].transpose(1, 2)"),
        (f"b, {heads}, {features}, {length}", ".transpose(2, 3)"),
        (f"b, {heads}, 400, {features}", f"[:, :, :{length}]"),
    ]
    shape, view = chooser.choice(layouts[:2] * 2 + layouts)
    if name != "q" and "s" not in case.ranges and case.runs[0]["s"] % PAGE == 0:
        case.inputs["table"] = torch.int64, f"b, s // {PAGE}"
        shape, view = f"40, {PAGE}, {heads}, {features}", "[table].flatten(1, 2).transpose(1, 2)"
    case.inputs[f"{name}0"] = case.dtype, shape
    case.lines.append(f"{name} = {name}0{view}")
    if name != "v" and case.runs[0]["d"] % 2 == 0 and "d" not in case.ranges and chooser.random() < 0.2:
        case.inputs[f"{name}1"] = case.dtype, f"{length}, d"
        turned = f"torch.cat([-{name}[..., d // 2 :], {name}[..., : d // 2]], -1)"
        case.lines.append(f"{name} = {name} * 0.5 + {turned} * {name}1 * 0.25")
    if heads != "h":
        case.lines.append(
            f"{name} = {name}[:, :, None].expand(b, g, h // g, s, {features}).reshape(b, h, s, {features})"
        )


def choose_sizes(chooser, is_small):
    groups, depth = chooser.choice((1, 1, 2, 3)), chooser.choice((1, 7, 16, 32, 40, 64, 80))
    sizes = {"b": chooser.choice((1, 1, 2)), "g": groups, "h": groups * chooser.choice((1, 1, 2, 3, 4)), "d": depth}
    sizes["w"] = chooser.choice((depth, depth, 3, 24, 96))
    sizes["l"] = chooser.choice((1, 1, 2, 5, 19, 35) if is_small else (1, 1, 2, 5, 19, 64, 111, 200))
    sizes["s"] = chooser.choice((2, 16, 37, 72, 133, 264, 399))
    return sizes


def random_case(seed, is_small=False):
    chooser = random.Random(seed)
    case = Case(chooser.choice(TYPES), [choose_sizes(chooser, is_small)])
    if chooser.random() < 0.4:
        ends = {"b": 9, "l": 400, "s": 400, "d": 100, "w": 100}
        case.ranges = {name: end for name, end in ends.items() if chooser.random() < (0.15 if name in "dw" else 0.8)}
        case.ranges = dict(list(case.ranges.items())[-4:])
    for _ in range(2 * bool(case.ranges)):
        case.runs.append(case.runs[0] | {name: choose_sizes(chooser, is_small)[name] for name in case.ranges})
    shared = "h" if case.runs[0]["g"] == case.runs[0]["h"] else "g"
    for name, heads, length, features in (("q", "h", "l", "d"), ("k", shared, "s", "d"), ("v", shared, "s", "w")):
        add_input(case, chooser, name, heads, length, features)
    wide = ".float()" * (case.dtype.itemsize < 4)
    products = ("(q @ k.mT)WIDE * 0.125", "qWIDE @ kWIDE.mT / 8", "((q * 0.125) @ k.mT)WIDE", "(k @ q.mT).mTWIDE / 8")
    case.lines += ["i = torch.arange(l)[:, None]; j = torch.arange(s)"]
    case.lines += [f"x = {chooser.choice(products)}".replace("WIDE", wide)]
    case.lines += [line for line in SCORING if chooser.random() < 0.2]
    if seed % 5:
        case.lines += [f"seen = {MASKS[seed % len(MASKS)]}", chooser.choice(HIDING)]
    case.lines.append(chooser.choice(SOFTMAXES[:2] * 2 + SOFTMAXES))
    if chooser.random() < 0.5:
        case.lines.append("y = y.transpose(1, 2).flatten(2)")
        case.result = "b, l, h * w"
    others = {"bias": (case.dtype, "h, l, s"), "sink": (case.dtype, "h, 1, 1"), "keep": (torch.bool, "b, s")}
    others |= {"pairs": (torch.bool, "l, s"), "at": (torch.int64, "l"), "ends": (torch.int64, "b")}
    words = "".join(one if one.isalpha() else " " for one in " ".join(case.lines)).split()
    case.inputs |= {name: declared for name, declared in others.items() if name in words}
    return case
