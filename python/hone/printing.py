"""Prints Python that replays nodes of a graph with PyTorch."""

import math
from typing import Any

import torch
from torch.fx import Node

from hone.trace import Uncovered, name_of

LARGEST_CONSTANT = 4096


class Printer:
    """Each value has a variable, which is dropped after its last use."""

    def __init__(self, inputs: list[Node]) -> None:
        self.names = {node: f"v{at}" for at, node in enumerate(inputs)}
        self.parameters = ", ".join(self.names.values())
        self.steps: list[tuple[str, list[Node]]] = []

    def define(self, node: Node) -> str:
        return self.names.setdefault(node, f"v{len(self.names)}")

    def spell(self, value: Any) -> str:
        if isinstance(value, Node):
            return self.names[value]
        if isinstance(value, list | tuple):
            return f"[{', '.join(map(self.spell, value))}]"
        if isinstance(value, float) and not math.isfinite(value):
            return f'float("{value}")'
        if isinstance(value, torch.device):
            return f'torch.device("{value}")'
        if value is None or isinstance(
            value, bool | int | float | complex | str | torch.dtype | torch.layout | torch.memory_format
        ):
            return repr(value)
        raise Uncovered(f"an argument of the type {type(value).__name__}")

    def add(self, node: Node) -> None:
        if node.op == "get_attr":
            constant = node.meta["constant"]
            if type(constant) is not torch.Tensor or constant.numel() > LARGEST_CONSTANT:
                raise Uncovered("a constant that is neither small nor an attribute of the model")
            values, device = self.spell(constant.tolist()), self.spell(constant.device)
            text = f"torch.tensor({values}, dtype={constant.dtype}, device={device})"
        elif name_of(node) == "getitem":
            text = f"{self.spell(node.args[0])}[{node.args[1]}]"
        else:
            keywords = [f"{key}={self.spell(value)}" for key, value in node.kwargs.items()]
            text = f"torch.ops.{node.target}({', '.join([*map(self.spell, node.args), *keywords])})"
        self.steps.append((f"{self.define(node)} = {text}", node.all_input_nodes))

    def function(self, name: str, returned: str, kept: list[Node]) -> str:
        last = {node: at for at, (_, used) in enumerate(self.steps) for node in used if node not in kept}
        lines = [f"def {name}({self.parameters}):"]
        for at, (text, used) in enumerate(self.steps):
            ended = [self.names[node] for node in used if last.get(node) == at]
            lines += [f"    {text}"] + [f"    del {', '.join(ended)}"] * bool(ended)
        return "\n".join([*lines, f"    return {returned}", ""])
