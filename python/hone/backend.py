"""The back end for torch.compile."""

import os
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import torch

from hone import cut, parts
from hone.standalone import HoneKernel
from hone.trace import Uncovered, trace

# Of a graph whose sizes vary, so many get their own kernels. The others stay with PyTorch.
MOST_SHAPES = 4
USUAL_BUDGET = "10s"
OPTIONS = (
    "budget",
    "evals",
    "seed",
    "strategy",
    "jobs",
    "tunings",
    "timeout",
    "compile_timeout",
    "model",
    "base_url",
    "max_tokens",
    "max_cost",
)
# Every graph of the process shares what has been found.
FINDINGS: dict[str, parts.Finding] = {}


def spell_options(options: dict[str, Any]) -> list[str]:
    if unknown := sorted(set(options) - set(OPTIONS)):
        raise ValueError(f"hone has no option `{unknown[0]}`; it takes {', '.join(OPTIONS)}")
    usual = {} if "evals" in options else {"budget": os.environ.get("HONE_BUDGET", USUAL_BUDGET)}
    return [f"--{key.replace('_', '-')}={value}" for key, value in (usual | options).items()]


def can_serve(arguments: Sequence[Any]) -> bool:
    tensors = [one for one in arguments if isinstance(one, torch.Tensor)]
    plain = all(
        type(one) in (torch.Tensor, torch.nn.Parameter) and one.device.type in ("cpu", "cuda") for one in tensors
    )
    casts = any(torch.is_autocast_enabled(kind) for kind in ("cpu", "cuda"))
    return plain and not casts and not (torch.is_grad_enabled() and any(one.requires_grad for one in tensors))


def specialize(module: Any, arguments: Sequence[Any], options: list[str]) -> Callable[..., Any]:
    """For these very shapes, strides and numbers."""
    if not can_serve(arguments):
        parts.LOG.info("a graph is left to PyTorch: it needs gradients, autocast, or tensors of another kind")
        return module.forward
    places = [at for at, one in enumerate(arguments) if isinstance(one, torch.Tensor)]

    def function(*tensors: torch.Tensor) -> list[Any]:
        given = dict(zip(places, tensors, strict=True))
        return list(module(*[given.get(at, one) for at, one in enumerate(arguments)]))

    try:
        graph = trace(function, [arguments[at] for at in places])
        memory = [arguments[at].untyped_storage().data_ptr() for at in places]
        if len(set(memory)) < len(memory) and any(node.target is torch.ops.aten.copy_.default for node in graph.nodes):
            raise Uncovered("it changes inputs that share their memory")
        steps = cut.cut(graph)
        with tempfile.TemporaryDirectory() as folder:
            tf32 = torch.backends.cuda.matmul.allow_tf32 and any(arguments[at].is_cuda for at in places)
            found = parts.optimize(
                [one for one in steps if isinstance(one, cut.Part)], Path(folder), options, tf32, FINDINGS, True
            )
        kernels = {part: finding.kernel for part, finding in found.items() if finding.kernel}
        if not kernels:
            return module.forward
        scope = {kernel["name"]: HoneKernel(kernel) for kernel in kernels.values()} | {"torch": torch}
        exec(cut.join(graph, steps, {part: kernel["name"] for part, kernel in kernels.items()}, "forward"), scope)
    except Uncovered as why:
        parts.LOG.info("a graph is left to PyTorch: %s", why)
        return module.forward
    forward = scope["forward"]
    return forward if len(places) == len(arguments) else lambda *given: forward(*[given[at] for at in places])


def backend(module: Any, examples: Sequence[Any], options: dict[str, Any] | None = None) -> Callable[..., Any]:
    """Nothing is searched before the first call, which has the real tensors."""
    spelled = spell_options(options or {})
    # Without symbols, Dynamo's own guards hold the shapes and strides fixed.
    varies = not all(isinstance(one, torch.Tensor) for one in examples)
    made: dict[Any, Callable[..., Any]] = {}

    def run(*arguments: Any) -> Any:
        key = varies and tuple(
            [(one.shape, one.stride()) if isinstance(one, torch.Tensor) else one for one in arguments]
        )
        if key not in made and len(made) < MOST_SHAPES:
            made[key] = specialize(module, arguments, spelled)
        return made.get(key, module.forward)(*arguments)

    return run
