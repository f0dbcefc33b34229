"""The back end for torch.compile."""

import logging
import os
from collections.abc import Callable, Sequence
from typing import Any, NoReturn

import torch
from torch._dynamo.backends.common import aot_autograd
from torch._dynamo.exc import RestartAnalysis
from torch._dynamo.symbolic_convert import InstructionTranslator
from torch._functorch.aot_autograd import make_boxed_func
from torch.fx import Graph, Node
from torch.utils._python_dispatch import is_traceable_wrapper_subclass

from hone import freezing
from hone.compiled import CompiledGraph, autocast_types
from hone.explanation import RECORDS, Record
from hone.options import Options
from hone.outline import Outline
from hone.resizing import keeping_resizes
from hone.simplify import set_tables_apart, simplify
from hone.standalone import hone_is_plain
from hone.subclasses import contents
from hone.trace import Uncovered, adopt, allows_tf32, bind, changes_of, first_line, is_operator, keeping_effects


def check_inputs(examples: Sequence[Any], is_weight: list[bool]) -> None:
    """Dynamo guards all of this, so it holds for every call of the graph."""
    tensors = [one for one in examples if isinstance(one, torch.Tensor)]
    if torch.is_grad_enabled() and any(one.requires_grad for one in tensors):
        raise Uncovered("it needs gradients")
    unwrapped = [contents(one) if flag else [one] for one, flag in zip(examples, is_weight, strict=True)]
    tensors = [one for group in unwrapped for one in group if isinstance(one, torch.Tensor)]
    if not all(hone_is_plain(one) and one.device.type in ("cpu", "cuda") for one in tensors):
        raise Uncovered("an input is not a plain tensor on the CPU or on CUDA")


def refuse_gradients(*_: object, **__: object) -> NoReturn:
    raise Uncovered("it needs gradients")


def mark_weights(module: Any) -> list[bool]:
    """For each input of Dynamo's graph, whether it is a parameter or a buffer."""
    return [
        "_dynamo_static_input_type" in node.meta.get("tensor_dict", {})
        and (isinstance(given.example, torch.nn.Parameter) or "._buffers[" in str(name_of_source(given.source)))
        for node in module.graph.nodes
        if node.op == "placeholder" and (given := node.meta["grapharg"])
    ]


def find_weights(graph: Graph, is_weight: list[bool]) -> set[Node]:
    """The marked inputs that the graph does not change."""
    inputs = [node for node in graph.nodes if node.op == "placeholder"]
    # In training, PyTorch changes these without counting a version.
    statistics = {
        bind(node).get(name) for node in graph.nodes if is_operator(node) for name in ("running_mean", "running_var")
    }
    return {node for node, flag in zip(inputs, is_weight, strict=True) if flag} - set(changes_of(graph)) - statistics


def name_of_source(source: Any) -> str:
    """As `L['self']._buffers['mean']`. Earlier versions of PyTorch have a method for it."""
    name = getattr(source, "name", "")
    return name() if callable(name) else name


def name_function() -> str:
    """What Dynamo is compiling, as ` (BertModel)` or ` (attend, model.py:12)`."""
    try:
        frame = InstructionTranslator.current_tx()
        code, owners = frame.f_code, [frame.f_locals.get(name) for name in ("self", "fn")]
    except AttributeError:
        return ""
    # A decorator around `forward` has the module as the first of its arguments.
    owners += given[:1] if isinstance(given := frame.f_locals.get("args"), tuple) else []
    modules = [type(one).__name__ for one in owners if isinstance(one, torch.nn.Module)]
    place = f"{code.co_name}, {os.path.basename(code.co_filename)}:{code.co_firstlineno}"
    return f" ({modules[0] if modules else place})"


def compile_graph(module: Any, examples: Sequence[Any], options: Options, record: Record) -> CompiledGraph:
    wrappers = [at for at, one in enumerate(examples) if is_traceable_wrapper_subclass(one)]
    is_weight = mark_weights(module) if options.freeze or wrappers else [False] * len(examples)
    check_inputs(examples, is_weight)
    places = [at for at, one in enumerate(examples) for _ in contents(one)]
    made, autocast = [], autocast_types()

    def compile_inference(traced: Any, inputs: Sequence[Any]) -> Callable[..., Any]:
        graph = adopt(traced)
        if len(inputs) > len(places):
            raise Uncovered("a tensor subclass has dynamic sizes")
        if len(inputs) < len(places):
            raise Uncovered("it changes inputs that share their memory")
        # Changes that AOTAutograd makes itself would escape the check for overlap, and timing would repeat them.
        if torch._guards.TracingContext.get().fw_metadata.num_mutated_inp_runtime_indices:
            raise Uncovered("it changes an input in a way that its graph does not show")
        simplify(graph)
        on_gpu = any(one.is_cuda for one in inputs if isinstance(one, torch.Tensor))
        precision = options.precision or ("tf32" if on_gpu and allows_tf32() else "f32")
        frozen = find_weights(graph, [is_weight[at] for at in places]) if options.freeze else set()
        outline = Outline(graph, precision, set_tables_apart(graph, frozen), places)
        if set(outline.changed) & set(wrappers):
            raise Uncovered("it changes a tensor subclass")
        if not outline.orders:
            record.kept = outline.kept
            raise Uncovered("it has no part that is both covered and large enough")
        made.append(CompiledGraph(outline, module.forward, options, record, wrappers, autocast))
        return make_boxed_func(made[0].forward)

    with keeping_effects(), keeping_resizes():
        wrapped = aot_autograd(
            fw_compiler=refuse_gradients,
            partition_fn=refuse_gradients,
            inference_compiler=compile_inference,
            keep_inference_input_mutations=True,
        )(module, examples)
    made[0].wrapped = wrapped
    return made[0]


def backend(
    module: Any, examples: Sequence[Any], options: dict[str, Any] | None = None, mode: str | None = None
) -> Callable[..., Any]:
    """Nothing is built before the first call, which has the real tensors."""
    chosen = Options.of_backend(options or {}, mode)
    record = Record(f"graph {len(RECORDS) + 1}{name_function()}", chosen)
    function = module.forward
    if chosen.freeze:
        freezing.watch_optimizers()
    try:
        function = compile_graph(module, examples, chosen, record).call
    except RestartAnalysis:
        raise
    except Uncovered as why:
        record.leave(str(why))
    except Exception as fault:
        record.leave(f"it could not be traced: {first_line(fault)}", logging.WARNING)
    RECORDS.append(record)
    return function
