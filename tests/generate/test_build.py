"""`hone build` on whole networks and on random graphs, against eager PyTorch."""

import os
import subprocess

import pytest
import torch
import torch.nn.functional as F
from built import Built, hone_build
from random_steps import random_graph
from rounding import Rounding
from selection import SEEDS, in_turn, only_full, sample

WIDTH, HEADS, WORDS = 32, 2, 50
LAYER = """\
q = linear(h, q{0}).view(b, s, HEADS, -1).transpose(1, 2)
k = linear(h, k{0}).view(b, s, HEADS, -1).transpose(1, 2)
v = linear(h, v{0}).view(b, s, HEADS, -1).transpose(1, 2)
a = (softmax(q @ k.transpose(2, 3) * 0.25 + hidden, -1) @ v).transpose(1, 2).reshape(b, s, WIDTH)
h = layer_norm(linear(a, o{0} * g{0}) + h, (WIDTH,))
h = layer_norm(linear(gelu(linear(h, u{0})), d{0}) + h, (WIDTH,), g{0})
"""
NAMES = {"WIDTH": WIDTH, "HEADS": HEADS, "where": torch.where, **vars(F)}

torch.set_num_threads(1)
pytestmark = pytest.mark.filterwarnings("ignore:.*degrees of freedom")


class Network:
    """A transformer's encoder, whose text is both `compute` and Python."""

    def __init__(self, layers, constant=False):
        generator = torch.Generator().manual_seed(layers)
        shapes = {"table": (WORDS, WIDTH)}
        for layer in range(layers):
            shapes |= {f"{name}{layer}": (WIDTH, WIDTH) for name in "qkvo"}
            shapes |= {f"u{layer}": (48, WIDTH), f"d{layer}": (WIDTH, 48), f"g{layer}": (WIDTH,)}
        self.weights = {name: torch.randn(shape, generator=generator) / 6 for name, shape in shapes.items()}
        self.weights |= {name: 1 + one for name, one in self.weights.items() if one.ndim == 1}
        self.code = "h = embedding(ids, table)\nhidden = where(mask[:, None, None, :] > 0, 0.0, -1e30)\n"
        self.code += "".join(LAYER.format(layer) for layer in range(layers)) + "y = h[:, -5:]\n"
        self.task = (
            f"sizes: {{b: 2, s: 12, WIDTH: {WIDTH}, HEADS: {HEADS}}}\n"
            "dynamic:\n  b: range(1, 9)\n  s: range(1, 200)\n"
            "inputs:\n  ids: i64[b, s]\n  mask: i64[b, s]\n"
            + "".join(
                f"  {name}:\n    type: f32{list(shape)}\n    constant: {str(constant).lower()}\n"
                for name, shape in shapes.items()
            )
            + "outputs:\n  y: f32[b, min(s, 5), WIDTH]\ncompute: |\n"
            + "".join(f"  {line}\n" for line in self.code.splitlines())
        )

    def check(self, built, b, s):
        generator = torch.Generator().manual_seed(s)
        inputs = {"ids": torch.randint(WORDS, (b, s), generator=generator)}
        inputs["mask"] = (torch.arange(s) <= torch.randint(s, (b, 1), generator=generator)).long()
        values = NAMES | inputs | {name: one.double() for name, one in self.weights.items()} | {"b": b, "s": s}
        exec(self.code, values)
        found = built.run(inputs | self.weights, {"y": values["y"].shape}, {"b": b, "s": s})
        torch.testing.assert_close(found["y"].double(), values["y"], atol=2e-4, rtol=2e-4)


@pytest.mark.parametrize("constant", [False, True])
def test_one_program_serves_every_batch_and_length(tmp_path, constant):
    network = Network(2, constant)
    built = Built(tmp_path, network.task)
    assert built.report["verified"] == "sampled" and "s=5" in built.report["other_sizes"]
    assert any(piece["calls"] == 0 for piece in built.report["pieces"]) or not constant
    for b, s in [(2, 12), (1, 1), (8, 4), (1, 5), (3, 6), (1, 199), (5, 65)]:
        network.check(built, b, s)


def test_heads_are_split_and_merged_without_copies(tmp_path):
    pieces = Built(tmp_path, Network(1).task).report["pieces"]
    assert {piece["work"].split()[0] for piece in pieces} == {"product", "attention", "reduction"}


def test_five_hundred_tensors_need_the_pieces_and_the_workspace_of_a_few_layers(tmp_path):
    few, network = Built(tmp_path, Network(3).task), Network(72)
    many = Built(tmp_path, network.task)
    assert len(many.report["tensors"]) > 500
    assert len(many.report["pieces"]) == len(few.report["pieces"])
    assert many.workspace_bytes(b=8, s=199) <= 1.25 * few.workspace_bytes(b=8, s=199)
    network.check(many, 3, 17)


def test_early_buffers_lie_in_a_large_output_at_the_sizes_where_they_fit(tmp_path):
    task = "sizes: {s: 512}\ndynamic:\n  s: range(1, 6000)\ninputs:\n  x: f32[s, 8]\n  w: f32[8, 4096]\n"
    code = "y = (tanh(x @ x.T) @ x) @ w / s"
    built = Built(tmp_path, f"{task}outputs:\n  y: f32[s, 4096]\ncompute: {code}\n")
    assert built.workspace_bytes(s=1000) < 4 * 1000**2 and built.workspace_bytes(s=5000) > 4 * 5000**2
    for s in (1, 512, 1000, 5000):
        x, w = torch.randn(s, 8), torch.randn(8, 4096)
        found = built.run({"x": x, "w": w}, {"y": (s, 4096)}, {"s": s})["y"]
        torch.testing.assert_close(found, (x @ x.T).tanh() @ x @ w / s, atol=1e-3, rtol=1e-3)


def test_a_check_is_recalled_only_for_the_same_task(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    task = "inputs:\n  x: f32[9, 40]\noutputs:\n  y: f32[9, 40]\ncompute: y = x * 2\n"
    texts = [task, task, task.replace("* 2", "* 3")]
    assert [hone_build(tmp_path, text)["checked_before"] for text in texts] == [False, True, False]


def test_a_scan_that_threads_share_can_be_built_as_source(tmp_path):
    task = "inputs:\n  x: f32[1048576]\noutputs:\n  y: f32[1048576]\ncompute: y = cumsum(x, 0)\n"
    x = torch.randint(-3, 4, (1048576,)).float()
    assert torch.equal(Built(tmp_path, task, "--source").run({"x": x}, {"y": x.shape}, {})["y"], x.cumsum(0))


def test_the_source_needs_only_a_c_compiler(tmp_path):
    network = Network(1, constant=True)
    built = Built(tmp_path, network.task, "--source")
    warnings = ["-Wall", "-Wextra", "-Werror"]
    command = ["cc", "-O1", "-march=native", "-fopenmp", "-shared", "-fPIC", "out/net.c", "-lm", "-o", "own.so"]
    subprocess.run([*command, *warnings], cwd=tmp_path, check=True)
    built.load(tmp_path / "own.so")
    network.check(built, 3, 37)


@in_turn(2)
def test_a_graph_past_the_limits_is_refused_by_name(tmp_path):
    steps = "".join(f"  x = softmax(x, {step % 2}) * 9\n  x = x @ x\n" for step in range(4200))
    report = hone_build(tmp_path, f"inputs:\n  x: f32[8, 8]\noutputs:\n  y: f32[8, 8]\ncompute: |\n{steps}  y = x\n")
    assert report["status"] == 2 and "more than 8192 calls" in report["error"]


def test_work_on_constants_may_read_stored_values_that_come_from_no_input(tmp_path):
    task = "inputs:\n  x: f32[8, 40]\n  w: {type: 'f32[8, 40]', constant: true}\noutputs:\n  y: f32[8, 40]\n"
    built = Built(tmp_path, task + "compute: y = x + softmax(w * cumsum(sin(arange(40)), 0), 0)\n")
    x, w = torch.randn(2, 8, 40)
    wanted = x + (w * torch.arange(40).sin().cumsum(0)).softmax(0)
    torch.testing.assert_close(built.run({"x": x, "w": w}, {"y": (8, 40)}, {})["y"], wanted)


def test_a_task_with_no_elements_builds(tmp_path):
    built = Built(tmp_path, "inputs:\n  x: f32[4, 3]\noutputs:\n  y: f32[4, 0]\ncompute: y = x[:, 3:] * 2\n")
    assert built.run({"x": torch.ones(4, 3)}, {"y": (4, 0)}, {})["y"].shape == (4, 0)


def test_an_output_with_no_elements_needs_no_call(tmp_path):
    task = "inputs:\n  x: f32[1, 4]\noutputs:\n  y: f32[2, 0]\n  z: f32[1]\n"
    built = Built(tmp_path, task + "compute: z = x.sum(1); y = z.flip(0)[:0].reshape(2, 0)\n")
    assert built.run({"x": torch.ones(1, 4)}, {"y": (2, 0), "z": (1,)}, {})["z"] == 4


@in_turn(1)
def test_a_sum_of_repeated_values_passes_its_check(tmp_path, monkeypatch):
    """The convolution makes the program store `t`, so the sum's piece cannot see that it repeats."""
    task = "inputs: {x: 'f32[3, 64]', w: 'f32[8, 64, 1, 1]'}\n"
    task += "outputs: {y: 'f32[64]', z: 'f32[3, 8, 11, 11]', t: 'f32[3, 64, 11, 11]'}\n"
    task += "compute: t = expand(x[..., None, None] / 121, [3, 64, 11, 11]); z = conv2d(t, w); y = sum(t, [0, 2, 3])\n"
    x, shapes = torch.arange(192.0).reshape(3, 64), {"y": (64,), "z": (3, 8, 11, 11), "t": (3, 64, 11, 11)}
    for cache in "abcde":  # Each check draws other values.
        monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / cache))
        built = Built(tmp_path, task)
    got = built.run({"x": x, "w": torch.ones(8, 64, 1, 1)}, shapes, {})
    torch.testing.assert_close(got["y"], x.sum(0), atol=0, rtol=1e-4)


@only_full
def test_five_hundred_tensors_are_certified(tmp_path):
    (tmp_path / "task.yaml").write_text(Network(72).task)
    subprocess.run([f"{os.environ['HONE_BUILD']}/hone", "verify", "task.yaml"], cwd=tmp_path, check=True)


def check_graph(folder, seed):
    graph = random_graph(seed)
    built = Built(folder, graph.task(graph.outputs))
    inputs = [one for one in graph.needed(graph.outputs) if not one.text]
    for run, sizes in enumerate(graph.runs):
        shapes = {name: value.eager[run].shape for name, value in graph.outputs.items()}
        found = built.run({one.name: one.eager[run] for one in inputs}, shapes, sizes)
        rounding = Rounding(graph, graph.outputs, run)
        for name, value in graph.outputs.items():
            assert not rounding.fault(value, found[name]), f"`{name}` at {sizes}\n{graph.task(graph.outputs)}"


@pytest.mark.parametrize("seed", sample(range(1000, 1000 + 25 * SEEDS), 4))
def test_random_graphs_pass_their_check_and_agree_with_pytorch(tmp_path, seed):
    check_graph(tmp_path, seed)
