"""Builds code that hone exported, and calls it on PyTorch's tensors. Files that hone writes hold a copy of this."""

import ctypes
import hashlib
import os
import pathlib
import shlex
import subprocess
import tempfile
import threading
import typing

import torch


def hone_cache_folder() -> pathlib.Path:
    try:
        return pathlib.Path(os.environ.get("XDG_CACHE_HOME") or pathlib.Path.home() / ".cache") / "hone"
    except RuntimeError:  # there is no home folder
        return pathlib.Path(tempfile.mkdtemp())


class HoneKernel:
    """`export` is what `hone export --json` gave, with the two files' texts as `files`."""

    of_thread = threading.local()

    def __init__(self, export: dict[str, typing.Any]) -> None:
        self.export = export
        self.tensors = export["workloads"][0]["tensors"]
        self.inputs = [tensor for tensor in self.tensors if tensor["input"]]
        self.on_gpu = export["device"].startswith("cuda")
        self.plans: dict[tuple[typing.Any, ...], tuple[list[int], list[typing.Any], int]] = {}
        self.run: typing.Any = None

    def build(self) -> None:
        """Once for each machine, into the user's cache. The code is for this very processor."""
        export, name = self.export, self.export["name"]
        words = ["-l:libcuda.so.1" if word == "-lcuda" else word for word in shlex.split(export["build"])[1:]]
        command = [*shlex.split(os.environ.get("CC") or "cc"), "-shared", "-fPIC", "-o", "built.so", *words]
        features = [
            line
            for line in pathlib.Path("/proc/cpuinfo").read_text().splitlines()
            if line.startswith(("flags", "Features"))
        ]
        key = hashlib.sha256(repr((command, export["files"], features[:1])).encode()).hexdigest()[:32]
        cache = hone_cache_folder()
        if not (cache / f"{key}.so").exists():
            cache.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(dir=cache) as folder:
                for file, lines in export["files"].items():
                    pathlib.Path(folder, file).write_text("".join(lines))
                built = subprocess.run(command, cwd=folder, capture_output=True, text=True)
                if built.returncode:
                    raise RuntimeError(f"{name} does not build: {built.stderr}")
                os.replace(f"{folder}/built.so", cache / f"{key}.so")
        library = ctypes.CDLL(str(cache / f"{key}.so"))
        sizes = [ctypes.c_int64] * len(export["size_arguments"])
        kinds = [getattr(ctypes, tensor.get("passed", "c_void_p")) for tensor in self.tensors]
        self.workspace, run = library[f"{name}_workspace"], library[f"{name}_run"]
        self.workspace.argtypes, self.workspace.restype = sizes, ctypes.c_size_t
        run.argtypes = [*kinds, *sizes, *[ctypes.c_void_p] * (1 + self.on_gpu)]
        self.run = run

    def match(self, inputs: typing.Sequence[typing.Any]) -> tuple[list[typing.Any], list[typing.Any]]:
        """The size arguments and all tensors' shapes. In a shape, a name stands for a dynamic size."""
        for workload in self.export["workloads"]:
            free: dict[str, typing.Any] = {}
            pairs = [
                (tensor, one)
                for tensor, one in zip(workload["tensors"], inputs, strict=False)
                if "passed" not in tensor
            ]
            if len(inputs) == len(self.inputs) and all(
                one.dtype == getattr(torch, tensor["dtype"])
                and one.ndim == len(tensor["shape"])
                and all(
                    has == (free.setdefault(wanted, has) if isinstance(wanted, str) else wanted)
                    for has, wanted in zip(one.shape, tensor["shape"], strict=True)
                )
                for tensor, one in pairs
            ):
                sizes = [
                    free[name] if name in free else workload["sizes"][name] for name in self.export["size_arguments"]
                ]
                return sizes, [
                    [free.get(extent, extent) for extent in tensor["shape"] or []] for tensor in workload["tensors"]
                ]
        given = ", ".join(
            f"{one.dtype}{list(one.shape)}" if isinstance(one, torch.Tensor) else repr(one) for one in inputs
        )
        raise ValueError(f"{self.export['name']} was not made for these inputs: {given}")

    def allocate(self, shapes: list[typing.Any], device: torch.device) -> list[torch.Tensor]:
        outputs = zip(self.tensors[len(self.inputs) :], shapes[len(self.inputs) :], strict=True)
        return [torch.empty(shape, dtype=getattr(torch, tensor["dtype"]), device=device) for tensor, shape in outputs]

    def scratch(self, size: int, device: torch.device) -> torch.Tensor:
        """On the CPU a thread keeps its largest, since fresh memory costs a fault for each page."""
        kept = None if self.on_gpu else getattr(self.of_thread, "scratch", None)
        if kept is None or kept.numel() < size:
            kept = torch.empty(size, dtype=torch.uint8, device=device)
            if not self.on_gpu:
                self.of_thread.scratch = kept
        return kept

    def __call__(self, *inputs: typing.Any) -> list[torch.Tensor]:
        """Returns the outputs that are not updated in place."""
        tensors = [one for one in inputs if isinstance(one, torch.Tensor)]
        key = tuple([(one.shape, one.dtype, one.device) for one in tensors])
        device = tensors[0].device if tensors else torch.device(self.export["device"])
        if key not in self.plans:
            if any(one.device != device for one in tensors) or device.type != ("cuda" if self.on_gpu else "cpu"):
                raise ValueError(f"{self.export['name']} takes tensors that are all on {self.export['device']}")
            sizes, shapes = self.match(inputs)
            if not self.run:
                self.build()
            self.plans[key] = sizes, shapes, self.workspace(*sizes)
        sizes, shapes, workspace = self.plans[key]
        alignment = self.export["alignment"]
        usable = [
            one.clone(memory_format=torch.contiguous_format)
            if isinstance(one, torch.Tensor) and (one.data_ptr() % alignment or not one.is_contiguous() or one.is_neg())
            else one
            for one in inputs
        ]
        outputs = self.allocate(shapes, device)
        scratch = self.scratch(workspace + alignment, device)
        words = [one.data_ptr() if isinstance(one, torch.Tensor) else one for one in usable + outputs]
        words += [*sizes, -(-scratch.data_ptr() // alignment) * alignment]
        if self.on_gpu:
            with torch.cuda.device(device):
                status = self.run(*words, torch.cuda.current_stream().cuda_stream)
        else:
            status = self.run(*words)
        if status:
            causes = {1: "does not serve these sizes", 2: "got a misaligned tensor", 3: "does not serve this device"}
            raise RuntimeError(f"{self.export['name']} {causes.get(status, f'failed with the error {-status}')}")
        for tensor, given, used in zip(self.inputs, inputs, usable, strict=True):
            if tensor["output"] and used is not given:
                given.copy_(used)
            elif tensor["output"] and not given.is_inference():
                torch.autograd.graph.increment_version(given)
        return outputs
