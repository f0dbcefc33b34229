"""Optimizes the parts of a graph, each as an ordinary task."""

import hashlib
import logging
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from hone import exported, program
from hone.cut import Part
from hone.memo import Memo
from hone.trace import value_of

LOG = logging.getLogger("hone")
# What calling a kernel from Python costs, in microseconds. The judge times it without that.
CALLING_US = 15


@dataclass
class Finding:
    name: str
    summary: str
    result: dict[str, Any] | None = None  # the program's, for its workload
    kernel: dict[str, Any] | None = None  # where it is to be used


def judging_options(options: list[str]) -> list[str]:
    """Those of a search's that an export takes too."""
    return [
        one
        for one in options
        if one.partition("=")[0] in ("--device", "--timeout", "--compile-timeout", "--no-confine", "--allow-unconfined")
    ]


def search(task: Path, run: Path, options: list[str], recall: bool, quiet: bool) -> dict[str, Any]:
    """With `recall`, a winner in the tunings file is only rebuilt and checked."""
    if recall:
        kept = judging_options(options) + [one for one in options if one.startswith("--tunings")]
        with suppress(program.HoneError):
            (result,) = program.call("optimize", task, "--out", f"{run}-recalled", "--cache-only", *kept)["workloads"]
            if result["winner"]:
                return dict(result)
    return dict(program.call("optimize", task, "--out", run, *options, quiet=quiet)["workloads"][0])


def weigh(name: str, task: Path, result: dict[str, Any], options: list[str]) -> Finding:
    best, baseline = result.get("best"), result["baseline"]
    if not baseline or not baseline["name"].endswith(".py"):
        return Finding(
            name, f"left to PyTorch, whose results its translation does not give: {result['first_failure']}", result
        )
    if not best:
        return Finding(name, "left to PyTorch, which no kernel beat", result)
    times = f"{best['time_us']:.0f} us against PyTorch's {baseline['time_us']:.0f} us"
    if result["pairing"]["result"] == "noisy":
        return Finding(name, f"left to PyTorch, as the times scatter too much to tell: {times}", result)
    if (
        result["pairing"]["result"] != "faster"
        or baseline["time_us"] - best["time_us"] < CALLING_US
        or best["file"].endswith(".py")
    ):
        return Finding(name, f"left to PyTorch: {times}", result)
    digest = hashlib.sha256(Path(best["file"]).read_bytes()).hexdigest()[:12]
    kernel = exported.export(task, best["file"], f"part_{digest}", judging_options(options))
    return Finding(name, f"{best['speedup']:.2f}x: {times}", result, kernel)


def optimize(
    parts: list[Part], folder: Path, options: list[str], tf32: bool, known: dict[str, Finding], recall: bool = False
) -> dict[Part, Finding]:
    """`known` keeps what was found, so that the same work is searched once; with `recall`, also across processes."""
    findings, searched = {}, False
    memo = Memo(options) if recall and parts else None
    for part in parts:
        task, eager = part.task(tf32), part.eager()
        own = [*options, f"--device={value_of(part.inputs[0]).device}"]
        key = hashlib.sha256(f"{task.text()}{eager}{own[-1]}".encode()).hexdigest()[:12]
        if key not in known and memo and (kept := memo.get(key)):
            known[key] = Finding(**kept)
            LOG.info("%s: as before, %s", known[key].name, known[key].summary)
        if key not in known:
            searched = True
            place = folder / f"{task.name}-{key}"
            place.mkdir(parents=True, exist_ok=True)
            (place / "task.yaml").write_text(task.text())
            (place / task.file).write_text(eager)
            name = f"{task.name} -> {', '.join(task.outputs.values())}"
            try:
                known[key] = weigh(
                    name, place / "task.yaml", search(place / "task.yaml", place / "run", own, recall, True), own
                )
                LOG.info("%s: %s", name, known[key].summary)
            except program.HoneError as fault:
                known[key] = Finding(name, f"left to PyTorch: {fault}")
                LOG.warning("%s: %s", name, known[key].summary)
        findings[part] = known[key]
    if memo and searched:
        memo.keep({key: asdict(finding) for key, finding in known.items() if finding.result})
    return findings
