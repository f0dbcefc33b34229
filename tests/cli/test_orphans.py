"""What a process has started ends when that process is killed."""

import os
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

SEARCH = """
from hone.building import Order, build
task = "inputs: {x: 'f32[64, 64]'}\\noutputs: {y: 'f32[64, 64]'}\\ncompute: y = x @ x\\n"
build(Order("product", task, "cpu"), ["--budget=10m", "--no-tunings"], None)
"""


def descendants(folder):
    """They are known by their TMPDIR, which is this folder or one within it."""
    found = []
    for entry in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            if f"TMPDIR={folder}".encode() in (entry / "environ").read_bytes():
                found.append(int(entry.name))
    return found


def kill_and_expect_no_orphans(process, folder, is_ready):
    while not is_ready():
        assert process.poll() is None, process.communicate()
        time.sleep(0.05)
    assert len(descendants(folder)) > 1
    process.kill()
    process.wait()
    deadline = time.monotonic() + 10
    while (left := descendants(folder)) and time.monotonic() < deadline:
        time.sleep(0.05)
    for orphan in left:
        with suppress(ProcessLookupError):
            os.kill(orphan, signal.SIGKILL)
    assert left == []


def test_a_search_ends_with_the_python_that_asked_for_it(user):
    environment = os.environ | {"TMPDIR": str(user.folder), "XDG_CACHE_HOME": str(user.folder / "cache")}
    environment |= {"HONE": user.program, "PYTHONPATH": str(user.source / "python")}
    python, cache = subprocess.Popen([sys.executable, "-c", SEARCH], env=environment), user.folder / "cache/hone"
    kill_and_expect_no_orphans(python, user.folder, lambda: any(cache.glob("built/*")))
    assert list(cache.glob("build-*")) == []


def test_a_models_command_and_its_children_end_with_hone(user):
    model = "command:sleep 600 & touch asked; wait"
    hone = user.start("optimize", user.task("[1]"), "--model", model, TMPDIR=str(user.folder))
    kill_and_expect_no_orphans(hone, user.folder, (user.folder / "asked").exists)
    hone.communicate()
