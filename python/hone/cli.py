"""What the program asks of Python: COMMAND, its options as --NAME=VALUE, `--`, and its operands."""

import json
import logging
import re
import signal
import sys
import warnings
from pathlib import Path
from typing import Any

from hone import custom_op, optimize, program, suites

OF_MODELS = ("out", "device", "against", "shrink", "json", "torch")


def printable(text: str) -> str:
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", "?", text)


def run(command: str, given: dict[str, str], options: list[str], operands: list[str]) -> tuple[dict[str, Any], str]:
    """The JSON, and the text in its place."""
    rest = [one for one in options if one[2:].partition("=")[0] not in OF_MODELS]
    if command == "optimize":
        answer = optimize.optimize(Path(operands[0]), given, rest)
        return answer, optimize.report(answer)
    if command == "export":
        answer = program.call(
            "export", *operands, *(one for one in options if one not in ("--torch", "--json")), quiet="quiet" in given
        )
        answer["operator"] = str(custom_op.write(answer))
        wrote = f"{answer['header']}, {answer['source']} and {answer['operator']}"
        return answer, f"  wrote  {wrote}\n  call   torch.ops.hone.{answer['name']}, once that is imported"
    return suites.STEPS[command](given, rest, *operands), ""


def main() -> None:
    command, *words = sys.argv[1:]
    options, operands = words[: words.index("--")], words[words.index("--") + 1 :]
    given = dict(one[2:].partition("=")[::2] for one in options)
    warnings.simplefilter("ignore")
    logging.getLogger("torch").setLevel(logging.CRITICAL)
    logging.basicConfig(format="hone: %(message)s")
    logging.getLogger("hone").setLevel(logging.WARNING if "quiet" in given else logging.INFO)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        try:
            answer, text = run(command, given, options, operands)
        except KeyboardInterrupt:
            raise program.HoneError("interrupted; the same command resumes", 1) from None
        except OSError as fault:
            raise program.HoneError(f"{fault.filename}: {fault.strerror}", 3) from fault
    except program.HoneError as fault:
        print(printable(f"hone: {fault}"), file=sys.stderr)
        if "json" in given:
            print(json.dumps({"error": str(fault), "status": fault.status}))
        sys.exit(fault.status)
    print(json.dumps(answer, indent=2) if "json" in given or not text else printable(text))
