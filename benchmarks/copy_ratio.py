"""Sets the CPU's winners for row pipelines against a threaded copy of the same bytes.

The copy goes through hone's own paired timer, as the baseline of a task whose tolerance lets anything pass.
Both memcpy and a copy with streaming stores are timed, and the faster of them counts. So is the winner with each
thread held to two rows, which stay in its cache: what is left of its time is arithmetic.
"""

import argparse
import tempfile
from pathlib import Path
from typing import Any, NamedTuple

from command import hone


class Case(NamedTuple):
    name: str
    type: str
    rows: int
    cols: int
    compute: str


CHAIN = "h = relu(x * w + b); y = (h - amin(h, -1, True)) / (1 + sqrt(sum(h * h, -1, True))) + 0.5 * x"
CASES = [
    Case("softmax", "f32", 4096, 4096, "y = softmax(x, -1)"),
    Case("softmax", "f32", 2048, 32768, "y = softmax(x, -1)"),
    Case("softmax", "f32", 8191, 4099, "y = softmax(x, -1)"),
    Case("softmax", "f32", 262144, 128, "y = softmax(x, -1)"),
    Case("softmax", "bf16", 8192, 4096, "y = softmax(x, -1)"),
    Case("layer norm", "f32", 4096, 4096, "y = layer_norm(x, (cols,), w, b)"),
    Case("layer norm", "f32", 65536, 768, "y = layer_norm(x, (cols,), w, b)"),
    Case("chain", "f32", 4096, 4096, CHAIN),
]

TASK = """
sizes: {{rows: {rows}, cols: {cols}}}
inputs:
  x: {type}[rows, cols]
  w: {type}[cols]
  b: {type}[cols]
outputs:
  y: {type}[rows, cols]
compute: {compute}
"""

COPY = """/* hone
entry: copy
args: x, y, rows * cols * {size}
defines: {{STREAM: {stream}}}
*/
#include <omp.h>
#include <string.h>
#ifdef __AVX__
#include <immintrin.h>
#endif

void copy(const char *from, char *to, long bytes) {{
#pragma omp parallel
    {{
        const long lines = bytes / 64, part = omp_get_thread_num(), parts = omp_get_num_threads();
        long at = lines * part / parts * 64, end = part == parts - 1 ? bytes : lines * (part + 1) / parts * 64;
#if STREAM && defined __AVX__
        for (; at + 32 <= end; at += 32) {{
            __builtin_prefetch(from + at + 1024);
            _mm256_stream_si256((__m256i *)(to + at), _mm256_load_si256((const __m256i *)(from + at)));
        }}
        _mm_sfence();
#endif
        memcpy(to + at, from + at, end - at);
    }}
}}
"""


def in_cache(source: str) -> str | None:
    """None where the winner is not one row pipeline."""
    if source.count("row->row_0 = index;") != 1 or "Stage 1" in source:
        return None
    source = source.replace("row->row_0 = index;", "row->row_0 = index * THREADS / ROWS * 2 + index % 2;")
    return source.replace("STREAM: [1]", "STREAM: [0]")


def spell_ratio(timed: Any) -> str:
    return f"{1 / timed['speedup']:.2f} ({1 / timed['pairing']['high']:.2f} to {1 / timed['pairing']['low']:.2f})"


def measure(case: Case, budget: str, folder: Path) -> str:
    task, loose, copy, held = (folder / name for name in ("task.yaml", "loose.yaml", "copy.c", "held.c"))
    task.write_text(TASK.format(**case._asdict()))
    # With `y` among the inputs, a kernel may leave rows of it alone.
    text = TASK.format(**case._replace(compute="y = x")._asdict()) + "tolerance: {abs: 1e30}\n"
    loose.write_text(text.replace("outputs:", f"  y: {case.type}[rows, cols]\noutputs:"))
    winner = hone("optimize", task, "--device", "cpu", "--budget", budget, "--no-tunings", "--out", folder / "run")[
        "winner"
    ]
    size = 4 if case.type == "f32" else 2
    results = []
    for stream in (0, 1):
        copy.write_text(COPY.format(size=size, stream=stream))
        results.append(hone("bench", loose, winner["file"], "--against", copy))
    stream, worst = min(enumerate(results), key=lambda result: result[1]["candidates"][0]["speedup"])
    own, arithmetic = worst["candidates"][0], ""
    if own["speedup"] < 1 / 1.2 and (source := in_cache(Path(winner["file"]).read_text())):
        held.write_text(source)
        copy.write_text(COPY.format(size=size, stream=stream))
        arithmetic = spell_ratio(hone("bench", loose, held, "--against", copy)["candidates"][0])
    return (
        f"| {case.name} {case.type} {case.rows}x{case.cols} | {case.rows * case.cols * size / 2**20:.0f} "
        f"| {own['time_us'] / 1e3:.2f} | {worst['baseline']['time_us'] / 1e3:.2f} | {spell_ratio(own)} | {arithmetic} |"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--budget", default="15s")
    parser.add_argument("cases", nargs="*", type=int, help="their numbers, from 0; all by default")
    options = parser.parse_args()
    print("| task | input, MiB | winner, ms | copy, ms | winner / copy | in cache / copy |\n|---|---|---|---|---|---|")
    for number in options.cases or range(len(CASES)):
        with tempfile.TemporaryDirectory() as folder:
            print(measure(CASES[number], options.budget, Path(folder)), flush=True)


if __name__ == "__main__":
    main()
