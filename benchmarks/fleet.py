"""Measures how a search's throughput grows with its workers. The workers are SIMULATED: each job is a sleep.

The search, its database, the NATS server and the messages are real. It needs nats-server, and
`cmake --build build --target benchmark_simulated_worker`.
"""

import argparse
import json
import os
import shutil
import socket
import sqlite3
import subprocess
import tempfile
import time
from contextlib import ExitStack, closing
from pathlib import Path

TASK = """inputs:
  x: f32[64]
outputs:
  y: f32[64]
kernel:
  file: kernel.c
  entry: copy
  params:
""" + "".join(f"    {name}: range(8)\n" for name in "ABCDE")


def start(stack: ExitStack, *command: str | Path) -> None:
    process = stack.enter_context(subprocess.Popen(command, stderr=subprocess.DEVNULL))
    stack.callback(process.kill)


def measure(build: Path, workers: int, seconds: float, jobs: int, folder: Path) -> tuple[float, float]:
    """Jobs a second: after the baseline's, which no other can overlap, and over the whole command."""
    (folder / "task.yaml").write_text(TASK)
    (folder / "kernel.c").write_text("void copy(const float *x, float *y) { y[0] = x[A + B + C + D + E]; }\n")
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = str(probe.getsockname()[1])
    url, server = f"127.0.0.1:{port}", shutil.which("nats-server", path=os.environ["PATH"] + ":/usr/sbin")
    with ExitStack() as stack:
        start(
            stack, server or "nats-server", "--jetstream", "--store_dir", folder, "--addr", "127.0.0.1", "--port", port
        )
        time.sleep(1)
        for _ in range(workers):
            start(stack, build / "benchmark_simulated_worker", url, str(seconds), folder / "received")
        time.sleep(2)
        count, began = 1 + workers * jobs, time.monotonic()
        options = [
            "--nats",
            url,
            "--evals",
            str(count),
            "--out",
            str(folder / "run"),
            "--no-tunings",
            "--json",
            "--quiet",
        ]
        printed = subprocess.run(
            [build / "hone", "optimize", folder / "task.yaml", *options], check=True, stdout=subprocess.PIPE
        )
        whole = time.monotonic() - began
    if json.loads(printed.stdout)["workloads"][0]["evaluated"] != count:
        raise SystemExit("some jobs have no verdict")
    with closing(sqlite3.connect(folder / "run/run.db")) as run:
        (spent,) = run.execute("SELECT sum(spent) FROM verdicts WHERE id > 1").fetchone()
    return (count - 1) / spent, count / whole


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=Path("build"))
    parser.add_argument("--workers", type=int, nargs="+", default=[1, 8, 32])
    parser.add_argument("--seconds", type=float, default=1, help="of a job")
    parser.add_argument("--jobs", type=int, default=30, help="for each worker")
    options = parser.parse_args()
    print("| SIMULATED workers | jobs a second | of linear | over the whole command |\n|---|---|---|---|")
    for workers in options.workers:
        with tempfile.TemporaryDirectory() as folder:
            rate, whole = measure(options.build, workers, options.seconds, options.jobs, Path(folder))
        linear = workers / options.seconds
        print(f"| {workers} | {rate:.2f} | {rate / linear:.1%} | {whole / linear:.1%} |", flush=True)


if __name__ == "__main__":
    main()
