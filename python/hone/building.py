"""Runs `hone build` on each part of a graph, and shares a budget among the parts."""

import hashlib
import logging
import os
import subprocess
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from hone import caps, exported, output, program, remembered
from hone.options import Options
from hone.output import Output
from hone.standalone import hone_cache_folder
from hone.standalone_part import HoneProgram
from hone.trace import first_line

LOG = logging.getLogger("hone")
# A part below LEAST_SHARE of the time is not searched. A search needs about LEAST_SECONDS to try anything.
LEAST_SHARE, LEAST_SECONDS = 0.02, 4.0
MOST_AT_ONCE = 4
TASK = "task.yaml"


@dataclass(frozen=True)
class Order:
    """A request to build one part. It holds only text, so it can outlive the compiling of its graph."""

    title: str
    task: str
    device: str

    @property
    def digest(self) -> str:
        return hashlib.sha256(f"{self.task}{self.device}".encode()).hexdigest()[:12]


@dataclass
class Built:
    program: HoneProgram | None = None
    failure: str = ""
    answer: dict[str, Any] = field(default_factory=dict)  # the JSON of `hone build`
    digest: str = ""  # of its code and its device

    @property
    def is_generated(self) -> bool:
        return all(piece["generated"] for piece in self.answer.get("pieces", []))


# The parts built so far, shared by all graphs of the process.
BUILT: dict[tuple[Order, Options], Built] = {}


@contextmanager
def temporary_folder() -> Iterator[Path]:
    """A temporary folder in hone's cache if that is writable, since the system's may be mounted noexec."""
    parent = hone_cache_folder()
    with suppress(OSError):
        parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix="build-", dir=parent if os.access(parent, os.W_OK) else None) as folder:
        # Nothing else cleans the cache. If this process is killed, the shell's input ends and it removes the folder,
        # once the dying hone can no longer write there.
        script = 'read -r _; sleep 1; rm -rf -- "$0"'
        with subprocess.Popen(
            ["/bin/sh", "-c", script, folder], stdin=subprocess.PIPE, start_new_session=True
        ) as shell:
            try:
                yield Path(folder)
            finally:
                shell.kill()


def ask(order: Order, folder: Path, words: list[str], quiet: bool = True) -> dict[str, Any]:
    if not (task := folder / TASK).exists():
        task.write_text(order.task)
    own = [f"--out={folder}", f"--name=part_{order.digest}", f"--device={order.device}"]
    return caps.within(words, lambda left: program.call("build", task, *own, *left, quiet=quiet))


def build(order: Order, words: list[str], kept: Path | None, quiet: bool = True) -> Built:
    """Builds one part. With `kept`, its files stay under that folder, and only generated code is loaded."""
    if kept:
        kept = kept / f"{order.title.partition(' ')[0]}-{order.digest}"
        output.write(Output(kept / TASK, order.task, mark=""))
    try:
        with temporary_folder() as temporary:
            answer = ask(order, kept or temporary, words, quiet)
            code = Path(answer.get("library") or answer["source"]).read_bytes()
            digest = hashlib.sha256(code + repr(answer["device"]).encode()).hexdigest()
            built = Built(loaded := HoneProgram(exported.describe_program(answer)), "", answer, digest)
            # Load a copy. The loader caches libraries by path, and a kept one may have been replaced since it was
            # loaded.
            (temporary / "loaded.so").write_bytes(code)
            if built.is_generated or not kept:
                loaded.build(str(temporary / "loaded.so") if "library" in answer else None)
            return built
    except (program.HoneError, OSError, RuntimeError) as fault:
        why = str(fault) if isinstance(fault, program.HoneError) else first_line(fault)
        LOG.warning("%s is left to PyTorch, since it could not be built: %s", order.title, why)
        return Built(failure=f"it could not be built: {why}")


def tune(
    built: dict[Order, Built], calls: dict[Order, int], options: Options, deadline: float, kept: Path | None
) -> None:
    """Searches the parts, slowest first. Each gets its share of the remaining budget."""
    seconds = {order: one.answer["seconds"] * calls[order] for order, one in built.items() if one.program}
    total = sum(seconds.values())
    waiting = sorted((one for one in seconds if seconds[one] >= LEAST_SHARE * total), key=seconds.__getitem__)
    is_first = True
    while waiting and (is_first or not options.budget or deadline - time.monotonic() >= LEAST_SECONDS):
        left, order, is_first = sum(map(seconds.__getitem__, waiting)), waiting.pop(), False
        share = (deadline - time.monotonic()) * seconds[order] / left if left else 0
        budget = [f"--budget={max(share, min(options.budget, LEAST_SECONDS)):.3f}s"] if options.budget else []
        LOG.info("searching %s", order.title)
        tuned = build(order, [*options.words, *budget], kept, quiet="--quiet" in options.words)
        built[order] = tuned if tuned.program else built[order]


def pieces_of(built: dict[Order, Built]) -> list[dict[str, Any]]:
    return [piece for one in built.values() for piece in one.answer.get("pieces", [])]


def tune_once(built: dict[Order, Built], calls: dict[Order, int], options: Options, deadline: float) -> None:
    """Like `tune`, but skips a search that was made before, if the tunings file still has its winners."""
    machine = [one.answer.get("device") for one in built.values()], os.environ.get("XDG_DATA_HOME")
    key, before = ("search", [order.digest for order in built], options, machine), pieces_of(built)
    winners = remembered.get(key)
    if isinstance(winners, int) and winners <= sum(piece["tuned"] for piece in before):
        return
    tune(built, calls, options, deadline, None)
    pairs = zip(before, pieces_of(built), strict=True)
    remembered.keep(key, sum(old["tuned"] or old["params"] != new["params"] for old, new in pairs))


def build_all(calls: dict[Order, int], options: Options, kept: Path | None = None) -> dict[Order, Built]:
    """`calls` says how often a graph calls each part. With `kept`, the tasks and their searches stay in that folder."""
    deadline = time.monotonic() + options.budget
    if kept and options.searches and len(calls) == 1:
        budget = [f"--budget={options.budget}s"] * bool(options.budget)
        return {order: build(order, [*options.words, *budget], kept, "--quiet" in options.words) for order in calls}
    new = [order for order in calls if kept or (order, options) not in BUILT]
    with ThreadPoolExecutor(min(len(os.sched_getaffinity(0)), MOST_AT_ONCE)) as pool:
        # Build a single part in this thread, which receives Ctrl-C.
        each = pool.map if len(new) > 1 else map
        built = dict(zip(new, each(lambda order: build(order, options.words_without_search, kept), new), strict=True))
    if options.searches and kept:
        tune(built, calls, options, deadline, kept)
    elif options.searches and new:
        tune_once(built, calls, options, deadline)
    BUILT.update({(order, options): one for order, one in built.items()})
    return {order: BUILT[order, options] for order in calls}
