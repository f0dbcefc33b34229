"""hone's bridge to PyTorch. It translates and launches; searching, checking and timing are the program's."""

from torch._dynamo import list_backends, register_backend

from hone.backend import backend
from hone.explanation import explain
from hone.exporting import export
from hone.program import HoneError

__all__ = ["HoneError", "backend", "explain", "export"]

# An installed package is found through its entry point; this serves one that is only on the path.
if "hone" not in list_backends(exclude_tags=()):
    register_backend(backend, name="hone")
