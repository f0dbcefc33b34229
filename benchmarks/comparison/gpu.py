"""Timing on a CUDA GPU, and cuBLAS and CUB as peers.

The stream is held until all of a sample's calls are queued, so no time between the events is the host's.
"""

import ast
import ctypes
import os
import re
import shutil
from pathlib import Path
from typing import Any

import torch

from comparison.contender import HERE, Buffers, Contender, Native, build, epilogues, on_inputs, stream_of
from comparison.product import Product, spellings
from comparison.task import Task

FLUSH_BYTES = 256 << 20


def is_one_long_sum(task: Task) -> bool:
    one = next(iter(task.inputs.values()))
    text = re.fullmatch(r"\w+ = (torch\.cumsum\(\w+, |\w+\.cumsum\()(dim=)?(0|-1)\)", ast.unparse(task.script))
    return bool(text) and len(task.inputs) == 1 and len(one.shape) == 1 and one.dtype == torch.float32


class Gpu:
    def __init__(self, description: Any, task: Task, folder: Path) -> None:
        self.device: str = description["id"]
        self.folder = folder
        torch.cuda.set_device(self.device)
        torch.backends.cuda.matmul.allow_tf32 = task.tf32
        self.filler = torch.ones(max(FLUSH_BYTES, 4 * description["cache_bytes"]) // 4, device=self.device)
        self.hold_cycles = 1 << 20

    def versions(self) -> list[str]:
        return [f"PyTorch {torch.__version__} with CUDA {torch.version.cuda}, and cuBLAS through it"]

    def cub(self, task: Task) -> Contender:
        nvcc = shutil.which("nvcc") or Path(os.environ.get("CUDA_HOME", "/usr/local/cuda")) / "bin/nvcc"
        library = build(self.folder, [nvcc, "-O3", "-arch=native", "-Xcompiler=-fPIC", HERE / "cub_scan.cu"], "cub")
        library.workspace_bytes.restype = ctypes.c_size_t
        (count,) = next(iter(task.inputs.values())).shape
        workspace = torch.empty(library.workspace_bytes(count), dtype=torch.uint8, device=self.device)

        def arguments(buffers: Buffers) -> list[int]:
            tensors = [*buffers.inputs.values(), *buffers.outputs.values(), workspace]
            return [*(tensor.data_ptr() for tensor in tensors), workspace.numel(), count, *stream_of(self.device)]

        return Contender("CUB", "", Native(library.call, arguments))

    def libraries(self, task: Task, product: Product | None) -> list[Contender]:
        if not product:
            return [self.cub(task)] if is_one_long_sum(task) else []

        def multiply(buffers: Buffers) -> tuple[torch.Tensor, ...]:
            return (torch.matmul(*product.operands(buffers.inputs), out=next(iter(buffers.outputs.values()))),)

        ways = {"matmul" + ending: follow(multiply) for ending, follow in epilogues(task, product).items()}
        # These reach cuBLASLt's own epilogues.
        ways |= {way: on_inputs(task.function(script)) for way, script in spellings(task).items() if way}
        return [Contender("cuBLAS", way, call) for way, call in ways.items()]

    def sample(self, contender: Contender, sets: list[Buffers]) -> float:
        cuda: Any = torch.cuda
        while self.hold_cycles < 1 << 33:
            start, stop = (cuda.Event(enable_timing=True) for _ in range(2))
            self.filler.sum()
            cuda._sleep(self.hold_cycles)
            start.record()
            # Outputs are kept until the end, so that each call writes to other memory.
            outputs = [contender.call(buffers) for buffers in sets[1:]]
            stop.record()
            held = not start.query()
            stop.synchronize()
            if held:
                return float(start.elapsed_time(stop)) / 1e3 / len(outputs)
            del outputs
            self.hold_cycles *= 2
        self.hold_cycles = 1 << 20
        raise RuntimeError("it waits for the device, so it cannot be timed by events alone")
