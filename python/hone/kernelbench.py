"""KernelBench-Verified: its files, and its own check of a solution."""

import hashlib
import os
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import torch

from hone import model
from hone.program import HoneError
from hone.trace import first_line

URL = "https://github.com/facebookresearch/kernel_bench_verified"
COMMIT = "3fdf6fec7372a4d0cb682635f00e7bdcbc55d50e"
# Of that commit's task files, as `digest` gives it.
DIGEST = "18e3421d6284ea64ee0f97cbdceee815d42c3090487633bf5d6defb8042ac37a"
# The suite leaves these out, since they always give zero.
EXCLUDED = {("level2", "23"), ("level2", "80"), ("level2", "83")}
SEED, TOLERANCE, SCALES = 42, 1e-3, (1.0, 3.0, 0.01, -1.0)


def files(folder: Path) -> list[Path]:
    found = folder.glob("KernelBench/level[123]/*.py")
    return sorted(found, key=lambda path: (path.parent.name, path.name.partition("_")[0].zfill(9), path.name))


def digest(folder: Path) -> str:
    texts = (
        f"{path.relative_to(folder)}\0".encode() + path.read_bytes().replace(b"\r\n", b"\n") for path in files(folder)
    )
    return hashlib.sha256(b"\0".join(texts)).hexdigest()


def fetch(url: str, commit: str) -> Path:
    """Into the user's cache, once."""
    folder = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "hone" / f"kernelbench-{commit}"
    if folder.exists():
        return folder
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder.parent) as work:
        for words in (
            ["init", "copy"],
            ["-C", "copy", "fetch", "--depth=1", "--", url, commit],
            ["-C", "copy", "checkout", commit],
        ):
            done = subprocess.run(
                ["git", *words], cwd=work, capture_output=True, text=True, env=os.environ | {"GIT_TERMINAL_PROMPT": "0"}
            )
            if done.returncode:
                raise HoneError(
                    f"cannot get commit {commit[:12]} of the suite; give a copy with --from\n{done.stderr.strip()}", 3
                )
        os.rename(f"{work}/copy", folder)
    return folder


def locate(given: str | None) -> Path:
    folder = Path(given) if given else fetch(os.environ.get("HONE_KERNELBENCH_URL", URL), COMMIT)
    if not files(folder):
        raise HoneError(f"{folder} is no copy of KernelBench-Verified: it has no KernelBench/level1/*.py")
    if digest(folder) != DIGEST:
        raise HoneError(f"the tasks in {folder} are not those of commit {COMMIT}; check that out, with no changes")
    return folder


def tasks(folder: Path) -> Iterator[tuple[str, str, dict[str, Any]]]:
    for path in files(folder):
        excluded = (path.parent.name, path.name.partition("_")[0]) in EXCLUDED
        yield f"{path.parent.name}-{path.stem}", path.read_text(), {"excluded": excluded}


def check(reference: Path, solution: Path, device: str) -> str:
    """Returns `passed`, or why not. Unlike the suite's harness, it leaves indices as integers."""
    torch.backends.cuda.matmul.allow_tf32 = torch.backends.cudnn.allow_tf32 = True
    try:
        task, new = model.load(reference.read_text(), "reference"), model.load(solution.read_text(), "solution")
        sides = []
        for kind in (task.Model, new.ModelNew):
            torch.manual_seed(SEED)
            sides.append(kind(*task.get_init_inputs()).to(device))
        for scale in SCALES:
            torch.manual_seed(SEED)
            drawn = [one.to(device) if isinstance(one, torch.Tensor) else one for one in task.get_inputs()]
            results = []
            for side in sides:
                torch.manual_seed(SEED)
                with torch.no_grad():
                    results.append(
                        side(
                            *[
                                one * scale if isinstance(one, torch.Tensor) and one.is_floating_point() else one
                                for one in drawn
                            ]
                        )
                    )
            for wanted, got in zip(*(one if isinstance(one, tuple | list) else [one] for one in results), strict=True):
                # The model itself may give NaN for a scale outside its domain, and then nothing can be asked.
                if wanted.shape != got.shape or not (
                    wanted.isnan().any() or torch.allclose(wanted, got, TOLERANCE, TOLERANCE)
                ):
                    return f"failed on its inputs times {scale:g}"
    except Exception as fault:
        return f"failed: {first_line(fault)}"
    return "passed"
