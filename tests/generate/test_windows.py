"""Random convolutions and poolings, through every generator that takes them, against eager PyTorch.

A seed decides a layer, its inputs and its kernels' schedules. For a range of seeds, with HONE_BUILD set:

    python tests/generate/test_windows.py FIRST END [cpu|opencl|cuda] [f32|winograd]
"""

import contextlib
import os
import sys
from collections import Counter

import pytest
import torch
from random_windows import random_layer
from runner import PLACES, Failed, Runner, spell_sizes
from test_random_graphs import CHEAP

SEEDS = int(os.environ.get("HONE_TEST_SEEDS", "0"))
# One seed in this many is compiled as hone would compile it.
OPTIMIZED = 25
LAYERS_IN_A_BUILD = 24
# Of the largest result. Sums of small whole numbers are exact, so only a division or a 16-bit value rounds.
TOLERANCES = {torch.float64: 1e-14, torch.float32: 1e-6, torch.float16: 2e-3, torch.bfloat16: 2e-2}

torch.set_num_threads(1)


def kernels_of(runner, seed, layer):
    """Each generator's guess for a third of the seeds, and otherwise a random point of its space."""
    runner.flags = CHEAP if runner.device == "cpu" and seed % OPTIMIZED else ""
    return list(runner.load(layer.task()).kernels(seed if seed % 3 else 0))


def faults_of(runner, seed, layer, counts):
    kernels = kernels_of(runner, seed, layer)
    counts.update(kernel.generator for kernel in kernels)
    if len(kernels) < 2:
        yield "only the plain generator takes it"
    torch.manual_seed(seed)
    for run, sizes in enumerate(layer.runs):
        inputs = layer.draw(sizes)
        wanted = layer.evaluate(inputs)
        for kernel in kernels:
            where = f"{kernel.generator} [{kernel.schedule}] at {spell_sizes(sizes)}"
            got = kernel.run(inputs, sizes, PLACES[(seed + run) % len(PLACES)])["y"].double()
            tolerance = 1e-4 if kernel.generator == "winograd" else TOLERANCES[layer.dtype]
            wrong = ~((got - wanted).abs() <= tolerance * wanted.abs().max())
            if wrong.any():
                at = tuple(wrong.nonzero()[0].tolist())
                yield f"{where}: {int(wrong.sum())} are wrong; y{list(at)} is {got[at]}, not {wanted[at]}"


def failures(runner, seeds, precision, counts):
    for first in range(0, len(seeds), LAYERS_IN_A_BUILD):
        layers = {seed: random_layer(seed, precision) for seed in seeds[first : first + LAYERS_IN_A_BUILD]}
        # What fails here fails again alone, and is reported then.
        with contextlib.suppress(Failed):
            for seed, layer in layers.items():
                for kernel in kernels_of(runner, seed, layer) if runner.device == "cpu" and seed % OPTIMIZED else ():
                    kernel.join()
        with contextlib.suppress(Failed):
            runner.build()
        for seed, layer in layers.items():
            try:
                fault = next(faults_of(runner, seed, layer, counts), None)
            except Failed as failure:
                fault = str(failure)[:1500]
            if fault:
                yield f"seed {seed}: {fault}\n{layer.task()}"


def check(device, seeds, precision="f32"):
    counts = Counter()
    with Runner(device) as runner:
        if found := list(failures(runner, seeds, precision, counts)):
            pytest.fail("\n".join(found), pytrace=False)
    return counts


def test_random_layers_agree_with_pytorch():
    counts = check("cpu", range(1, 100 * SEEDS or 46))
    assert counts["convolution"] > 15 and counts["depthwise"] > 10


def test_winograd_agrees_with_pytorch():
    assert check("cpu", range(1, 20 * SEEDS or 13), "winograd")["winograd"] > 3


@pytest.mark.parametrize(("device", "count"), [("cuda", 10), ("opencl", 3)])
def test_random_layers_on_gpus(device, count):
    assert check(device, range(1, 1 + count * max(3 * SEEDS, 1)))["plain"] >= count


def main(first, end, device="cpu", precision="f32"):
    counts = Counter()
    with Runner(device) as runner:
        failed = sum(
            not print(one, flush=True) for one in failures(runner, range(int(first), int(end)), precision, counts)
        )
    print(f"{failed} failed, {dict(counts)}")
    return int(failed > 0)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
