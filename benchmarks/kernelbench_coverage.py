"""Counts the tasks of KernelBench-Verified's Levels 1 and 2 that run wholly on hone's kernels, shrunken, on the CPU.

Each is searched briefly without PyTorch as a baseline, so that nothing is timed against it. Its winner is certified
against float64, exported into a ModelNew, and set against the model by the suite's own check.
"""

import argparse
import logging
import tempfile
import warnings
from collections import Counter
from pathlib import Path

from hone import kernelbench, model, optimize, program
from hone.trace import Uncovered


def examine(path: Path, folder: Path) -> str:
    if obstacles := model.read(path, "cpu").obstacles:
        return f"imports, without {', '.join(obstacles)}"
    imported = model.read(path, "cpu", shrunken=True)
    task = folder / "task.yaml"
    task.write_text(imported.task(path.stem, "", tf32=False).text().partition("kernel:")[0])
    options = ("--evals", "2", "--device", "cpu", "--no-tunings", "--out", folder / "run")
    (result,) = program.call("optimize", task, *options)["workloads"]
    if result["first_failure"]:
        return f"FAILS: {result['first_failure']}"
    (folder / "model.py").write_text(imported.source)
    (folder / "model_new.py").write_text(optimize.wrap(imported, task, result["winner"]["file"], ["--device=cpu"]))
    return f"certified, and the suite's check {kernelbench.check(folder / 'model.py', folder / 'model_new.py', 'cpu')}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("copy", nargs="?", help="of the suite; by default it is fetched")
    parser.add_argument("--tasks", default="level[12]/*.py", help="a glob")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    logging.getLogger("torch").setLevel(logging.CRITICAL)
    counts: Counter[str] = Counter()
    for path in (one for one in kernelbench.files(kernelbench.locate(options.copy)) if one.match(options.tasks)):
        with tempfile.TemporaryDirectory() as folder:
            try:
                verdict = examine(path, Path(folder))
            except (program.HoneError, Uncovered) as fault:
                verdict = f"FAILS: {fault}"
        counts[verdict.partition(",")[0] if verdict.startswith("imports") else verdict] += 1
        print(f"{path.parent.name}/{path.stem}: {verdict}", flush=True)
    print(*(f"{count:4} {verdict}" for verdict, count in counts.most_common()), sep="\n")


if __name__ == "__main__":
    main()
