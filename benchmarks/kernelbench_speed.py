"""Times tasks of KernelBench-Verified on the CPU, SHRUNKEN until eager PyTorch takes about 20 ms.

The sides are the model, the model under torch.compile, and a ModelNew that may not fall back to PyTorch, so that its
losses show. They take turns in one process. Weights are not frozen on any side.
"""

import argparse
import copy
import math
import random
import statistics
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import torch
from hone import model, program, shrink
from hone.composing import Instance, Rivals
from hone.trace import Uncovered
from kernelbench_coverage import list_tasks, quieten, source_of, write_model_new

AIM, ROUNDS, MOST_SECONDS = 0.02, 9, 2
LIMITS = [size for power in range(2, 31) for size in (2**power, 3 * 2 ** (power - 1))]


def seconds_of(side: Callable[..., Any], arguments: list[Any]) -> float:
    start = time.perf_counter()
    side(*arguments)
    return time.perf_counter() - start


def shrunken_source(path: Path) -> str:
    """The one whose time is nearest to the aim, by ratio."""
    timed: dict[str, float] = {}
    for source in dict.fromkeys(shrink.shrink(source_of(path), limit) for limit in LIMITS):
        with suppress(program.HoneError, RuntimeError, ValueError, IndexError, AssertionError):
            made = model.build(source, path.name, "cpu", is_fake=False)
            first = seconds_of(*made)
            timed[source] = first if first > 10 * AIM else min(seconds_of(*made) for _ in range(2))
            if timed[source] > 0.8 * AIM:
                break
    return min(timed, key=lambda source: abs(math.log(timed[source] / AIM)))


def race(path: Path, folder: Path, with_inductor: bool, budget: float) -> list[float]:
    """The median times of hone, eager and Inductor."""
    if not (kept := folder / f"{path.parent.name}-{path.name}").exists():
        kept.write_text(shrunken_source(path))
    imported = model.read(kept, "cpu")
    rivals = Rivals(imported, Instance.of(imported, "cpu"), write_model_new(imported, budget)[0])
    if difference := rivals.difference(tf32=False):
        raise Uncovered(difference)
    torch._dynamo.reset()
    sides = [rivals.new, rivals.old, *[torch.compile(copy.deepcopy(rivals.old)) for _ in range(with_inductor)]]
    times: list[list[float]] = [[] for _ in sides]
    for turn in range(ROUNDS + 2):
        if turn > 4 and sum(times[1]) > MOST_SECONDS:
            break
        for at in ((turn + step) % len(sides) for step in range(len(sides))):
            times[at].append(seconds_of(sides[at], rivals.arguments))
    return [statistics.median(one[2:]) for one in times]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("copy", nargs="?", help="of the suite; by default it is fetched")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--count", type=int, default=60)
    parser.add_argument("--tasks", nargs="+", help="globs, in place of a sample")
    parser.add_argument("--budget", type=float, default=0, help="seconds of search for each; by default none")
    parser.add_argument("--no-inductor", action="store_true")
    parser.add_argument("--out", type=Path, default=Path("hone-runs/shrunken"), help="keeps the tasks for later runs")
    options = parser.parse_args()
    options.out.mkdir(parents=True, exist_ok=True)
    quieten()
    paths = list_tasks(options.copy)
    sample = random.Random(options.seed).sample(paths, options.count)
    gains = []
    for path in (one for one in paths if (any(map(one.match, options.tasks)) if options.tasks else one in sample)):
        name = f"{path.parent.name}/{path.stem}"[:64]
        try:
            with torch.no_grad():
                own, *others = race(path, options.out, not options.no_inductor, options.budget)
        except (program.HoneError, Uncovered) as fault:
            print(f"{name:64} does not run: {fault}", flush=True)
            continue
        gains.append([one / own for one in others])
        print(f"{name:64} eager {others[0] * 1e3:6.1f} ms", *(f"{one:6.2f}x" for one in gains[-1]), flush=True)
    for peer, ratios in zip(("eager", "Inductor"), zip(*gains, strict=True), strict=False):
        print(
            f"SHRUNKEN, over {peer}: {statistics.geometric_mean(ratios):.2f}x as a geometric mean, median",
            f"{statistics.median(ratios):.2f}x, least {min(ratios):.2f}x;",
            f"faster in {sum(one > 1 for one in ratios)} of {len(ratios)}",
        )


if __name__ == "__main__":
    main()
