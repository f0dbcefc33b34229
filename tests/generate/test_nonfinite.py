"""NaN and infinities come out of every generator as they do from PyTorch, at sizes that reach the kernels' main loops.

By default this takes a sample. `make test FULL=1` adds the long runs.
"""

from collections.abc import Iterator

import pytest
import torch
from agreement import Case, Checker, with_extremes
from harness import TYPES
from runner import QUICK, Runner
from selection import only_full, sample

# In bf16 the schedules are random ones.
RUNS = [("cpu", "f32"), ("cpu", "bf16"), ("cuda", "f32"), ("cuda", "bf16"), ("opencl", "f32")]
ALONG = """
    {0}.softmax(AXIS); {0}.log_softmax(AXIS); {0}.logsumexp(AXIS); {0}.sum(AXIS); {0}.var(AXIS); {0}.amax(AXIS)
    {0}.amin(AXIS); {0}.argmax(AXIS); {0}.argmin(AXIS); {0} / {0}.abs().amax(AXIS, keepdim=True)
    ({0} - {0}.amax(AXIS, keepdim=True)).exp().sum(AXIS) + {0}.amax(AXIS)
    ({0} - {0}.amin(AXIS, keepdim=True)).square().sum(AXIS)
    ({0} - {0}.clamp(-1, 1).mean(AXIS, keepdim=True)).exp().sum(AXIS)
"""
SCANS = "{0}.cumsum(AXIS); {0}.flip(AXIS).cumsum(AXIS).flip(AXIS); {0}.sign().cumprod(AXIS) * {0}"
PRODUCTS = "{0} @ {1}; ({0} @ {1}).relu(); ({0} @ {1}).tanh()"
# Operands' shapes, and the expressions on them.
GROUPS = {
    "rows": ([(3, 203)], ALONG.replace("AXIS", "1")),
    "long rows": ([(1, 40001)], ALONG.replace("AXIS", "1")),
    "columns": ([(45, 37)], ALONG.replace("AXIS", "0")),
    "long columns": ([(2100, 17)], ALONG.replace("AXIS", "0")),
    "scans": ([(3, 1103)], SCANS.replace("AXIS", "1")),
    "long scans": ([(1, 70001)], SCANS.replace("AXIS", "1")),
    "scans down columns": ([(45, 37)], SCANS.replace("AXIS", "0")),
    "products": ([(19, 43), (43, 21)], PRODUCTS),
    "aligned products": ([(64, 72), (72, 40)], PRODUCTS),
    "transposed products": ([(43, 19), (21, 43)], "{0}.T @ {1}.T"),
    "stages": ([(19, 43), (43, 21)], "({0} @ {1}).softmax(1) @ {1}.T; {0}.log_softmax(0).amax(1) + {1}.sum()"),
    "thin products": ([(1, 139), (139, 37)], "{0} @ {1}; {1}.T @ {0}.T"),
    "thin transposed products": ([(2, 264), (35, 264)], "{0} @ {1}.T"),
}
KINDS = [
    ["rows"],
    ["long rows", "long columns", "long scans"],
    ["columns"],
    ["scans", "scans down columns"],
    ["products", "aligned products", "transposed products"],
    ["stages", "thin products", "thin transposed products"],
]

torch.set_num_threads(1)


def cases_in(group: str, dtype: torch.dtype) -> Iterator[Case]:
    torch.manual_seed(1)
    shapes, texts = GROUPS[group]
    # Sums of such values are exact, so their order changes nothing.
    operands = [(torch.randint(-8, 9, shape) / 4).to(dtype) for shape in shapes]
    draws = list(with_extremes(operands, range(len(operands)), large=False))
    for text in (one.strip() for line in texts.strip().splitlines() for one in line.split(";")):
        function = eval(f"lambda a, b=None: {text.format('a', 'b')}")
        yield Case(group, text, function, operands=draws)


def require_agreement(device: str, cases: list[Case], schedule: int = 0) -> set[str]:
    """Returns the generators that ran."""
    with Runner(device, QUICK) as runner:
        checker = Checker(runner, schedule, least_tolerance=1e-3)
        for case in cases:
            checker.check_alone(case)
    print(dict(checker.counts))
    if checker.faults:
        pytest.fail("\n".join(checker.faults), pytrace=False)
    return set(checker.counts)


@pytest.mark.parametrize("device", ["cpu", "cuda"])
def test_a_sample_agrees(device: str) -> None:
    """One case of each kind. The stand-in takes too long over long rows and columns."""
    cases = []
    for kind in KINDS:
        groups = [group for group in kind if device == "cpu" or "long" not in group]
        cases += sample([case for group in groups for case in cases_in(group, torch.float32)], 1)[:1] if groups else []
    assert {"rows", "columns", "matmul"} <= require_agreement(device, cases)


@only_full
@pytest.mark.parametrize("group", GROUPS)
@pytest.mark.parametrize(("device", "name"), RUNS)
def test_all_agree(device: str, name: str, group: str) -> None:
    cases = list(cases_in(group, TYPES[name]))
    # PoCL takes seconds for each kernel, and those come from the same templates as CUDA's.
    cases = cases[:1] if device == "opencl" else cases
    assert len(require_agreement(device, cases, schedule=int(name == "bf16"))) > 1
