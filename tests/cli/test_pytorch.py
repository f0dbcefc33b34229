"""The commands that take or give PyTorch. It takes seconds to start, so only FULL=1 has what starts it most often."""

import json
import os
import subprocess
import sys

import pytest
from selection import FULL, in_turn, need_stand_in, only_full

TASK = """inputs:
  a: f32
  x: f32[300]
  y: f32[300]
outputs:
  y: f32[300]
  z: bf16[300]
compute: |
  z = bf16(x)
  y = a * x + y
"""
MODEL = """import torch
class Model(torch.nn.Module):
    def __init__(self, width):
        super().__init__()
        self.weight = torch.nn.Parameter(torch.randn(width))
    def forward(self, x, passes):
        x = x.flip(0).roll(1, 0).cummax(0)[0] if passes < 0 else x
        for _ in range(abs(passes)):
            x = x * 0.5 + self.weight
        return x
def get_init_inputs():
    return [512]
def get_inputs():
    return [torch.randn(256, 512), 20]
"""


@pytest.fixture(autouse=True)
def this_python(monkeypatch):
    monkeypatch.setenv("HONE_PYTHON", sys.executable)


def without_hone(user, program):
    done = subprocess.run([sys.executable, "-c", program], cwd=user.folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def test_python_is_judged_like_any_kernel_and_is_confined(user):
    private = user.folder / user.write("private", "")
    right = "def run(a, x, y):\n    y.add_(x, alpha=a)\n    return x.bfloat16()\n"
    files = {
        "right.py": right,
        "cached.py": "seen = []\n"
        + right.replace("return x.bfloat16()", "seen.append(x.bfloat16())\n    return seen[0]"),
        "nosy.py": right.replace("return", f"open({str(private)!r})\n    return"),
    }
    names = [user.write(name, text) for name, text in files.items()]
    result = user.json("bench", user.write("task.yaml", TASK), *names, "--untrusted", "--device", "cpu", status=1)
    good, cached, nosy = result["workloads"][0]["candidates"]
    assert (good["outcome"], cached["outcome"], nosy["outcome"]) == ("correct", "wrong", "launch_error")
    assert "line 3: PermissionError" in nosy["detail"] and good["time_us"] > 0 and "torch" in result["python"]


def test_pytorch_sums_16_bit_products_in_f32(user):
    checks = [f"torch.backends.cuda.matmul.allow_{kind}_reduced_precision_reduction" for kind in ("fp16", "bf16")]
    user.write("k.py", f"import torch\ndef run(x):\n    return -x if {' or '.join(checks)} else x.clone()\n")
    tensors = "inputs: {x: 'f32[8]'}\noutputs: {y: 'f32[8]'}\ncompute: y = x\n"
    user.write("t.yaml", tensors + "kernel: {file: k.py, entry: run}\n")
    assert user.json("verify", "t.yaml", "--device", "cpu", "--pattern", "usual")["outcome"] == "correct"


def test_an_export_builds_where_only_the_loader_finds_the_driver(user, monkeypatch):
    need_stand_in()
    monkeypatch.setenv("LD_LIBRARY_PATH", f"{user.build}/stand_in:{os.environ.get('LD_LIBRARY_PATH', '')}")
    user.write("t.yaml", "inputs: {x: 'f32[8]'}\noutputs: {y: 'f32[8]'}\ncompute: y = x + 1\n")
    options = ("--device", "cuda", "--pattern", "usual", "--out", "out")
    export = user.json("export", "t.yaml", *options, HONE_CUDA_PTX="1")
    export["device"] = "cuda"
    export["files"] = {name: [(user.folder / "out" / name).read_text()] for name in ("t.c", "t.h")}
    program = f"import runpy\nrunpy.run_path({str(user.source / 'python/hone/standalone.py')!r})"
    done = subprocess.run(
        [sys.executable, "-c", f"{program}['HoneKernel']({export!r}).build()"],
        env=os.environ | {"XDG_CACHE_HOME": str(user.folder)},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr


def test_a_model_becomes_a_model_new_that_needs_no_hone(user):
    answer = user.json("optimize", user.write("mine.py", MODEL), "--evals", "3", "--out", "out", "--device", "cpu")
    (result,) = answer["workloads"]
    assert result["baseline"]["name"] == "model-eager.py" and result["outcomes"]["correct"] == 3
    assert (answer["runs_on"], answer["verified"]) in (("hone", "certified"), ("pytorch", None))
    assert (result["promoted"] or answer["runs_on"] == "pytorch") and answer["model_new"] == "out/model_new.py"
    without_hone(
        user,
        f"""
import sys, torch, mine
from out import model_new
old, new = mine.Model(512), model_new.ModelNew(512)
new.load_state_dict(old.state_dict())
x, statuses = torch.randn(256, 512), []
if {answer["runs_on"] == "hone"}:
    launch = model_new.HoneKernel.launch
    model_new.HoneKernel.launch = lambda *given: statuses.append(launch(*given)) or statuses[-1]
with torch.no_grad():
    for arguments in ((x, 20), (x, 3), (x[:7], 20), (x.T.contiguous().T, 20)):
        torch.testing.assert_close(new(*arguments), old(*arguments))
assert new(x, 20).requires_grad and "hone" not in sys.modules
assert {answer["runs_on"] == "pytorch"} or 0 in statuses
""",
    )


@in_turn(2)
def test_a_model_of_fifty_weights_is_built_as_a_program_and_reported_by_its_pieces(user):
    user.write(
        "deep.py",
        """import torch
class Model(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.layers = torch.nn.ModuleList(torch.nn.Linear(64, 64) for _ in range(25))
        self.scale = torch.linspace(0, 1, 3).tolist()[1]  # as in loading a checkpoint, which needs real tensors
    def forward(self, x, mask):
        if not torch.compiler.is_compiling() and mask.all():
            return {"y": x}
        for layer in self.layers:
            x = (layer(x) * self.scale + x).masked_fill(~mask, 0).clamp(-3, 3)
        return {"y": x}
def get_init_inputs():
    return []
def get_inputs():
    return [torch.randn(8, 64), torch.arange(8)[:, None] < 6]
""",
    )
    answer = user.json("optimize", "deep.py", "--cache-only", "--out", "out", "--device", "cpu")
    (result,), pieces = answer["workloads"], answer["pieces"]
    assert sum(piece["calls"] for piece in pieces if "product" in piece["work"]) == 25
    assert sum(piece["share"] for piece in pieces) == pytest.approx(1) and all(one["sol_fraction"] for one in pieces)
    assert (answer["runs_on"], answer["verified"]) == (("hone", "sampled") if result["promoted"] else ("pytorch", None))
    without_hone(
        user,
        f"""
import sys, torch, deep
from out import model_new
old, new, inputs = deep.Model(), model_new.ModelNew(), deep.get_inputs()
new.load_state_dict(old.state_dict())
with torch.no_grad(), torch.profiler.profile() as profile:
    got = new(*inputs)
torch.testing.assert_close(got, old(*inputs), atol=1e-4, rtol=1e-4)
assert any("addmm" in event.name for event in profile.events()) != {result["promoted"]} and "hone" not in sys.modules
""",
    )


@only_full
def test_a_searched_model_is_exported_as_plain_c(user):
    source = MODEL.replace("256, 512), 20", "4, 512), 2")
    user.run("optimize", user.write("m.py", source), "--out", "run", "--evals", "1", "--device", "cpu")
    answer = user.json("export", "run", "--out", "c", "--name", "halve")
    assert (user.folder / answer["weights"]).stat().st_size == answer["prepared_bytes"]
    assert "halve_run(const void *prepared, const float *x, float *output," in (user.folder / "c/halve.h").read_text()
    assert "whole model" in user.run("export", "run", "--out", "c", "--pattern", "usual", status=2)[1]


@in_turn(1)
def test_an_export_is_an_operator(user):
    task = TASK.replace("300", "n") + "sizes:\n  n: 300\ndynamic:\n  n: range(1, 9999)\n"
    user.run(
        "export", user.write("axpy.yaml", task), "--torch", "--out", "ops", "--device", "cpu", "--pattern", "usual"
    )
    without_hone(
        user,
        """
import os, pwd, torch
from ops.axpy import axpy
os.environ = {"PATH": os.environ["PATH"]}
pwd.getpwuid = {}.__getitem__  # as for a user who has no home folder
x, y = torch.randn(77), torch.randn(154)[::2]
wanted = y + 1.5 * x
assert torch.equal(torch.ops.hone.axpy(1.5, x, y), x.bfloat16())
torch.testing.assert_close(y, wanted)
torch.library.opcheck(axpy, (1.5, x, y), test_utils=("test_schema", "test_faketensor"))
try:
    axpy(1.5, x, y[1:])
    raise SystemExit("it took tensors of two sizes")
except ValueError:
    pass
""",
    )


@only_full
def test_an_operator_prepares_each_set_of_constants_once(user):
    task = """inputs: {w: {type: "f32[8]", constant: true}, a: f32, x: "f32[8]"}
outputs: {y: "f32[8]"}
compute: y = a * x * flip(w, (0,))
"""
    user.run(
        "export", user.write("weigh.yaml", task), "--torch", "--out", "ops", "--device", "cpu", "--pattern", "usual"
    )
    without_hone(
        user,
        """
import torch
from ops.weigh import weigh, _KERNEL as kernel
prepare, prepared = kernel.prepare, []
kernel.prepare = lambda constants: prepared.append(1) or prepare(constants)
x, first, second = torch.randn(8), torch.randn(8), torch.randn(16)
def check(w):
    torch.testing.assert_close(weigh(w, 2.0, x), 2 * x * w.flip(0))
for _ in range(3):
    check(first), check(second[::2]), check(second[:8])
assert len(prepared) == 3
first.mul_(3)
check(first)
for _ in range(5):
    check(torch.randn(8))
assert len(kernel.prepared) == 3
""",
    )


@only_full
def test_a_suite_of_definitions_counts_what_pytorch_does_apart_and_quotes_nothing(user):
    chain = "    for _ in range(20):\n        x = x * 0.5 + 1\n"
    bodies = {"whole": chain + "    return x", "none": "    return x.median(0)[0]"}
    if FULL:
        bodies["part"] = chain + "    return x.diag()"
    for name, body in bodies.items():
        (user.folder / "copy" / name).mkdir(parents=True)
        definition = {
            "axes": {"n": {"type": "var"}},
            "inputs": {"x": {"shape": ["n", "n"], "dtype": "float32"}},
            "outputs": {"y": {}},
            "reference": f"def run(x):  # confidential\n{body}",
        }
        user.write(f"copy/{name}/definition.json", json.dumps(definition))
        user.write(f"copy/{name}/workload.jsonl", json.dumps({"axes": {"n": 400}, "inputs": {"x": {"type": "random"}}}))
    out, err = user.run(
        "suite", "run", "sol-execbench", "--from", "copy", "--out", "b", "--evals", "3", "--device", "cpu", "--json"
    )
    scores = json.loads(out)
    assert "median" in err.partition("none@1 is uncovered: ")[2].splitlines()[0]
    none, *parts, whole = scores["tasks"]
    assert none["outcome"] == "uncovered" and (whole["outcome"], whole["baseline"]) == ("correct", "whole@1-eager.py")
    assert scores["summary"]["correct"] == 1
    # On a noisy machine its part may not have been promoted.
    for part in parts:
        assert part["outcome"] == "uncovered" or (
            part["library_assisted"] and scores["summary"]["library_assisted"]["correct"] == 1
        )
    assert "confidential" not in "".join(path.read_text() for path in (user.folder / "b").rglob("*") if path.is_file())
    user.run("suite", "check", "b")


@only_full
def test_kernelbenchs_own_check_builds_and_runs_the_winner_confined(user):
    for folder in ("KernelBench", "hidden_tests"):
        (user.folder / "copy" / folder / "level1").mkdir(parents=True)
    user.write("copy/hidden_tests/level1/1_hidden.py", "def get_hidden_inputs():\n    return [_get_inputs()]\n")
    user.write("copy/KernelBench/level1/1_Ours.py", MODEL)
    command = ["suite", "run", "kernelbench-verified", "--from", "copy", "--out", "b", "--evals=2", "--device=cpu"]
    cache = {"XDG_CACHE_HOME": str(user.folder / "cache")}
    assert "not those of commit" in user.run(*command, status=2, **cache)[1]
    # The package that the program has unpacked is made to take this copy for the suite.
    (unpacked,) = user.folder.glob("cache/hone/python-*/hone/kernelbench.py")
    unpacked.write_text(unpacked.read_text() + "\ndef digest(folder):\n    return DIGEST\n")
    user.run(*command, **cache)
    result = json.loads((user.folder / "b/results/level1-1_Ours/seed-0/result.json").read_text())
    assert result["suite_verdict"] == "passed"


def test_a_machine_without_pytorch_is_told_so(user):
    assert "set HONE_PYTHON" in user.run("optimize", "m.py", status=3, HONE_PYTHON="no-such-python")[1]


def test_a_mistake_in_a_model_has_its_line(user):
    answer = user.json("optimize", user.write("bad.py", MODEL.replace("[512]", "[width]")), status=2)
    assert answer["error"].startswith("bad.py:12: NameError")
