"""Races pretrained models in eager PyTorch, frozen Inductor, onnxruntime, OpenVINO and hone, on the CPU.

    pip install transformers timm onnxruntime onnx onnxscript
    pip install --no-deps openvino    # which leaves out its telemetry package

Each side has a process of its own, and they take turns in rotating order. The first result is timed from the loaded
model, once with empty caches and once in a later process. For the readers of ONNX, the first includes the export.
`tracing` is torch.compile with a back end that does nothing. Memory is the growth of the process since PyTorch was
imported, weights included: at its peak up to the first result in the later process, and at its peak during the race.
The last figure is the most that one call takes from PyTorch's allocator, which also gives hone its workspace.
"""

import argparse
import importlib
import itertools
import logging
import multiprocessing
import os
import re
import shutil
import statistics
import sys
import tempfile
import time
import warnings
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

import numpy

CACHES = ("XDG_CACHE_HOME", "XDG_DATA_HOME", "TORCHINDUCTOR_CACHE_DIR", "TMPDIR")
# A turn has at least one call. Before it, the last side's threads get time to stop spinning.
TURN_SECONDS, PAUSE_SECONDS = 0.25, 0.15


def memory_mib(key: str) -> float:
    found = re.search(rf"{key}:\s*(\d+)", Path("/proc/self/status").read_text())
    assert found
    return int(found[1]) / 1024


def forget_peak() -> None:
    Path("/proc/self/clear_refs").write_text("5")


def allocated_mib(call: Callable[[], object]) -> float:
    """The most that PyTorch's allocator held for one call. A new thread has no earlier workspace of hone's."""
    torch = importlib.import_module("torch")

    def measure() -> float:
        with torch.no_grad(), torch.profiler.profile(profile_memory=True) as profile:
            call()
        events = [event for event in profile.profiler.kineto_results.events() if event.name() == "[memory]"]
        changes = [event.nbytes() for event in sorted(events, key=lambda event: event.start_ns())]
        return float(max(itertools.accumulate(changes), default=0)) / 2**20

    # The profiler announces itself on stderr.
    errors = os.dup(2)
    with ThreadPoolExecutor(1) as pool, open(os.devnull, "w") as nowhere:
        os.dup2(nowhere.fileno(), 2)
        try:
            return pool.submit(measure).result()
        finally:
            os.dup2(errors, 2)


def serve(pipe: Connection, side: Any, row: Any, setting: Any) -> None:
    """Sends the first result's time, memory and error. Then it times turns, until it is told that the race is over."""
    forget_peak()
    base, loaded = memory_mib("VmRSS"), None if side.reads_onnx else row.load(row)
    start = time.perf_counter()
    call = side.open(loaded, setting)
    result = call()
    seconds, peak, wanted = time.perf_counter() - start, memory_mib("VmHWM") - base, setting.folder / "wanted.npy"
    result = result if side.reads_onnx else result.float().numpy()
    if not wanted.exists():
        numpy.save(wanted, result)
    error = float(abs(result - numpy.load(wanted)).max() / abs(numpy.load(wanted)).max())
    del result
    call()
    forget_peak()
    pipe.send((seconds, peak, error))
    while pipe.recv():
        times: list[float] = []
        while sum(times) < TURN_SECONDS:
            start = time.perf_counter()
            call()
            times.append(time.perf_counter() - start)
        pipe.send((statistics.median(times), memory_mib("VmHWM") - base))
    pipe.send(None if side.reads_onnx else allocated_mib(call))
    if pipe.recv():
        pipe.send(importlib.import_module("hone").explain())


class Process:
    """A fork, so that PyTorch is imported only once. This process has run no model, and so has no threads to lose."""

    def __init__(self, target: Callable[..., None], *arguments: Any) -> None:
        self.pipe, theirs = multiprocessing.Pipe()
        self.process = multiprocessing.get_context("fork").Process(target=target, args=(theirs, *arguments))
        self.process.start()
        theirs.close()

    def ask(self, word: bool = True) -> Any:
        self.pipe.send(word)
        return self.pipe.recv()

    def close(self) -> None:
        self.process.terminate()
        self.process.join()


@dataclass
class Result:
    cold: float
    warm: float
    first_peak: float
    error: float
    times: list[float] = field(default_factory=list)
    peak: float | None = None
    allocated: float | None = None


def empty_caches() -> None:
    for name in CACHES:
        shutil.rmtree(os.environ[name], ignore_errors=True)
        os.makedirs(os.environ[name], exist_ok=True)


def time_export(pipe: Connection, row: Any, setting: Any) -> None:
    loaded, start = row.load(row), time.perf_counter()
    importlib.import_module("model_sides").export_onnx(loaded, setting)
    pipe.send(time.perf_counter() - start)


def race(row: Any, sides: dict[str, Any], setting: Any, rounds: int, explains: bool) -> dict[str, Result]:
    results, started, racing, exporting = {}, [], {}, 0.0
    try:
        if any(side.reads_onnx for side in sides.values()):
            started.append(Process(time_export, row, setting))
            exporting = started[-1].pipe.recv()
        for name, side in sides.items():
            empty_caches()
            firsts = []
            for is_last in [False] * side.has_caches + [True]:
                started.append(process := Process(serve, side, row, setting))
                firsts.append(process.pipe.recv())
                print(f"{name}: first result in {firsts[-1][0]:.1f} s", file=sys.stderr)
                if is_last and side.races:
                    racing[name] = process
                else:
                    process.close()
            results[name] = Result(firsts[0][0] + exporting * side.reads_onnx, *firsts[-1])
        names = list(racing)
        for turn in range(rounds):
            for name in names[turn % len(names) :] + names[: turn % len(names)]:
                time.sleep(PAUSE_SECONDS)
                seconds, results[name].peak = racing[name].ask()
                results[name].times.append(seconds)
        for name, process in racing.items():
            results[name].allocated = process.ask(False)
            if explains and name.startswith("hone"):
                print(f"{name}:\n{process.ask()}", file=sys.stderr)
    finally:
        for process in started:
            process.close()
    return results


def print_table(title: str, results: dict[str, Result]) -> None:
    print(f"\n{title}\n")
    columns = "ms", "speedup", "first result, s", "later, s", "MiB to start", "MiB to run", "MiB for a call", "error"
    print(f"| | {' | '.join(columns)} |\n|---{'|---' * len(columns)}|")
    for name, one in results.items():
        speed = ["", ""]
        if one.times:
            low, middle, high = statistics.quantiles(numpy.divide(results["eager"].times, one.times), n=4)
            speed = [f"{1e3 * statistics.median(one.times):.1f}", f"{middle:.2f} ({low:.2f} to {high:.2f})"]
        memory = ["" if mib is None else f"{mib:.0f}" for mib in (one.first_peak, one.peak, one.allocated)]
        cells = name, *speed, f"{one.cold:.1f}", f"{one.warm:.1f}", *memory, f"{one.error:.0e}"
        print(f"| {' | '.join(cells)} |", flush=True)


def compare(options: argparse.Namespace, folder: Path) -> None:
    """PyTorch reads the environment as it is imported, so that comes only now."""
    table, model_sides, torch = map(importlib.import_module, ("model_table", "model_sides", "torch"))
    for name in ("torch._dynamo", "transformers.modeling_utils"):
        importlib.import_module(name)
    torch.set_grad_enabled(False)
    warnings.simplefilter("ignore")
    logging.getLogger("torch").setLevel(logging.ERROR)
    for given, known in ((options.models, table.MODELS), (options.sides, model_sides.SIDES)):
        if unknown := set(given) - set(known):
            sys.exit(f"there is no `{unknown.pop()}`; choose from {', '.join(known)}")
    print("A speedup is over eager: the median of the rounds, with their quartiles. Errors are of the largest output.")
    for name in options.models or table.MODELS:
        row = table.MODELS[name]
        row = replace(row, batch=options.batch or row.batch, length=options.length or row.length)
        row.dtype = torch.bfloat16 if options.bf16 else torch.float32
        chosen = {one: model_sides.SIDES[one] for one in ["eager", *(options.sides or model_sides.SIDES)]}
        has_onnx = not row.new_tokens and not options.bf16
        sides = {
            one: side
            for one, side in chosen.items()
            if (has_onnx or not side.reads_onnx) and (row.of_images or not side.needs_images)
        }
        with tempfile.TemporaryDirectory(dir=folder) as own:
            setting = model_sides.Setting(options.threads, Path(own), options.budget)
            print_table(f"{row}, {options.threads} threads", race(row, sides, setting, options.rounds, options.explain))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("models", nargs="*", help="from model_table.py; by default all")
    parser.add_argument("--sides", nargs="+", default=[], help="from model_sides.py, beside eager; by default all")
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--batch", type=int)
    parser.add_argument("--length", type=int, help="in tokens, or the side of an image")
    parser.add_argument("--bf16", action="store_true", help="cast the models; only PyTorch's back ends then take part")
    parser.add_argument("--budget", help="for hone; by default it does not search")
    parser.add_argument("--rounds", type=int, default=9, choices=range(2, 1000), metavar="N")
    parser.add_argument("--explain", action="store_true", help="also print hone.explain()")
    options = parser.parse_args()
    os.environ.setdefault("HF_HOME", f"{os.environ.get('XDG_CACHE_HOME') or Path.home() / '.cache'}/huggingface")
    os.environ.pop("HONE_BUDGET", None)
    with tempfile.TemporaryDirectory() as folder:
        os.environ.update({name: f"{folder}/{name.lower()}" for name in CACHES}, OMP_NUM_THREADS=str(options.threads))
        tempfile.tempdir = None
        empty_caches()
        compare(options, Path(folder))


if __name__ == "__main__":
    main()
