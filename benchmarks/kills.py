"""Kills `hone optimize` at random moments, and looks for lost verdicts and for what it leaves behind.

Some of the kernel's configurations hang, crash or do not compile, so kills land in every phase.
"""

import argparse
import os
import random
import sqlite3
import subprocess
import tempfile
import time
from contextlib import closing, suppress
from pathlib import Path

from command import HONE, hone

KERNEL = """
void scale(const float *x, float *y, long n) {
#if VARIANT % 7 == 3
    for (;;)
        __asm__ volatile("");
#elif VARIANT % 7 == 4
    *(volatile int *)0 = 0;
#elif VARIANT % 7 == 5
#error this one does not compile
#endif
    for (long i = 0; i < n; i++)
        y[i] = 2 * x[i];
}
"""

TASK = """
sizes: {n: 65536}
inputs:
  x: f32[n]
outputs:
  y: f32[n]
kernel:
  file: scale.c
  entry: scale
  args: x, y, n
  params:
    VARIANT: range(4000)
"""


def verdicts(run: Path) -> list[tuple[int, str, str]]:
    if not (run / "run.db").exists():
        return []
    with closing(sqlite3.connect(run / "run.db", timeout=30)) as database:
        if not database.execute("SELECT 1 FROM sqlite_master WHERE name = 'verdicts'").fetchall():
            return []
        return database.execute("SELECT id, params, outcome FROM verdicts ORDER BY id").fetchall()


def survivors(scratch: Path) -> list[str]:
    """Every process that descends from hone has this TMPDIR, or one within it."""
    found = []
    for entry in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            if f"TMPDIR={scratch}".encode() in (entry / "environ").read_bytes():
                found.append(entry.name)
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=50)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    moments = random.Random(options.seed)
    lost = left = 0
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        task, run, scratch = folder / "task.yaml", folder / "run", folder / "scratch"
        scratch.mkdir()
        task.write_text(TASK)
        (folder / "scale.c").write_text(KERNEL)
        arguments = ["optimize", str(task), "--out", str(run), "--timeout", "300ms", "--no-tunings"]
        for _ in range(options.kills):
            environment = {**os.environ, "TMPDIR": str(scratch)}
            process = subprocess.Popen([HONE, *arguments, "--budget", "1h"], env=environment, stderr=subprocess.DEVNULL)
            time.sleep(moments.uniform(0, 2.5))
            before = verdicts(run)
            if process.poll() is not None:
                raise SystemExit(f"hone ended by itself, with {process.returncode}")
            process.kill()
            process.wait()
            lost += len(set(before) - set(verdicts(run)))
            deadline = time.monotonic() + 5
            while (survivors(scratch) or any(scratch.iterdir())) and time.monotonic() < deadline:
                time.sleep(0.02)
            left += len(survivors(scratch)) + len(list(scratch.iterdir()))
        recorded = verdicts(run)
        doubled = len(recorded) - len({params for _, params, _ in recorded})
        resumed = hone(*arguments, "--evals", "1")["resumed"]
    print(
        f"{options.kills} kills: {len(recorded)} verdicts recorded, {resumed} resumed, {lost} lost, {doubled} doubled; "
        f"{left} processes or folders left behind"
    )
    raise SystemExit(bool(lost or doubled or left or resumed != len(recorded)))


if __name__ == "__main__":
    main()
