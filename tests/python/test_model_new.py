"""A ModelNew does what its Model does, whatever it is given."""

from pathlib import Path

import pytest
import torch
import torch.autograd.forward_ad as forward_ad
from hone import building, composing, model, model_new
from hone.options import Options
from torch.testing import assert_close

MODEL = """import torch
class Model(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.table, self.activation, self.scale = torch.nn.Embedding(9, 128), torch.nn.LeakyReLU(0.5), 2.0
    def forward(self, state, x, ids):
        state.mul_(self.scale)
        y = self.activation(x + self.table(ids))
        return state[1], y.T, {more}
def get_init_inputs():
    return []
def get_inputs():
    return [torch.randn(64, 128), torch.randn(64, 128), torch.randint(0, 9, (64,))]
"""


@pytest.fixture(params=["whole", "parts"])
def written(request, generate, every_kernel_wins, tmp_path):
    """The module of a ModelNew, as `hone optimize` writes it, and the kernels' statuses so far."""
    imported = model.read_source(
        MODEL.format(more="y * 2" if request.param == "whole" else "y.cummax(-1)[0]"), "m", "cpu"
    )
    if request.param == "whole":
        text = model_new.of_whole(imported, generate(imported.task("whole", "", False).text()))
    else:
        instance, options = composing.Instance.of(imported, "cpu"), Options(("--source",))
        text = composing.compose(imported, instance, tmp_path, options, False).text
    module, statuses = model.load(text, "model_new.py"), []
    launch = module.HoneKernel.launch
    module.HoneKernel.launch = lambda *given: statuses.append(launch(*given)) or statuses[-1]
    with torch.no_grad():
        yield module, statuses


def agree(module, call):
    results = []
    for kind in (module.Model, module.ModelNew):
        torch.manual_seed(0)
        inputs = module.get_inputs()
        results.append([call(kind(), *inputs), inputs])
    assert_close(*results, check_stride=True)


def test_changes_views_and_strides_are_the_models(written):
    def call(own, *inputs):
        results = own(*inputs)
        results[0].zero_()
        return results

    module, statuses = written
    agree(module, call)
    assert statuses and not any(statuses)


def overlapping(own, state, x, ids):
    return own(state, state.view_as(x), ids)


def with_other_settings(own, *inputs):
    own.scale = 3.0
    first = own(*inputs)[0].clone()
    own.scale, own.activation.negative_slope = 2.0, 0.1
    return first, own(*inputs)


def with_a_hook(own, *inputs):
    own.table.register_forward_hook(lambda _, __, output: -output)
    return own(*inputs)


def with_a_tangent(own, state, x, ids):
    with forward_ad.dual_level():
        return forward_ad.unpack_dual(own(state, forward_ad.make_dual(x, x.clone()), ids)[1]).tangent


def with_a_gradient(own, *inputs):
    with torch.enable_grad():
        return torch.autograd.grad(own(*inputs)[1].sum(), own.table.weight)


def with_a_bad_index(own, state, x, ids):
    ids[3] = 9
    with pytest.raises(IndexError):
        own(state, x, ids)
    return []


def test_what_the_kernels_were_not_made_for_goes_to_the_model(written):
    for call in (overlapping, with_other_settings, with_a_hook, with_a_tangent, with_a_gradient, with_a_bad_index):
        agree(written[0], call)


CONFIGURABLE = """import types, torch
class Model(torch.nn.Module):
    def __init__(self, axes=(0,), shift=None, activation=torch.relu, scale=2, bias=False, is_tied=True, power=1):
        super().__init__()
        self.axes, self.shift, self.activation, self._scale = axes, shift, activation, scale
        self.first, self.second = torch.nn.Linear(8, 8, bias), torch.nn.Linear(8, 8, bias)
        self.second.weight = self.first.weight if is_tied else self.second.weight
        self.config = types.SimpleNamespace(power=power)
    def forward(self, x):
        y = self.activation(self.second(self.first(x))) * self._scale
        return (y if self.shift is None else y + self.shift).sum(self.axes) ** self.config.power
def get_init_inputs():
    return []
def get_inputs():
    return [torch.randn(8, 8)]
"""


@torch.no_grad()
def test_a_model_that_was_made_otherwise_does_not_get_the_kernels(generate):
    imported = model.read_source(CONFIGURABLE, "m", "cpu")
    module = model.load(model_new.of_whole(imported, generate(imported.task("whole", "", False).text())), "new.py")
    assert module._hone_tensors(module.ModelNew(), module.get_inputs())
    others = {"axes": (1,), "shift": torch.ones(8), "activation": torch.tanh, "scale": 3, "bias": True}
    for name, value in (others | {"is_tied": False, "power": 2}).items():
        agree(module, lambda own, x, changed={name: value}: type(own)(**changed)(x))  # noqa: B006
    with torch.nn.modules.module.register_module_forward_hook(lambda _, __, output: output + 1):
        agree(module, lambda own, x: own(x))


def test_a_model_with_hooks_of_its_own_is_refused():
    hooked = "super().__init__(); self.register_forward_hook(lambda _, __, output: output + 1)"
    with pytest.raises(model.Uncovered, match="hooks of its own"):
        model.read_source(CONFIGURABLE.replace("super().__init__()", hooked), "m", "cpu")


@pytest.mark.parametrize("change", ["self.last = y", "self.last.append(1)", "self.last[0] = y"])
def test_a_model_that_changes_an_attribute_is_refused(change):
    source = MODEL.format(more="y").replace("__init__()", "__init__(); self.last = [0]")
    with pytest.raises(model.Uncovered, match=r"assigns to `self\.last`"):
        model.read_source(source.replace("return state", f"{change}; return state"), "m", "cpu")


@pytest.mark.parametrize("more, launches", [("y * 2", 1), ("y * (2 if self.table.training else 3)", 0)])
def test_eval_costs_the_kernels_only_where_the_model_reads_its_mode(generate, more, launches):
    imported = model.read_source(MODEL.format(more=more), "m", "cpu")
    module = model.load(model_new.of_whole(imported, generate(imported.task("whole", "", False).text())), "new.py")
    statuses, launch = [], module.HoneKernel.launch
    module.HoneKernel.launch = lambda *given: statuses.append(launch(*given)) or statuses[-1]
    with torch.no_grad():
        agree(module, lambda own, *inputs: own.eval()(*inputs))
    assert statuses == [0] * launches


def test_a_kernel_that_hone_did_not_generate_is_shipped_but_never_loaded(monkeypatch, every_kernel_wins, tmp_path):
    ask = building.ask

    def with_a_models_winner(order, folder, words, quiet=True):
        answer = ask(order, folder, words, quiet)
        if "--no-tunings" not in words:
            answer["pieces"][0]["generated"] = False
            Path(answer["source"]).write_text("#error a model wrote this\n")
        return answer

    monkeypatch.setattr(building, "ask", with_a_models_winner)
    imported = model.read_source(MODEL.format(more="y.cummax(-1)[0]"), "m", "cpu")
    instance = composing.Instance.of(imported, "cpu")
    composed = composing.compose(imported, instance, tmp_path, Options(("--source",)), False)
    assert "a model wrote this" in composed.text and not any(one.program.run for one in composed.built.values())
    assert composing.Rivals(imported, instance, composed.tried_text).difference(False) is None
