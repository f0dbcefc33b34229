"""Random attention through the fused kernel, against eager PyTorch.

A seed decides the spelling, the sizes and the schedule. For a range of seeds, with HONE_BUILD set:

    python tests/generate/test_attention.py FIRST END [cpu|opencl|cuda]
"""

import os
import sys

import pytest
import torch
from random_attention import random_case
from runner import PLACES, QUICK, Failed, Runner, spell_sizes

SEEDS = int(os.environ.get("HONE_TEST_SEEDS", "0"))
# Of the largest result.
TOLERANCES = {torch.float64: 1e-12, torch.float32: 2e-5, torch.float16: 4e-3, torch.bfloat16: 3e-2}

torch.set_num_threads(1)


def fault_of(runner, seed, case):
    runner.flags = QUICK if runner.device == "cpu" and seed % 10 else ""
    kernel = runner.load(case.task()).generate("attention", seed if seed % 3 else 0)
    if not kernel:
        return "it is not found"
    torch.manual_seed(seed)
    for run, sizes in enumerate(case.runs):
        inputs, dynamic = case.draw(sizes), {name: sizes[name] for name in case.ranges}
        wanted = case.evaluate(inputs, sizes)
        got = kernel.run(inputs, dynamic, PLACES[(seed + run) % len(PLACES)])["y"].double()
        close = (got - wanted).abs() <= TOLERANCES[case.dtype] * wanted.nan_to_num().abs().max()
        if (wrong := ~(close | (got.isnan() & wanted.isnan()))).any():
            at = tuple(wrong.nonzero()[0].tolist())
            where = f"[{kernel.schedule}] at {spell_sizes(sizes)}"
            return f"{where}: {int(wrong.sum())} are wrong; y{list(at)} is {got[at]}, not {wanted[at]}"
    return None


def failures(runner, seeds):
    for seed in seeds:
        case = random_case(seed, runner.device != "cpu")
        try:
            fault = fault_of(runner, seed, case)
        except Failed as failure:
            fault = str(failure)[:1500]
        if fault:
            yield f"seed {seed}: {fault}\n{case.task()}"


@pytest.mark.parametrize(("device", "count"), [("cpu", 24), ("cuda", 12), ("opencl", 3)])
def test_random_attention_agrees_with_pytorch(device, count):
    with Runner(device) as runner:
        if found := list(failures(runner, range(1, 1 + count * max(4 * SEEDS, 1)))):
            pytest.fail("\n".join(found), pytrace=False)


def main(first, end, device="cpu"):
    with Runner(device) as runner:
        failed = sum(not print(one, flush=True) for one in failures(runner, range(int(first), int(end))))
    print(f"{failed} failed")
    return int(failed > 0)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
