"""Counts the tasks of KernelBench-Verified that run wholly on hone's kernels, shrunken, on the CPU.

Each is built with the generators' guesses and checked call by call against float64. Its ModelNew, which may not fall
back to PyTorch here, is then set against the model on the suite's hidden inputs. Nothing is timed.
"""

import argparse
import logging
import multiprocessing
import os
import tempfile
import warnings
from collections import Counter
from functools import partial
from pathlib import Path

import torch
from hone import building, kernelbench, model, model_new, program
from hone.options import Options
from hone.outline import Outline
from hone.trace import Uncovered

NO_FALLBACK = """

def _refuse(*_):
    raise RuntimeError("the work was left to PyTorch")


Model.forward = _refuse
HonePart.__call__ = lambda part, *given: _refuse() if (results := part.attempt(*given)) is None else results
"""


def quieten() -> None:
    warnings.simplefilter("ignore")
    logging.getLogger("torch").setLevel(logging.CRITICAL)


def list_tasks(copy: str | None) -> list[Path]:
    found = kernelbench.files(kernelbench.locate(copy))
    return [one for one in found if (one.parent.name, one.name.partition("_")[0]) not in kernelbench.EXCLUDED]


def source_of(path: Path) -> str:
    return model.text_of(path).replace("device='cuda'", "device='cpu'")


def write_model_new(imported: model.Imported, budget: float = 0) -> tuple[str, list[str]]:
    """With every part on hone's kernels, faster or not; and what PyTorch keeps, but for copies into inputs."""
    outline = Outline(imported.graph, "f32")
    built = building.build_all(outline.count_orders(), Options(("--source", "--no-tunings"), budget))
    if failures := [one.failure for one in built.values() if not one.program]:
        raise Uncovered(failures[0])
    programs = {name: one.export for name, order in outline.orders.items() if (one := built[order].program)}
    if not programs:
        raise Uncovered(f"it has no part: {', '.join(outline.kept)}")
    kept = [what for what in outline.kept if not what.startswith("copy_,")]
    return model_new.of_parts(imported, outline, programs) + NO_FALLBACK, kept


def read_small(path: Path) -> model.Imported:
    """A network with a fixed last pooling runs only at its own size."""
    try:
        return model.read(path, "cpu", shrunken=True)
    except Uncovered:
        return model.read(path, "cpu")


def examine(path: Path, is_full: bool) -> str:
    quieten()
    torch.set_num_threads(1)
    with tempfile.TemporaryDirectory() as temporary:
        reference, solution = Path(temporary, "model.py"), Path(temporary, "model_new.py")
        reference.write_text(source_of(path))
        try:
            imported = model.read(reference, "cpu") if is_full else read_small(reference)
            text, kept = write_model_new(imported)
        except (program.HoneError, Uncovered) as fault:
            return f"not covered: {fault}"
        reference.write_text(imported.source)
        solution.write_text(text)
        verdict = kernelbench.check(reference, solution, kernelbench.hidden_file(path), "cpu")
    return ": ".join([f"{'in part' if kept else 'wholly'} on hone, and the suite's check {verdict}", *kept])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("copy", nargs="?", help="of the suite; by default it is fetched")
    parser.add_argument("--tasks", nargs="+", default=["*"], help="globs, such as 'level2/*' or 'level1/90_*'")
    parser.add_argument("--jobs", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--full", action="store_true", help="do not shrink them")
    options = parser.parse_args()
    paths = [one for one in list_tasks(options.copy) if any(map(one.match, options.tasks))]
    counts: Counter[str] = Counter()
    with multiprocessing.get_context("spawn").Pool(options.jobs) as pool:
        for path, verdict in zip(paths, pool.imap(partial(examine, is_full=options.full), paths), strict=True):
            counts[verdict.partition(":")[0]] += 1
            print(f"{path.parent.name}/{path.stem}: {verdict}", flush=True)
    print(*(f"{count:4} {verdict}" for verdict, count in counts.most_common()), sep="\n")


if __name__ == "__main__":
    main()
