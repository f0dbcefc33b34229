"""Kills searches, builds of a model and exports at random moments, and looks for what is lost or left behind.

Each command is killed a few times in a row, and must then succeed. Half of the kills wait until it writes a file,
since that takes too little of its time to be hit by chance. Some configurations of the search's kernel hang, crash or
do not compile.
"""

import argparse
import ctypes
import hashlib
import json
import os
import random
import re
import shutil
import sqlite3
import struct
import subprocess
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path

from command import HONE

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

MODEL = """
sizes: {m: 32, n: 96}
inputs:
  x: f32[m, n]
  up: {type: "f32[2 * n, n]", constant: true}
  down: {type: "f32[n, 2 * n]", constant: true}
  head: f32[n, n]
outputs:
  y: f32[m, n]
compute: |
  hidden = gelu(linear(layer_norm(x, (n,)), up))
  y = softmax(linear(linear(hidden, down) + x, head), -1)
"""

COMMANDS = {
    "search": "optimize task.yaml --timeout 300ms --budget 3s",
    "build": "build model.yaml --source",
    "build with a budget": "build model.yaml --budget 5s",
    "export": "export model.yaml --pattern usual",
}
KILLS_IN_A_ROW = 3
STAMP = re.compile(rb"// hone replaces this file only while the lines above have the SHA-256 (\w+)\n\Z")


@dataclass
class Kept:
    """What must outlast a kill."""

    verdicts: set[tuple[Path, int, str, str]]
    cache_entries: set[str]
    tunings: set[str]
    outputs: set[str]


def query(run: Path, statement: str) -> list[tuple[int, str, str]]:
    with closing(sqlite3.connect(run, timeout=30)) as database:
        if not database.execute("SELECT 1 FROM sqlite_master WHERE name = 'verdicts'").fetchall():
            return []
        return database.execute(statement).fetchall()


def is_whole_output(path: Path) -> bool:
    data = path.read_bytes()
    if path.suffix == ".so":
        # An ELF file ends with its table of sections.
        start, size, count = struct.unpack_from("<40xQ10xHH", data.ljust(64))
        return bool(start + size * count == len(data))
    stamp = STAMP.search(data)
    return bool(stamp and hashlib.sha256(data[: stamp.start()]).hexdigest().startswith(stamp[1].decode()))


def is_whole_cache_entry(path: Path) -> bool:
    """It ends with a checksum of its key and its content."""
    checksum = ctypes.CDLL("libxxhash.so.0").XXH3_64bits_withSeed
    checksum.argtypes, checksum.restype = [ctypes.c_char_p, ctypes.c_size_t, ctypes.c_uint64], ctypes.c_uint64
    data, key = path.read_bytes(), path.name.encode() + b"\0"
    return struct.pack("Q", checksum(data[:-8], len(data[:-8]), checksum(key, len(key), 0))) == data[-8:]


class Machine:
    """A user's folders, all within one, and the commands that use them."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.out, self.scratch = folder, folder / "out", folder / "scratch"
        self.cache, self.tunings = folder / "cache/hone/built", folder / "data/hone/tunings"
        self.scratch.mkdir()
        for name, text in {"task.yaml": TASK, "scale.c": KERNEL, "model.yaml": MODEL}.items():
            (folder / name).write_text(text)
        places = {"TMPDIR": "scratch", "XDG_CACHE_HOME": "cache", "XDG_DATA_HOME": "data", "HONE_LOCKS": "locks"}
        self.environment = os.environ | {variable: str(folder / name) for variable, name in places.items()}
        self.environment |= {"HONE_TUNINGS": str(self.tunings), "OMP_WAIT_POLICY": "passive"}

    def forget(self, *folders: str) -> None:
        for name in folders:
            shutil.rmtree(self.folder / name, ignore_errors=True)

    def start(self, command: str) -> subprocess.Popen[bytes]:
        words = [HONE, *command.split(), "--out", "out", "--device", "cpu", "--json", "--quiet"]
        with (self.folder / "answer").open("w") as answer, (self.folder / "errors").open("w") as errors:
            return subprocess.Popen(words, cwd=self.folder, env=self.environment, stdout=answer, stderr=errors)

    def failure(self, process: subprocess.Popen[bytes]) -> str:
        return f"it exited with {process.returncode}: {(self.folder / 'errors').read_text()}"

    def recorded_winners(self) -> set[str] | None:
        """None if hone cannot read the file."""
        if not self.tunings.exists():
            return set()
        done = subprocess.run([HONE, "tunings", "list", self.tunings, "--json"], capture_output=True)
        if done.returncode:
            return None
        return {f"{one['operation']} {one['sizes']}" for one in json.loads(done.stdout)["records"]}

    def runs(self) -> list[Path]:
        return list(self.out.rglob("run.db"))

    def kept(self) -> Kept:
        statement = "SELECT id, params, outcome FROM verdicts"
        return Kept(
            {(run, *row) for run in self.runs() for row in query(run, statement)},
            {path.name for path in self.cache.glob("*") if not path.suffix},
            self.recorded_winners() or set(),
            {path.name for path in self.out.glob("*") if path.suffix in (".c", ".h", ".so")},
        )

    def written(self) -> set[tuple[str, int]]:
        """Changes whenever a file is begun or replaced among the outputs or beside the tunings."""
        found = set()
        for folder in (self.out, self.tunings.parent):
            with suppress(FileNotFoundError), os.scandir(folder) as entries:
                found |= {(one.name, one.inode()) for one in entries if not one.name.startswith(("run.", "pieces"))}
        return found

    def leftovers(self) -> list[str]:
        """Every process that descends from hone has this TMPDIR, or one within it."""
        found = [f"the folder {path.name}" for path in self.scratch.iterdir()]
        for entry in Path("/proc").glob("[0-9]*"):
            with suppress(OSError):
                if f"TMPDIR={self.scratch}".encode() in (entry / "environ").read_bytes():
                    found.append(f"the process {entry.name}")
        return found

    def faults(self, before: Kept) -> Iterator[str]:
        deadline = time.monotonic() + 5
        while self.leftovers() and time.monotonic() < deadline:
            time.sleep(0.02)
        yield from (f"{one} is left" for one in self.leftovers())
        after = self.kept()
        for kind, earlier in vars(before).items():
            yield from (f"lost among the {kind}: {one}" for one in earlier - getattr(after, kind))
        for run in self.runs():
            if query(run, "SELECT * FROM pragma_integrity_check WHERE integrity_check != 'ok'"):
                yield f"{run} is corrupt"
        searched = Counter(params for run, _, params, _ in after.verdicts if run.parent == self.out)
        yield from (f"{params} has {count} verdicts" for params, count in searched.items() if count > 1)
        yield from (f"{name} is not whole" for name in after.outputs if not is_whole_output(self.out / name))
        for name in after.cache_entries:
            if not is_whole_cache_entry(self.cache / name):
                yield f"the cache's entry {name} is corrupt"
        if self.recorded_winners() is None:
            yield "the tunings file is corrupt"

    def finish(self, command: str) -> Iterator[str]:
        """Runs the command to its end."""
        before, process = self.kept(), self.start(command)
        if process.wait():
            yield self.failure(process)
        elif command.startswith("optimize"):
            resumed = json.loads((self.folder / "answer").read_text())["workloads"][0]["resumed"]
            if resumed != len(before.verdicts):
                yield f"it resumed {resumed} of {len(before.verdicts)} verdicts"
        yield from self.faults(before)
        yield from (f"{path.name} is left" for path in self.out.rglob("*.part"))

    def kill(self, process: subprocess.Popen[bytes], seconds: float, changes: int) -> Kept | None:
        """Waits that long, or else for that many changes to files. Returns what was there, or None if too late."""
        with suppress(subprocess.TimeoutExpired):
            process.wait(0 if changes else seconds)
        before, seen = self.kept(), self.written()
        while changes and process.poll() is None:
            now = self.written()
            changes, seen = changes - (now != seen), now
        process.kill()
        return before if process.wait() < 0 else None


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--commands", nargs="+", choices=COMMANDS, default=list(COMMANDS))
    options = parser.parse_args()
    chance, kills, faults = random.Random(options.seed), Counter[str](), []

    def tell(name: str, found: Iterator[str] | list[str]) -> None:
        for fault in found:
            faults.append(fault)
            print(f"{name}, after {kills.total()} kills: {fault}", flush=True)

    with tempfile.TemporaryDirectory() as folder:
        machine, durations = Machine(Path(folder)), {}
        while kills.total() < options.kills:
            name = min(options.commands, key=kills.__getitem__)
            command = COMMANDS[name]
            machine.forget("out", "cache", "data")
            # The first run shows how long it takes. Later, half of the rounds find an earlier run's files.
            if name not in durations or chance.random() < 0.5:
                began = time.monotonic()
                tell(name, machine.finish(command))
                durations[name] = time.monotonic() - began
                machine.forget("cache", *["out", "data"] * (not kills[name]))
            # A model of another size has other outputs, which must replace the earlier ones.
            command += f" --size m={chance.randrange(8, 32)}" * (name != "search")
            for _ in range(min(KILLS_IN_A_ROW, options.kills - kills.total())):
                process = machine.start(command)
                changes = chance.choice([0, 0, 0, 1, 2, 3])
                if before := machine.kill(process, chance.uniform(0, durations[name]), changes):
                    kills[name] += 1
                    tell(name, machine.faults(before))
                    continue
                if process.returncode:
                    raise SystemExit(f"{name}: {machine.failure(process)}")
                break
            tell(name, machine.finish(command))
    print(f"{kills.total()} kills ({', '.join(f'{name}: {count}' for name, count in kills.items())}): ", end="")
    print(f"{len(faults)} faults" if faults else "nothing was lost, corrupt or left behind")
    raise SystemExit(bool(faults))


if __name__ == "__main__":
    main()
