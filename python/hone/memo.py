"""Keeps what became of each part in the user's cache, so that a later process need not certify and time it again."""

import hashlib
import json
import os
import subprocess
import tempfile
from contextlib import suppress
from typing import Any

import torch

from hone import program
from hone.standalone import hone_cache_folder


class Memo:
    """An entry holds while the program, PyTorch, the devices, the options and the tunings file stay as they were."""

    def __init__(self, options: list[str]) -> None:
        self.tunings = [one for one in options if one.startswith("--tunings")]
        devices = program.call("devices")["devices"]
        version = subprocess.check_output([program.find(), "--version"], text=True)
        self.setting = [version, str(torch.__version__), devices, sorted(options)]
        self.records = self.read_records()
        self.folder = hone_cache_folder() / "parts"

    def read_records(self) -> str:
        try:
            return digest(program.call("tunings", "list", *self.tunings))
        except program.HoneError:
            return ""

    def get(self, key: str) -> dict[str, Any] | None:
        with suppress(OSError, ValueError, KeyError, TypeError):
            entry = json.loads((self.folder / digest([key, self.setting])).read_text())
            return dict(entry["finding"]) if entry["records"] == self.records else None
        return None

    def keep(self, findings: dict[str, dict[str, Any]]) -> None:
        """Takes all of the process's findings, since each search changes the tunings file."""
        self.records = self.read_records()
        with suppress(OSError):
            self.folder.mkdir(parents=True, exist_ok=True)
            for key, finding in findings.items():
                with tempfile.NamedTemporaryFile("w", dir=self.folder, delete=False) as file:
                    json.dump({"records": self.records, "finding": finding}, file)
                os.replace(file.name, self.folder / digest([key, self.setting]))


def digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()[:32]
