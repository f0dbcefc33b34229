"""Runs the built hone for the benchmarks."""

import json
import os
import subprocess
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
HONE = os.environ.get("HONE", str(ROOT / "build" / "hone"))


def hone_json(*arguments: str | Path) -> Any:
    done = subprocess.run([HONE, *arguments, "--json"], capture_output=True, text=True)
    if done.returncode:
        raise SystemExit(f"hone exited with {done.returncode}: {done.stderr}{done.stdout[:2000]}")
    return json.loads(done.stdout)


def hone(*arguments: str | Path) -> Any:
    """The JSON of the command's first workload."""
    return hone_json(*arguments, "--quiet")["workloads"][0]
