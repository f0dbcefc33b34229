"""The ways in which models.py runs a model. Each has the same threads and computes in the model's type."""

import importlib
import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy
import torch
from model_table import Loaded

Call = Callable[[], Any]


@dataclass
class Setting:
    threads: int
    folder: Path  # for what the sides of one model share
    budget: str | None  # of hone's search

    @property
    def onnx(self) -> Path:
        return self.folder / "model.onnx"

    @property
    def inputs(self) -> Path:
        return self.folder / "inputs.npz"


def eager(loaded: Loaded, _: Setting) -> Call:
    return lambda: loaded.call(*loaded.inputs)


def channels_last(loaded: Loaded, _: Setting) -> Call:
    loaded.module.to(memory_format=torch.channels_last)
    return lambda: loaded.call(loaded.inputs[0].contiguous(memory_format=torch.channels_last))


def compiled(loaded: Loaded, **how: Any) -> Call:
    # `generate` calls the model's own forward, so compiling the module would leave it as it is.
    loaded.module.forward = torch.compile(loaded.module.forward, **how)
    return lambda: loaded.call(*loaded.inputs)


def tracing(loaded: Loaded, _: Setting) -> Call:
    return compiled(loaded, backend="aot_eager")


def inductor(loaded: Loaded, _: Setting) -> Call:
    importlib.import_module("torch._inductor.config").freezing = True  # type: ignore[attr-defined]
    return compiled(loaded)


def hone(loaded: Loaded, setting: Setting, freeze: bool = True, **more: str) -> Call:
    options: dict[str, Any] = {"freeze": freeze, **more, **({"budget": setting.budget} if setting.budget else {})}
    return compiled(loaded, backend=importlib.import_module("hone").backend, options=options)


def export_onnx(loaded: Loaded, setting: Setting) -> None:
    wrapper = torch.nn.Module()
    wrapper.inner, wrapper.forward = loaded.module, loaded.call
    torch.onnx.export(wrapper.eval(), loaded.inputs, setting.onnx, dynamo=True, verbose=False)
    numpy.savez(setting.inputs, *(one.numpy() for one in loaded.inputs))


def onnxruntime(_: None, setting: Setting) -> Call:
    package = importlib.import_module("onnxruntime")
    package.disable_telemetry_events()
    options = package.SessionOptions()
    options.intra_op_num_threads, options.inter_op_num_threads = setting.threads, 1
    session = package.InferenceSession(setting.onnx, options, providers=["CPUExecutionProvider"])
    feeds = dict(zip((one.name for one in session.get_inputs()), numpy.load(setting.inputs).values(), strict=True))
    return lambda: session.run(None, feeds)[0]


def openvino(_: None, setting: Setting) -> Call:
    # Unless it is told, it computes in bf16 where the processor has that, and takes only one thread of a core.
    options = {"INFERENCE_PRECISION_HINT": "f32", "PERFORMANCE_HINT": "LATENCY", "ENABLE_HYPER_THREADING": True}
    options |= {"INFERENCE_NUM_THREADS": setting.threads, "CACHE_DIR": f"{os.environ['XDG_CACHE_HOME']}/openvino"}
    request = (
        importlib.import_module("openvino").Core().compile_model(setting.onnx, "CPU", options).create_infer_request()
    )
    inputs = list(numpy.load(setting.inputs).values())
    return lambda: request.infer(inputs, share_inputs=True, share_outputs=True)[0]


@dataclass
class Side:
    open: Callable[[Any, Setting], Call]
    reads_onnx: bool = False  # in place of the loaded model
    has_caches: bool = True
    races: bool = True
    needs_images: bool = False


SIDES = {
    "eager": Side(eager, has_caches=False),
    "channels-last": Side(channels_last, has_caches=False, needs_images=True),
    "tracing": Side(tracing, has_caches=False, races=False),
    "inductor": Side(inductor),
    "onnxruntime": Side(onnxruntime, reads_onnx=True),
    "openvino": Side(openvino, reads_onnx=True),
    "hone": Side(hone),
    "hone-unfrozen": Side(lambda loaded, setting: hone(loaded, setting, freeze=False)),
    "hone-winograd": Side(lambda loaded, setting: hone(loaded, setting, precision="winograd"), needs_images=True),
}
