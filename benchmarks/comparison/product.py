"""Finds a task's matrix product in its `compute`, for libraries that do only that, and for PyTorch's fused forms."""

import ast
import copy
import math
import re
from collections.abc import Callable
from dataclasses import dataclass

import torch

from comparison.task import Task, Tensors

RESULT = "product_"


def expression(text: str) -> ast.expr:
    return ast.parse(text, mode="eval").body


def rewritten(script: ast.Module, rule: Callable[[ast.AST], str | None]) -> ast.Module:
    """Replaces nodes, from the leaves up, with the text that the rule gives."""

    class Rewriter(ast.NodeTransformer):
        def visit(self, node: ast.AST) -> ast.AST:
            text = rule(self.generic_visit(node))
            return expression(text) if text else node

    result = copy.deepcopy(script)
    Rewriter().generic_visit(result)
    return result


def called(node: ast.AST) -> str:
    return ast.unparse(node.func) if isinstance(node, ast.Call) else ""


def factors(node: ast.AST) -> tuple[str, str, str | None] | None:
    """The left and right operands, and a bias."""
    if isinstance(node, ast.BinOp) and isinstance(node.op, ast.MatMult):
        return ast.unparse(node.left), ast.unparse(node.right), None
    parts = [ast.unparse(one) for one in node.args] if isinstance(node, ast.Call) and not node.keywords else []
    if parts and called(node) in ("torch.matmul", "torch.mm", "torch.bmm"):
        return parts[0], parts[1], None
    if parts and called(node) == "F.linear":
        return parts[0], f"{parts[1]}.T", parts[2] if len(parts) > 2 else None
    return None


def has_product(task: Task) -> bool:
    return any(map(factors, ast.walk(task.script)))


def spellings(task: Task) -> dict[str, ast.Module]:
    """The script as written, and with PyTorch's fused products wherever they fit."""

    def with_bias(node: ast.AST) -> str | None:
        if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Add):
            found, bias = factors(node.left), task.inputs.get(ast.unparse(node.right))
            if found and not found[2] and bias and len(bias.shape) == 1:
                return f"F.linear({found[0]}, ({found[1]}).mT, {ast.unparse(node.right)})"
        return None

    def with_activation(node: ast.AST) -> str | None:
        if isinstance(node, ast.Call) and called(node) in ("F.relu", "F.gelu"):
            found = factors(node.args[0])
            if found and found[2]:
                arguments = f"{found[2]}, {found[0]}, {found[1]}, use_gelu={called(node) == 'F.gelu'}"
                return f"torch._addmm_activation({arguments})"
        return None

    linear = rewritten(task.script, with_bias)
    scripts = {"": task.script, "linear": linear, "_addmm_activation": rewritten(linear, with_activation)}
    texts = [ast.unparse(script) for script in scripts.values()]
    return {name: script for i, (name, script) in enumerate(scripts.items()) if texts[i] not in texts[:i]}


@dataclass
class Product:
    """The only product of a task, where it is of two inputs and has the shape of the only output."""

    left: str
    right: str
    left_turned: bool
    right_turned: bool
    batch: int
    m: int
    n: int
    k: int
    dtype: torch.dtype
    epilogue: ast.Module | None  # the rest of the script, from RESULT

    def operands(self, inputs: Tensors) -> tuple[torch.Tensor, torch.Tensor]:
        left, right = inputs[self.left], inputs[self.right]
        return left.mT if self.left_turned else left, right.mT if self.right_turned else right


def find_product(task: Task) -> Product | None:
    found = [one for one in map(factors, ast.walk(task.script)) if one]
    if len(found) != 1 or len(task.outputs) != 1:
        return None
    left, right = (re.fullmatch(r"(\w+)(\.m?T)?", text) for text in found[0][:2])
    if not left or not right or not {left[1], right[1]} <= task.inputs.keys():
        return None
    a, b, (output,) = task.inputs[left[1]], task.inputs[right[1]], task.outputs.values()
    if min(len(a.shape), len(b.shape)) < 2 or a.shape[:-2] != b.shape[:-2]:
        return None
    (m, k), n = a.shape[-2:][:: -1 if left[2] else 1], b.shape[-2 if right[2] else -1]
    if output.shape != (*a.shape[:-2], m, n) or output.dtype != a.dtype:
        return None
    bias = found[0][2]
    rest = rewritten(task.script, lambda node: factors(node) and (f"{RESULT} + {bias}" if bias else RESULT) or None)
    epilogue = None if ast.unparse(rest) == f"{next(iter(task.outputs))} = {RESULT}" else rest
    return Product(
        left[1], right[1], bool(left[2]), bool(right[2]), math.prod(a.shape[:-2]), m, n, k, a.dtype, epilogue
    )
