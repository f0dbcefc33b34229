"""A program writes every output once, and its buffers share memory."""

import re

import torch
from runner import QUICK, Runner

TASK = """
inputs: {x: "f32[40]", a: "f32[40]", b: "f32[]"}
outputs: {y: "bf16[40]", a: "f32[40]", z: "f32[40]", b: "f32[]"}
compute: |
  t = tanh(x) / 16 + 1
  p = t.prod(0)
  z = normalize(logaddexp(x, t), dim=0)
  c = cos(z)
  y, a, b = c.to(bf16), c + a, p + b
"""


def test_an_output_that_is_also_shared_work_costs_no_update():
    x, a, b = torch.linspace(-2, 3, 40), torch.ones(40), torch.tensor(5.0)
    t = x.tanh() / 16 + 1
    z = torch.nn.functional.normalize(x.logaddexp(t), dim=0)
    wanted = {"y": z.cos().bfloat16(), "a": z.cos() + a, "z": z, "b": t.prod() + b}
    with Runner("cpu", QUICK) as runner:
        got = runner.load(TASK).generate("stages", 0).run({"x": x, "a": a, "b": b}, {})
    torch.testing.assert_close(got, wanted)


def test_only_the_buffers_that_are_needed_together_are_large():
    layer = "q, k, v = x @ w, x @ w.T, tanh(x) @ w; x = log_softmax(q @ k.T, 1) @ v @ w + x; x = relu(x @ u) @ u.T + x"
    task = 'inputs: {x: "f32[256, 64]", w: "f32[64, 64]", u: "f32[64, 256]"}\noutputs: {y: "f32[256, 64]"}\n'
    task += f"compute: {'; '.join([layer] * 4)}; y = x\n"
    with Runner("cpu", QUICK) as runner:
        source = runner.load(task).generate("stages", 0).source
    assert len(re.findall(r"_buffer\d+: f32\[65536\]", source)) == 2
