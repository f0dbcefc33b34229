"""The rules for operations that change a part of a tensor."""

import math
import sys
from dataclasses import dataclass, replace

import torch

from hone.call import Call, Rule, Spelled


@dataclass(frozen=True)
class Update:
    """`part` picks from `{}` what is changed. Only positions along `axis`, which counts from the end, may repeat."""

    part: str
    values: str
    axis: int | None = None
    adds: bool = False

    def within(self, view: str) -> "Update":
        """The same change, made to what its tensor is this view of."""
        return replace(self, part=self.part.format(view))

    def spell(self, tensor: str) -> str:
        return (
            f"_scatter({tensor}, {self.part.format(f'_positions({tensor})')}, {self.values}, {self.axis}, {self.adds})"
        )


def slicing(call: Call) -> str:
    start = "" if call.start is None else call["start"]
    stop = "" if call["end"] in ("None", str(sys.maxsize)) else call["end"]
    return f"{{}}[{':, ' * (call.dim % call.self.ndim)}{start}:{stop}:{call['step']}]"


def selecting(call: Call) -> str:
    return f"select({{}}, {call.dim}, {call['index']})"


def flat_index(call: Call) -> tuple[list[int], str] | None:
    """Several tensors make one index into their axes, flattened. Looking each up in a count checks and wraps it."""
    axes = [axis for axis, one in enumerate(call.indices) if one is not None]
    if any(call.indices[axis].element_size() == 1 for axis in axes) or axes != list(range(axes[0], axes[-1] + 1)):
        return None
    names, shape = call.texts["indices"][1:-1].split(", "), list(call.self.shape)
    places = [f"arange({shape[axis]})[{names[axis]}] * ({math.prod(shape[axis + 1 : axes[-1] + 1])})" for axis in axes]
    return axes, " + ".join(places) if len(axes) > 1 else names[axes[0]]


def put(call: Call) -> Update | None:
    if not (found := flat_index(call)):
        return None
    axes, places = found
    shape, values = list(call.self.shape), call.values["values"]
    picked = torch.broadcast_shapes(*(call.indices[axis].shape for axis in axes))
    before, after = shape[: axes[0]], shape[axes[-1] + 1 :]
    if values.ndim > len(before) + len(picked) + len(after):
        return None
    part = f"flatten({{}}, {axes[0]}, {axes[-1]})[{':, ' * axes[0]}flatten({places})]"
    spread = f"reshape(expand({call['values']}, {[*before, *picked, *after]}), {[*before, math.prod(picked), *after]})"
    return Update(part, spread, -1 - len(after), bool(call.accumulate))


def update_of(name: str, call: Call) -> Update | None:
    if not call.self.ndim or call.reduce:
        return None
    if name in ("slice_scatter", "select_scatter"):
        return Update((slicing if name == "slice_scatter" else selecting)(call), call["src"])
    if name == "index_put":
        found = put(call)
    elif name in ("scatter", "scatter_add"):
        values = call["value"] if "value" in call.values else call.say("_corner({src}, {index})")
        part = f"gather({{}}, {call.dim}, {call['index']})"
        found = Update(part, values, call.dim % call.self.ndim - call.self.ndim, name == "scatter_add")
    else:
        values = call["source"] if call.alpha in (None, 1) else call.say("{source} * {alpha}")
        part = f"index_select({{}}, {call.dim}, flatten({call['index']}))"
        found = Update(part, values, call.dim % call.self.ndim - call.self.ndim, name == "index_add")
    return None if found and found.adds and call.self.dtype == torch.bool else found


def joined(call: Call) -> Spelled:
    """A tensor that is not updated in place is cheaper as a `cat`, which fuses."""
    before = f"{call['self']}[{':, ' * (call.dim % call.self.ndim)}"
    head = f"{before}:{0 if call.start is None else call['start']}]"
    tail = f"{before}size({head}, {call.dim}) + size({call['src']}, {call.dim}):]"
    return f"cat([{head}, {call['src']}, {tail}], {call.dim})" if call.step == 1 else None


RULES: dict[str, str | Rule] = {"slice_scatter": joined}
