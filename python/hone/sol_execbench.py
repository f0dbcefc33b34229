"""Reads the user's copy of SOL-ExecBench: each workload of each definition becomes a model in KernelBench's form."""

import ast
import json
import operator
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from hone.program import HoneError
from hone.shrink import smaller

OPERATORS: dict[type, Callable[[int, int], Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.Pow: operator.pow,
}
SHRUNKEN_LIMIT = 32

TEMPLATE = """{reference}

import torch


class Model(torch.nn.Module):
    def forward(self, *arguments):
        results = run(*arguments)
        return tuple(results[name] for name in {outputs!r}) if isinstance(results, dict) else results


def get_init_inputs():
    return []


def get_inputs():
    return [{inputs}]
"""


def evaluate(node: ast.expr, axes: dict[str, int]) -> Any:
    if isinstance(node, ast.Constant) and isinstance(node.value, int):
        return node.value
    if isinstance(node, ast.Name):
        return axes[node.id]
    if isinstance(node, ast.BinOp) and type(node.op) in OPERATORS:
        return OPERATORS[type(node.op)](evaluate(node.left, axes), evaluate(node.right, axes))
    raise ValueError(f"`{ast.unparse(node)}` is no arithmetic on axes")


def as_model(definition: dict[str, Any], workload: dict[str, Any], shrunken: bool) -> str:
    """Only the shapes and the scalars are taken. The judge draws the values, also of custom and stored inputs."""
    axes = {name: axis["value"] for name, axis in definition["axes"].items() if axis["type"] == "const"}
    # The reference may spell a constant axis out, so only the variable ones shrink.
    axes |= {name: smaller(size, SHRUNKEN_LIMIT) if shrunken else size for name, size in workload["axes"].items()}

    def size(text: object) -> int:
        return int(evaluate(ast.parse(str(text), mode="eval").body, axes))

    for name, axis in definition["axes"].items():
        if axis["type"] == "expr":
            axes[name] = size(axis["expression"])
    inputs = []
    for name, tensor in definition["inputs"].items():
        given = workload["inputs"][name]
        if given["type"] == "scalar":
            inputs.append(repr(given["value"]))
        elif tensor["shape"] is None:
            raise ValueError(f"the scalar `{name}` has no value in the workload")
        else:
            inputs.append(
                f"torch.empty({[size(axis) for axis in tensor['shape']]}, dtype=getattr(torch, {tensor['dtype']!r}))"
            )
    return TEMPLATE.format(
        reference=definition["reference"], outputs=list(definition["outputs"]), inputs=", ".join(inputs)
    )


def tasks(folder: Path, shrunken: bool) -> Iterator[tuple[str, str, dict[str, Any]]]:
    """Each one's name, its source, and what the suite says of it. A definition that occurs twice counts once."""
    seen = set()
    for path in sorted(folder.rglob("definition.json")):
        place = path
        try:
            definition = json.loads(path.read_text(encoding="utf-8-sig"))
            lines = (place := path.with_name("workload.jsonl")).read_text(encoding="utf-8-sig").split("\n")
            # The line breaks make an error name the right line.
            workloads = [json.loads("\n" * before + line) for before, line in enumerate(lines) if line.strip()]
        except (OSError, ValueError) as fault:
            raise HoneError(f"cannot read {place}: {fault}") from fault
        if not workloads:
            raise HoneError(f"{place} has no workload")
        key = json.dumps([definition, workloads], sort_keys=True)
        name = "-".join(path.parent.relative_to(folder).parts) or folder.resolve().name
        for number, workload in enumerate([] if key in seen else workloads, 1):
            try:
                yield f"{name}@{number}", as_model(definition, workload, shrunken), {}
            except (KeyError, TypeError, ValueError, AttributeError, SyntaxError, ArithmeticError) as fault:
                yield f"{name}@{number}", "", {"why": f"its definition cannot be read: {type(fault).__name__}: {fault}"}
        seen.add(key)
    if not seen:
        raise HoneError(f"there is no definition.json under {folder}")
