"""Counts how often `hone optimize` promotes a winner while a memory-bound process runs beside it.

One task has eight identical kernels. In the other, one of the eight makes 20 passes over its data where the rest
make 23, so it is 1.15 times as fast.
"""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

from command import hone

KERNEL = """
void scale(const float *x, float *y, long n, int passes) {
#pragma omp parallel if (THREADED)
    for (int pass = 0; pass < passes; pass++) {
#pragma omp for nowait
        for (long i = 0; i < n; i++)
            y[i] = 2 * x[i];
        __asm__ volatile("" ::: "memory");
    }
}
"""

TASK = """
sizes: {{n: 49152}}
inputs:
  x: f32[n]
outputs:
  y: f32[n]
kernel:
  file: scale.c
  entry: scale
  args: x, y, n, {fastest} if VARIANT == 5 else 23
  defines: {{THREADED: {threaded}}}
  params:
    VARIANT: range(8)
"""

# It copies 256 MiB back and forth until its parent is gone.
NEIGHBOUR = """
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
int main(void) {
    const size_t half = (size_t)256 << 20;
    char *memory = memset(malloc(2 * half), 1, 2 * half);
    for (const int parent = getppid(); getppid() == parent;) {
        memcpy(memory, memory + half, half);
        memcpy(memory + half, memory, half);
        __asm__ volatile("" ::"r"(memory) : "memory");
    }
}
"""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=100)
    parser.add_argument("--threaded", action="store_true", help="the kernel uses every core, the neighbour's too")
    parser.add_argument("--gain-only", action="store_true", help="leave out the runs among identical kernels")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "scale.c").write_text(KERNEL)
        subprocess.run(
            ["cc", "-O2", "-x", "c", "-", "-o", folder / "neighbour"], input=NEIGHBOUR, text=True, check=True
        )
        neighbour = subprocess.Popen([folder / "neighbour"])
        try:
            for label, fastest in (("identical kernels", 23), ("a gain of 15%", 20))[options.gain_only :]:
                task = folder / "task.yaml"
                task.write_text(TASK.format(fastest=fastest, threaded=int(options.threaded)))
                promoted = right = 0
                for run in range(options.runs):
                    result = hone(
                        "optimize", task, "--seed", str(run), "--no-tunings", "--out", folder / f"{fastest}-{run}"
                    )
                    promoted += result["promoted"]
                    right += result["promoted"] and fastest == 20 and result["winner"]["params"]["VARIANT"] == 5
                    print(f"{label}: run {run + 1}, {promoted} promoted, {right} rightly", file=sys.stderr)
                print(
                    f"{label}: {promoted} of {options.runs} runs promoted a winner, {right} a truly faster one",
                    flush=True,
                )
        finally:
            neighbour.kill()
            neighbour.wait()


if __name__ == "__main__":
    main()
