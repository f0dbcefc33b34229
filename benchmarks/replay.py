"""Replays strategies on recorded spaces, and prints the optimum over the best found, as a mean over seeds."""

import argparse
import os
import statistics
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from command import hone_json

BUDGETS = (50, 100, 200)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("spaces", nargs="+", type=Path)
    parser.add_argument("--seeds", default="100")
    parser.add_argument("--jobs", default="1", help="proposals that are made before the first has its time")
    parser.add_argument("--strategies", nargs="+", default=["bayesian", "annealing", "random"])
    options = parser.parse_args()
    print(f"| strategy | space | {' | '.join(map(str, BUDGETS))} | ms a proposal |")
    print("|---" * (len(BUDGETS) + 3) + "|")
    for strategy in options.strategies:

        def replay(space: Path, strategy: str = strategy) -> Any:
            settings = ("--seeds", options.seeds, "--jobs", options.jobs, "--evals", str(max(BUDGETS)))
            return hone_json("replay", space, "--strategy", strategy, *settings)

        with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
            results = list(pool.map(replay, options.spaces))
        rows = {
            space.stem: [result["fractions"][:budget][-1] for budget in BUDGETS] + [result["proposal_us"] / 1000]
            for space, result in zip(options.spaces, results, strict=True)
        }
        rows["mean"] = [statistics.mean(column) for column in zip(*rows.values(), strict=True)]
        for name, row in rows.items():
            print(f"| {strategy} | {name} | {' | '.join(f'{value:.3f}' for value in row)} |", flush=True)


if __name__ == "__main__":
    main()
