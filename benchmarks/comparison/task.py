"""A task file as PyTorch tensors and functions. Its `compute` is a subset of torch, so it is run as it stands."""

import ast
import builtins
import importlib
import math
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
import torch.nn.functional as F

Tensors = dict[str, torch.Tensor]
Function = Callable[..., tuple[torch.Tensor, ...]]

TYPES = {
    "f64": torch.float64,
    "f32": torch.float32,
    "f16": torch.float16,
    "bf16": torch.bfloat16,
    "i64": torch.int64,
    "i32": torch.int32,
    "i8": torch.int8,
    "u8": torch.uint8,
    "bool": torch.bool,
}


@dataclass
class Declared:
    dtype: torch.dtype
    shape: tuple[int, ...]
    values: str | None


class Qualify(ast.NodeTransformer):
    """Gives each function its module, since the language keeps functions and variables apart."""

    def __init__(self, numbers: set[str]) -> None:
        self.numbers = numbers

    def visit_Call(self, node: ast.Call) -> ast.AST:
        used = {one.id for part in node.args for one in ast.walk(part) if isinstance(one, ast.Name)}
        self.generic_visit(node)
        if not isinstance(node.func, ast.Name):
            return node
        name = node.func.id
        modules = {"math": math, "builtins": builtins} if used <= self.numbers else {}
        for prefix, module in (modules | {"F": F, "torch": torch}).items():
            if hasattr(module, name):
                node.func = ast.Attribute(ast.Name(prefix, ast.Load()), name, ast.Load())
                break
        return node


class Task:
    def __init__(self, path: Path) -> None:
        keys = importlib.import_module("yaml").safe_load(path.read_text())
        if "compute" not in keys or isinstance(keys.get("sizes"), list) or keys["inputs"].keys() & keys["outputs"]:
            raise SystemExit(f"{path}: peers need `compute`, one workload, and no update in place")
        self.path = path
        self.tf32 = keys.get("precision") == "tf32"
        self.sizes: dict[str, Any] = {}
        for name, value in keys.get("sizes", {}).items():
            self.sizes[name] = self.evaluate(str(value))
        self.inputs = {name: self.declare(name, item) for name, item in keys["inputs"].items()}
        self.outputs = {name: self.declare(name, item) for name, item in keys["outputs"].items()}
        self.script: ast.Module = Qualify(set(self.sizes)).visit(ast.parse(keys["compute"]))

    def evaluate(self, text: str, **more: Any) -> Any:
        return eval(text, self.sizes | more)

    def declare(self, name: str, item: Any) -> Declared:
        item = item if isinstance(item, dict) else {"type": item}
        kind, bracket, shape = item["type"].partition("[")
        if not bracket or kind not in TYPES or "file" in item:
            raise SystemExit(f"{self.path}: `{name}` must be a tensor of drawn values, and of: {' '.join(TYPES)}")
        return Declared(TYPES[kind], tuple(self.evaluate(bracket + shape)), item.get("values"))

    def draw(self, device: str) -> Tensors:
        torch.manual_seed(0)
        return {name: self.draw_one(one, device) for name, one in self.inputs.items()}

    def draw_one(self, one: Declared, device: str) -> torch.Tensor:
        if not one.values and not one.dtype.is_floating_point and one.dtype != torch.bool:
            raise SystemExit(f"{self.path}: give each integer input its `values`")
        values: torch.Tensor = self.evaluate(
            one.values or ("integers(0, 2)" if one.dtype == torch.bool else "normal(0, 1)"),
            normal=lambda mean, deviation: torch.empty(one.shape, device=device).normal_(mean, deviation),
            uniform=lambda low, high: torch.empty(one.shape, device=device).uniform_(low, high),
            integers=lambda low, high: torch.randint(low, high, one.shape, device=device),
        )
        return values.to(one.dtype)

    def function(self, script: ast.Module, first: str | None = None, in_place: bool = False) -> Function:
        """From the inputs to the outputs. `first` is a further argument; `in_place`, it receives the only output."""
        results = [f"{name}.to({one.dtype})" for name, one in self.outputs.items()]
        if in_place:
            results = [f"{first}.copy_({results[0]})"]
        lines = [*ast.unparse(script).splitlines(), f"return ({', '.join(results)},)"]
        parameters = ", ".join([first, *self.inputs] if first else self.inputs)
        names: dict[str, Any] = {
            "torch": torch,
            "F": F,
            "math": math,
            "builtins": builtins,
            "inf": math.inf,
            "pi": math.pi,
        }
        names |= TYPES | self.sizes
        exec(f"def compute({parameters}):\n    " + "\n    ".join(lines), names)
        function: Function = names["compute"]
        return function
