"""Measures the figures of docs/benchmarks.md, one benchmark after another. Run it on an idle machine.

Each benchmark's output is kept in a file of its name, and the same command resumes. A benchmark that needs files from
elsewhere runs only if its option is given.
"""

import argparse
import fnmatch
import importlib.metadata
import os
import shlex
import subprocess
import sys
import time
from pathlib import Path

from command import HONE, ROOT

BUILD = Path(HONE).parent
PEERS = ("torch", "onnxruntime", "openvino", "scipy-openblas32", "kernel_tuner")
VISION = "resnet18 resnet50 mobilenetv3 convnext unet"
ONNX = "--sides onnxruntime openvino hone"
# These would hold OpenBLAS to the kernels of an older processor.
UNSET = ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")
EVERY_START = "--sides tracing inductor onnxruntime openvino hone hone-unfrozen"

# A word in braces is the value of that option.
BENCHMARKS = {
    "transformers": f"models.py minilm bert distilgpt2 {EVERY_START}",
    "transformers-more": f"models.py t5 vit whisper {ONNX}",
    "transformers-short": f"models.py minilm bert --batch 1 --length 16 {ONNX}",
    "transformers-long": f"models.py minilm --length 512 {ONNX}",
    "transformers-step": "models.py smollm2-step --sides inductor hone",
    "transformers-step-bf16": "models.py smollm2-step --bf16 --sides inductor hone",
    "vision": f"models.py {VISION} {ONNX} hone-winograd",
    "vision-batch": f"models.py {VISION} --batch 8 --rounds 5 {ONNX} hone-winograd",
    "vision-searched": f"models.py {VISION} {ONNX} --budget 1m",
    "vision-bf16": "models.py resnet18 mobilenetv3 --bf16 --batch 8 --sides inductor hone",
    "training": "training.py",
    "decoding": "decoding.py --rounds 5 --llama-bench {llama_bench}",
    "kernelbench-speed": "kernelbench_speed.py {kernelbench} --out {out}/shrunken",
    "kernelbench-coverage": "kernelbench_coverage.py {kernelbench}",
    "kernels": "peers.py --device cpu --budget 8s --seconds 1.5 --results {out}/kernels",
    "products": "products.py f32 bf16 int8",
    "products-ggml": "products.py Q8_0 Q4_0 --ggml {ggml}",
    "attention": "attention.py",
    "guesses": "guesses.py",
    "replay": "replay.py {spaces}",
    "tuner-race": "tuner_race.py",
    "noise": "noise.py --runs 50",
    "kills": "kills.py",
    "fleet": "fleet.py --build {build}",
    "scaling": "scaling.py --build {build}",
    "selection": "{build}/benchmark_selection",
}


def describe_machine() -> str:
    first = Path("/proc/cpuinfo").read_text().split("\n\n")[0]
    lines = [line for line in first.splitlines() if line.startswith(("model", "cpu family", "CPU part"))]
    lines += [f"{len(os.sched_getaffinity(0))} cores", subprocess.getoutput("cc --version").splitlines()[0]]
    return "\n".join(lines + [f"{name} {importlib.metadata.version(name)}" for name in PEERS]) + "\n"


def spell(template: str, values: dict[str, list[Path]]) -> list[str]:
    """The command's words. Raises KeyError with the name of an option that it needs and that was not given."""
    words = []
    for word in template.split():
        name, _, rest = word[1:].partition("}")
        words += [f"{value.resolve()}{rest}" for value in values[name]] if word.startswith("{") else [word]
    return [sys.executable, str(ROOT / "benchmarks" / words[0]), *words[1:]] if words[0].endswith(".py") else words


def measure(command: list[str], result: Path) -> bool:
    """The result's file appears only if the command succeeds."""
    partial, log, start = result.with_suffix(".part"), result.with_suffix(".log"), time.monotonic()
    environment = {name: value for name, value in os.environ.items() if name not in UNSET}
    with partial.open("w") as output, log.open("w") as errors:
        print(f"$ {shlex.join(command)}\n", file=output, flush=True)
        if subprocess.run(command, stdout=output, stderr=errors, env=environment).returncode:
            print(f"It failed; see {partial} and {log}.", flush=True)
            return False
        print(f"\nIt took {time.monotonic() - start:.0f} s.", file=output)
    partial.rename(result)
    return True


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("names", nargs="*", default=["*"], help=f"globs of {', '.join(BENCHMARKS)}; by default all")
    add("--out", type=Path, default=BUILD / "benchmarks", help="the folder that keeps the results")
    add("--llama-bench", type=Path, nargs=1, help="llama.cpp's program of that name")
    add("--ggml", type=Path, nargs=1, help="the folder of a libggml-cpu.so that was built for this processor")
    add("--kernelbench", type=Path, nargs=1, help="a copy of KernelBench-Verified")
    add("--spaces", type=Path, nargs="+", help="files of recorded search spaces")
    return parser.parse_args()


def main() -> int:
    options = parse_options()
    if unknown := [glob for glob in options.names if not fnmatch.filter(BENCHMARKS, glob)]:
        sys.exit(f"there is no benchmark `{unknown[0]}`; choose from {', '.join(BENCHMARKS)}")
    values = {name: value for name, value in vars(options).items() if value} | {"out": [options.out], "build": [BUILD]}
    options.out.mkdir(parents=True, exist_ok=True)
    machine, described = describe_machine(), options.out / "machine.txt"
    if described.exists() and described.read_text() != machine:
        sys.exit(f"{options.out} holds results from another machine or other versions; give another --out")
    described.write_text(machine)
    failures = 0
    for name, template in BENCHMARKS.items():
        result = options.out / f"{name}.txt"
        if not any(fnmatch.fnmatch(name, glob) for glob in options.names):
            continue
        try:
            command = spell(template, values)
        except KeyError as missing:
            print(f"{name}: left out, since it needs --{missing.args[0].replace('_', '-')}", flush=True)
            continue
        print(f"{name}: {'kept from before' if result.exists() else 'measuring'}", flush=True)
        failures += not result.exists() and not measure(command, result)
    print(f"The results are in {options.out}.")
    return int(failures > 0)


if __name__ == "__main__":
    sys.exit(main())
