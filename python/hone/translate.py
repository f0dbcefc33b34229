"""Translates nodes of a traced graph into lines of `compute`."""

import math
from collections.abc import Sequence
from typing import Any

import torch
from torch._decomp import decomposition_table
from torch.fx import Node
from torch.fx.experimental.proxy_tensor import make_fx
from torch.fx.node import map_arg

from hone.rules import RULES, Call
from hone.trace import Uncovered, name_of, value_of
from hone.worker import TYPES

TYPE_NAMES = {getattr(torch, long): short for short, long in TYPES.items()}
MOST_AXES, DEEPEST = 8, 4


def declare(value: Any) -> str:
    """As `f32[2, 3]`."""
    if not isinstance(value, torch.Tensor) or value.dtype not in TYPE_NAMES or value.layout != torch.strided:
        raise Uncovered(f"values of the type {getattr(value, 'dtype', type(value).__name__)}")
    if not all(isinstance(extent, int) and extent for extent in value.shape) or value.ndim > MOST_AXES:
        raise Uncovered(f"a tensor of the shape {list(value.shape)}")
    return f"{TYPE_NAMES[value.dtype]}{list(value.shape)}"


def bind(node: Node) -> dict[str, Any]:
    """Its arguments by their names in its schema, with the defaults."""
    return {
        one.name: node.args[at] if at < len(node.args) else node.kwargs.get(one.name, one.default_value)
        for at, one in enumerate(node.target._schema.arguments)
    }


class Translator:
    def __init__(self) -> None:
        self.lines: list[str] = []
        self.names: dict[Node, Any] = {}

    def spell(self, argument: Any) -> str:
        if isinstance(argument, Node):
            return str(self.names[argument])
        if isinstance(argument, list | tuple):
            return f"[{', '.join(map(self.spell, argument))}]"
        if isinstance(argument, complex) or (isinstance(argument, float) and math.isnan(argument)):
            raise Uncovered(f"the number {argument}")
        text = TYPE_NAMES.get(argument, repr(argument))
        return f"({text})" if text.startswith("-") else text

    def assign(self, text: str, value: Any, operands: Sequence[Node] = ()) -> str:
        """Where types mix, a cast makes the result's PyTorch's, whatever the language's own promotion gave."""
        name, kind = f"t{len(self.lines)}", declare(value).partition("[")[0]
        is_plain = (
            {value_of(one).dtype for one in operands} == {value.dtype}
            and value.is_floating_point()
            and ".to(" not in text
        )
        self.lines.append(f"{name} = {text}" if is_plain else f"{name} = ({text}).to({kind})")
        return name

    def add(self, node: Node, depth: int = 0) -> None:
        """Its arguments must have names already. An operation with several results gets a function of the position."""
        value = value_of(node)
        if node.op == "get_attr":
            constant = node.meta["constant"]
            if constant.ndim or isinstance(constant, torch._subclasses.FakeTensor):
                raise Uncovered("a constant tensor")
            self.names[node] = self.assign(f"full([], {self.spell(constant.item())})", constant)
            return
        if name_of(node) == "getitem":
            self.names[node] = self.names[node.args[0]](node.args[1], value)
            return
        arguments = bind(node)
        values = {key: map_arg(one, value_of) for key, one in arguments.items()}
        leaves = torch.utils._pytree.tree_leaves((values, value))
        if len({one.device for one in leaves if isinstance(one, torch.Tensor)}) > 1:
            raise Uncovered(f"{name_of(node)} across devices")
        for one in node.all_input_nodes:
            declare(value_of(one))
        rule = RULES.get(name_of(node))
        call = Call(values, {key: self.spell(one) for key, one in arguments.items()}, value)
        is_reinterpretation = name_of(node) == "view" and "dtype" in arguments
        spelled = (
            None if rule is None or is_reinterpretation else call.say(rule) if isinstance(rule, str) else rule(call)
        )
        if isinstance(spelled, str):
            self.names[node] = self.assign(spelled, value, node.all_input_nodes)
        elif spelled and all(user.args[1] < len(spelled) and spelled[user.args[1]] for user in node.users):
            self.names[node] = lambda at, piece: self.assign(spelled[at], piece, node.all_input_nodes)
        else:
            self.decompose(node, depth)

    def decompose(self, node: Node, depth: int) -> None:
        function, inputs = decomposition_table.get(node.target), node.all_input_nodes
        if not function or depth == DEEPEST or not inputs:
            raise Uncovered(name_of(node))

        def apply(*values: Any) -> Any:
            arguments, keywords = map_arg((node.args, node.kwargs), dict(zip(inputs, values, strict=True)).get)
            return function(*arguments, **keywords)

        try:
            module = make_fx(apply, tracing_mode="fake")(*map(value_of, inputs))
            module.graph.eliminate_dead_code()
            names = iter([self.names[one] for one in inputs])
            for inner in module.graph.nodes:
                if inner.op == "placeholder":
                    self.names[inner] = next(names)
                elif inner.op == "output":
                    results = map_arg(inner.args[0], self.names.get)
                else:
                    inner.meta["constant"] = getattr(module, inner.target) if inner.op == "get_attr" else None
                    self.add(inner, depth + 1)
        except Exception as fault:
            raise Uncovered(name_of(node)) from fault
        self.names[node] = results if isinstance(results, str) else lambda at, _: results[at]


def obstacle(node: Node) -> str | None:
    """Why a node cannot be translated, or None. The results of an operation go with it."""
    if node.op == "call_function" and name_of(node) == "getitem":
        return obstacle(node.args[0])
    if "obstacle" not in node.meta:
        trial = Translator()
        trial.names = dict.fromkeys(node.all_input_nodes, "x")
        node.meta["obstacle"] = None
        try:
            trial.add(node)
            for user in node.users if callable(trial.names[node]) else ():
                trial.add(user)
        except Uncovered as why:
            node.meta["obstacle"] = str(why)
    return node.meta["obstacle"]
