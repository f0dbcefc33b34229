"""Traces a function into a graph of ATen's operations, whose only changes in place are final copies into inputs."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch._dispatch.python import enable_python_dispatcher
from torch.fx import Graph, Node
from torch.fx.experimental.proxy_tensor import make_fx

aten = torch.ops.aten


class Uncovered(Exception):
    """What the expression language cannot say."""


def first_line(fault: BaseException) -> str:
    return f"{type(fault).__name__}: {(str(fault).strip().splitlines() or [''])[0][:300]}"


def name_of(node: Node) -> str:
    """As `add`, whatever the overload."""
    packet = getattr(node.target, "overloadpacket", node.target)
    namespace = getattr(node.target, "namespace", "aten")
    return ("" if namespace == "aten" else f"{namespace}::") + getattr(packet, "__name__", str(packet))


def value_of(node: Node) -> Any:
    return node.meta.get("val")


def batch_norm(x: Any, weight: Any, bias: Any, mean: Any, variance: Any, training: bool, *rest: float) -> Any:
    *results, new_mean, new_variance = aten._native_batch_norm_legit_functional(
        x, weight, bias, mean, variance, training, *rest
    )
    if training:
        mean.copy_(new_mean)
        variance.copy_(new_variance)
    return tuple(results)


def trace_once(function: Callable[..., Any], arguments: Sequence[Any]) -> Any:
    table = {aten._native_batch_norm_legit.default: batch_norm}
    with torch.no_grad(), enable_python_dispatcher():
        return make_fx(torch.func.functionalize(function), table, "fake", _allow_non_fake_inputs=True)(*arguments)


def trace(function: Callable[..., Any], tensors: Sequence[torch.Tensor]) -> Graph:
    """The function takes the tensors and returns a list. A `get_attr` node has its value as `constant`."""
    try:
        module = trace_once(lambda *given: function(*given), tensors)
        # Batch norm's changes to its statistics came in below the first pass.
        if any("batch_norm" in name_of(node) for node in module.graph.nodes if node.op == "call_function"):
            first = module
            module = trace_once(lambda *given: first(*given), tensors)
    except Exception as fault:
        raise Uncovered(f"PyTorch cannot trace it: {first_line(fault)}") from fault
    graph = module.graph
    for node in graph.nodes:
        if node.op == "get_attr":
            node.meta["constant"] = getattr(module, node.target)
        if node.op != "call_function" or name_of(node) == "getitem":
            continue
        schema = getattr(node.target, "_schema", None)
        hides_change = name_of(node) in ("native_batch_norm", "cudnn_batch_norm", "miopen_batch_norm")
        if (
            not schema
            or hides_change
            or (
                schema.is_mutable
                and not (name_of(node) == "copy_" and not node.users and node.args[0].op == "placeholder")
            )
        ):
            raise Uncovered(f"{name_of(node)} has effects that a graph does not show")
    graph.eliminate_dead_code()
    return graph
