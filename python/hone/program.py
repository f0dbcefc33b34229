"""Calls the hone program."""

import fcntl
import json
import os
import shutil
import signal
import subprocess
import sys
import sysconfig
from pathlib import Path
from typing import Any


class HoneError(Exception):
    """An error, with the exit status that the hone program has for it."""

    def __init__(self, message: str, status: int = 2) -> None:
        super().__init__(message)
        self.status = status


def find() -> str:
    """Finds the hone program: $HONE, then the one installed or built with this package, then PATH."""
    folders = [sysconfig.get_path("scripts"), str(Path(__file__).resolve().parents[2] / "build"), *os.get_exec_path()]
    program = os.environ.get("HONE") or shutil.which("hone", path=os.pathsep.join(folders))
    if not program:
        raise HoneError("the hone program is not on PATH; install it, or set HONE to its path", 3)
    return program


def run(command: list[str], quiet: bool) -> str:
    """Returns what hone prints. Killing it loses nothing of a run and ends its workers, so it never outlives us."""
    environment = {**os.environ, "HONE_PYTHON": sys.executable}
    errors = subprocess.DEVNULL if quiet else None
    theirs, ours = os.pipe()
    try:
        with subprocess.Popen(
            command, env=environment, stdout=subprocess.PIPE, stderr=errors, text=True, pass_fds=[theirs]
        ) as process:
            # Linux kills it when our end of the pipe closes, as it does when this process is killed.
            fcntl.fcntl(theirs, fcntl.F_SETOWN, process.pid)
            fcntl.fcntl(theirs, fcntl.F_SETSIG, signal.SIGKILL)
            fcntl.fcntl(theirs, fcntl.F_SETFL, os.O_ASYNC)
            try:
                return process.communicate()[0]
            except BaseException:
                process.kill()
                raise
    finally:
        os.close(theirs)
        os.close(ours)


def call(*arguments: str | Path, quiet: bool = True) -> dict[str, Any]:
    """Runs a command and returns its JSON, even for a negative verdict. Its workers use this same interpreter."""
    command = [find(), *map(str, arguments), "--json"]
    try:
        printed = run(command, quiet)
    except OSError as fault:
        raise HoneError(f"cannot run {command[0]}: {fault.strerror}", 3) from fault
    answer: dict[str, Any] = json.loads(printed) if printed else {"error": "hone gave no answer", "status": 3}
    if "error" in answer:
        raise HoneError(answer["error"], answer["status"])
    return answer
