"""`hone.export` writes a model as C that needs only a compiler."""

import ctypes
import subprocess

import hone
import numpy
import pytest
import torch
from hone import capture
from hone.trace import Uncovered
from torch.export import Dim
from torch.testing import assert_close

# It reads the weights, the tokens and the cache from files, and writes the results. Any allocation ends it.
CALLER = """#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>
#include "tiny.h"
void *__wrap_malloc(size_t bytes) { abort(); }
static void *map(const char *path, size_t *bytes) {
    const int file = open(path, O_RDONLY);
    *bytes = lseek(file, 0, SEEK_END);
    return mmap(NULL, *bytes, PROT_READ, MAP_PRIVATE, file, 0);
}
static float workspace[1 << 20], total[24], scores[1 << 16], peak[64];
int main(int count, char **words) {
    size_t bytes, ignored;
    const void *weights = map(words[1], &bytes);
    const int64_t batch = atoi(words[2]), length = atoi(words[3]);
    int status = tiny_check_weights(weights, bytes);
    for (int i = 0; i < 2 && !status; i++)
        status = tiny_run(weights, map("tokens", &ignored), total, scores, peak, batch, length, workspace);
    if (status || tiny_workspace(batch, length) > sizeof workspace)
        return status ? status : 100;
    fwrite(scores, 4, batch * length * 40, stdout), fwrite(peak, 4, batch, stdout), fwrite(total, 4, 24, stdout);
}
"""


class Tiny(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.embedding, self.head = torch.nn.Embedding(40, 24), torch.nn.Linear(24, 40)
        self.head.weight = self.embedding.weight
        self.register_buffer("total", torch.zeros(24))

    def forward(self, tokens, gain):
        x = self.embedding(tokens) * gain
        self.total += x[0, 0]
        return {"scores": self.head(x), "nothing": None, "peak": x[:, 0].amax(1)}


class Of(torch.nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function, self.weight = function, torch.nn.Parameter(torch.randn(8))

    def forward(self, x):
        return self.function(x * self.weight)


def test_a_c_program_gets_the_models_results_at_other_sizes_and_refuses_other_weights(tmp_path):
    model, shapes = Tiny(), {"tokens": {0: Dim("batch", max=8), 1: Dim("length", max=20)}, "gain": None}
    answer = hone.export(model, {"tokens": torch.randint(40, (2, 5)), "gain": 0.5}, tmp_path, "tiny", shapes)
    assert sorted(one.name for one in tmp_path.iterdir()) == ["tiny.c", "tiny.h", "tiny.weights"]
    assert answer["pieces_certified"] and not model.total.any()
    declared = "const int64_t *tokens, float *total, float *scores, float *peak, int64_t batch, int64_t length"
    assert declared in (tmp_path / "tiny.h").read_text()
    (tmp_path / "main.c").write_text(CALLER)

    def call(tokens, weights="tiny.weights", program="./with"):
        tokens.numpy().tofile(tmp_path / "tokens")
        return subprocess.run([program, weights, *map(str, tokens.shape)], cwd=tmp_path, capture_output=True)

    for name, flags in (("with", ["-fopenmp"]), ("without", [])):
        words = ["cc", "-O2", "-march=native", *flags, "-Wl,--wrap=malloc", "main.c", "tiny.c", "-lm", "-o", name]
        subprocess.run(words, cwd=tmp_path, check=True)
        for shape in ((1, 1), (8, 20), (3, 17)):
            tokens, _ = torch.randint(40, shape), model.total.zero_()
            with torch.no_grad():
                wanted = [model(tokens, 0.5) for _ in range(2)][1]
            got = torch.from_numpy(numpy.frombuffer(call(tokens, program=f"./{name}").stdout, numpy.float32).copy())
            assert_close(got, torch.cat([wanted["scores"].flatten(), wanted["peak"], model.total]))
    assert call(torch.full((1, 2), 40)).returncode == 4 and call(torch.ones(9, 2).long()).returncode == 1

    weights = (tmp_path / "tiny.weights").read_bytes()
    (tmp_path / "short").write_bytes(weights[:-1])
    hone.export(Tiny(), {"tokens": torch.randint(40, (2, 5)), "gain": 0.5}, tmp_path, "tiny", shapes)
    assert len((tmp_path / "tiny.weights").read_bytes()) == len(weights)
    assert [call(tokens, one).returncode for one in ("short", "tiny.weights")] == [6, 6]


def test_names_become_identifiers_that_do_not_clash():
    class Named(torch.nn.Module):
        def forward(self, t1, output, pair):
            return t1 + output, {"a b": pair[0] * pair[1]}

    x = [torch.ones(3, 4) for _ in range(4)]
    shapes = [{0: Dim.DYNAMIC}, {0: Dim.DYNAMIC}, [[Dim("rows"), None], [Dim("rows"), None]]]
    task = capture.capture(Named(), (x[0], x[1], x[2:]), {}, shapes, "m", "f32").task
    assert [*task.inputs, *task.outputs] == ["t1_2", "output", "pair_0", "pair_1", "output_0", "output_1_a_b"]
    assert {name: least for name, (_, least, _) in task.dynamic.items()} == {"t1_2_size_0": 1, "rows": 1}


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda x: x.cummax(0)[0], "lacks cummax"),
        (lambda x: x if len(x.shape) and x.shape[0] != 700 else -x, "not at x_size_0 = 700"),
        (lambda x: x if x.shape[0] % 3 else -x, "not at x_size_0 = 3"),
        (lambda x: (x, 3), "something else than tensors"),
    ],
)
def test_what_one_graph_cannot_do_is_refused(function, message):
    with pytest.raises(Uncovered, match=message):
        capture.capture(Of(function), (torch.ones(4, 8),), {}, [{0: Dim.DYNAMIC}], "m", "f32")


def test_a_model_that_differs_at_a_size_of_one_is_not_exported_for_it(tmp_path):
    model, shapes = Of(lambda x: x if x.numel() > 8 else -x), [[Dim("m", max=9), Dim("n", max=9), None]]
    with pytest.raises(hone.HoneError, match="differs from the model at m = 1, n = 1"):
        hone.export(model, torch.randn(4, 3, 8), tmp_path, dynamic_shapes=shapes)
    assert not list(tmp_path.iterdir())


def test_a_tensor_that_the_example_has_twice_is_two_arguments(tmp_path):
    class Difference(Of):
        def forward(self, a, b):
            return a - 2 * b + self.weight

    model, x, y = Difference(None), torch.randn(8), torch.randn(8)
    answer = hone.export(model, (model.weight, model.weight), tmp_path)
    subprocess.run(f"{answer['build']} -shared -fPIC -o model.so", shell=True, cwd=tmp_path, check=True)
    weights = torch.from_numpy(numpy.fromfile(answer["weights"], numpy.uint8))
    got, workspace = torch.empty(8), torch.empty(answer["workspace_bytes"] + 1)
    pointers = [ctypes.c_void_p(one.data_ptr()) for one in (weights, x, y, got, workspace)]
    assert ctypes.CDLL(tmp_path / "model.so").model_run(*pointers) == 0
    assert_close(got, model(x, y).detach())


def test_a_model_that_counts_its_calls_is_refused(tmp_path):
    class Counting(Of):
        def forward(self, x):
            self.function += 1
            return x * self.function

    model = Counting(1)
    with pytest.raises(hone.HoneError, match="assigns to `self.function`"):
        hone.export(model, torch.randn(8), tmp_path)
    assert not model._forward_hooks


def test_state_that_a_caller_could_not_restore_is_refused(tmp_path):
    with pytest.raises(hone.HoneError, match="changes `running_var`.*eval"):
        hone.export(torch.nn.BatchNorm1d(8), torch.randn(4, 8), tmp_path)


@pytest.mark.parametrize("name", ["model.c", "model.weights"])
def test_the_users_files_are_kept(tmp_path, name):
    (tmp_path / name).write_text("mine")
    with pytest.raises(hone.HoneError, match="exists"):
        hone.export(Of(torch.relu), torch.randn(4, 8), tmp_path)
    assert [one.read_text() for one in tmp_path.iterdir()] == ["mine"]
