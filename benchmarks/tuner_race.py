"""Times hone and Kernel Tuner on every configuration of the same kernels, with cold caches and with checks.

It needs `pip install kernel_tuner pyopencl`. hone's time is its whole process; Kernel Tuner's is tune_kernel alone.
"""

import argparse
import importlib
import json
import math
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
from command import hone

KERNELS = Path(__file__).resolve().parent / "kernels"
BLOCKS = {"block_size_x": [4, 8, 16, 32], "block_size_y": [1, 4]}
CASES: dict[str, tuple[int, dict[str, list[int]]]] = {
    "product.c": (512, {"TILE_M": [1, 2, 4, 8], "TILE_N": [4, 8, 16, 32, 64, 128], "UNROLL": [1, 2, 4, 8]}),
    "blur.c": (2048, {"TILE_M": [1, 2, 4, 8], "TILE_N": [8, 16, 32, 64, 128, 256], "CHUNK": [1, 4, 16, 64]}),
    "product.cl": (512, {**BLOCKS, "TILE_M": [1, 2, 4], "TILE_N": [1, 4, 8, 16]}),
    "blur.cl": (2048, {**BLOCKS, "TILE_M": [1, 2, 4], "TILE_N": [1, 4, 8, 16]}),
}


def shapes(name: str) -> list[list[int]]:
    n = CASES[name][0]
    return [[n, n]] * 3 if name.startswith("product") else [[n + 4, n + 4], [5, 5], [n, n]]


def kernel_tuner_seconds(name: str) -> float:
    tuner = importlib.import_module("kernel_tuner")
    n, params = CASES[name]
    a, b, c = (np.random.default_rng(1).standard_normal(shape, np.float32) for shape in shapes(name))
    stem = name.split(".")[0]
    answer = a @ b if stem == "product" else sum(a[y : y + n, x : x + n] * b[y, x] for y in range(5) for x in range(5))
    options: dict[str, Any] = {"lang": "C", "compiler_options": ["-O3", "-march=native", "-fopenmp"]}
    if name.endswith(".cl"):
        options = {"lang": "OpenCL", "grid_div_x": ["block_size_x", "TILE_N"], "grid_div_y": ["block_size_y", "TILE_M"]}
    entry, source = stem if name.endswith(".cl") else f"timed_{stem}", (KERNELS / name).read_text()
    checks = {"answer": [None, None, answer, None], "atol": 1e-2, "quiet": True}
    start = time.monotonic()
    results, _ = tuner.tune_kernel(entry, source, (n, n), [a, b, c, np.int32(n)], params, **checks, **options)
    seconds = time.monotonic() - start
    if sum(isinstance(result.get("time"), float) for result in results) != math.prod(map(len, params.values())):
        raise SystemExit("Kernel Tuner did not time every configuration")
    return seconds


def hone_seconds(name: str, folder: Path) -> float:
    n, params = CASES[name]
    a, b, c = (f"f32{shape}" for shape in shapes(name))
    kernel = {"file": str(KERNELS / name), "entry": name.split(".")[0], "args": "a, b, c, i32(n)", "params": params}
    if name.endswith(".cl"):
        kernel["grid"] = "n // (block_size_x * TILE_N), n // (block_size_y * TILE_M)"
        kernel["block"] = "block_size_x, block_size_y"
    task = {"sizes": {"n": n}, "inputs": {"a": a, "b": b}, "outputs": {"c": c}, "kernel": kernel}
    (folder / "task.yaml").write_text(json.dumps(task))
    options = ("--strategy", "exhaustive", "--budget", "1h", "--no-tunings")
    start = time.monotonic()
    result = hone("optimize", folder / "task.yaml", *options, "--out", folder / "run")
    if result["outcomes"]["correct"] != math.prod(map(len, params.values())):
        raise SystemExit(f"hone did not time every configuration: {result['first_failure']}")
    return time.monotonic() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kernels", nargs="*", default=list(CASES))
    parser.add_argument("--child", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.child:
        print(kernel_tuner_seconds(options.child))
        return
    print("| kernel | configurations | hone, s | Kernel Tuner, s | ratio |\n|---|---|---|---|---|")
    for name in options.kernels:
        with tempfile.TemporaryDirectory() as folder:
            os.environ["XDG_CACHE_HOME"] = f"{folder}/cache"
            ours = hone_seconds(name, Path(folder))
            child = [sys.executable, str(Path(__file__).resolve()), "--child", name]
            theirs = float(subprocess.check_output(child, cwd=folder).split()[-1])
        count = math.prod(map(len, CASES[name][1].values()))
        print(f"| {name} | {count} | {ours:.1f} | {theirs:.1f} | {ours / theirs:.2f} |", flush=True)


if __name__ == "__main__":
    main()
