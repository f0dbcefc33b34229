"""torch.compile with hone as its back end."""

import os
import sys
from pathlib import Path

import pytest
import torch

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "python"))
os.environ["HONE"] = f"{os.environ['HONE_BUILD']}/hone"

import hone  # noqa: E402
from hone import memo, program  # noqa: E402
from hone.standalone import HoneKernel  # noqa: E402

backend = sys.modules["hone.backend"]


def chain(x, y):
    """So many passes for PyTorch that one fused kernel wins on any machine."""
    for _ in range(20):
        x = x * 0.5 + y
    return x.sort(-1)[0], x


def test_winners_run_are_recalled_and_give_way_where_they_must(tmp_path, monkeypatch):
    calls, call = [], HoneKernel.__call__
    monkeypatch.setattr(HoneKernel, "__call__", lambda self, *inputs: calls.append(self) or call(self, *inputs))
    monkeypatch.setattr(backend, "MOST_SHAPES", 1)
    options = {"evals": 3, "tunings": tmp_path / "tunings"}
    x, y = torch.randn(256, 512).T, torch.randn(512 * 256 + 1)[1:].view(512, 256)
    commands, run = [], program.call
    monkeypatch.setattr(program, "call", lambda *words, **more: commands.append(words[0]) or run(*words, **more))
    # A search, then the tunings file alone, as other options find nothing in the cache, and then the cache.
    for recalled, cached in ((False, False), (True, False), (True, True)):
        torch._dynamo.reset()
        backend.FINDINGS.clear()
        calls.clear()
        commands.clear()
        options["seed"] = int(recalled)
        compiled = torch.compile(chain, backend="hone", options=options)
        torch.testing.assert_close(compiled(x, y), chain(x, y), check_stride=True)
        assert ("optimize" not in commands) == cached
        (finding,) = backend.FINDINGS.values()
        assert finding.result["recalled"] == recalled and finding.result["best"]["name"] != "eager.py"
        assert len(calls) == bool(finding.kernel) == (finding.result["pairing"]["result"] == "faster")
    calls.clear()
    for rows in (3, 5, 7):
        torch.testing.assert_close(compiled(x[:rows], y[:rows]), chain(x[:rows], y[:rows]))
    x.requires_grad_()
    torch.testing.assert_close(*(torch.autograd.grad(side(x, y)[1].sum(), x) for side in (compiled, chain)))
    assert not calls
    spelled, (key,) = backend.spell_options(options), backend.FINDINGS
    assert memo.Memo(spelled).get(key)
    (tmp_path / "tunings").unlink()
    assert not memo.Memo(spelled).get(key)


def test_an_unknown_option_is_named():
    with pytest.raises(ValueError, match="no option `budgt`"):
        hone.backend(None, [], {"budgt": "1s"})
