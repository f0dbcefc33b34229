"""Seeded random expressions over the inputs of cases.py. PyTorch decides which of them are valid."""

import random

from cases import INPUTS, listed
from harness import example_result

LEAVES = listed("x; y; p; w; cube; each; h; b; d; i; m; x.T; each[:, None]")
# None makes a NaN from finite values.
FORMS = listed("""
    ({a} + {b}); ({a} - {b}); ({a} * {b}); ({a} / (1 + {b}.abs())); torch.maximum({a}, {b}); ({a} * 0.3); (2 - {a})
    torch.where({b} > 0.25, {a}, 1); {a}.tanh(); {a}.sigmoid(); {a}.abs().sqrt(); {a}.abs().log1p(); F.gelu({a})
    {a}.sum({axis}); {a}.mean({axis}, keepdim=True); {a}.amax({axis}, keepdim=True); {a}.cumsum({axis})
    {a}.softmax({axis}); {a}.logsumexp({axis}); {a}.flip({axis}); {a}.transpose(0, -1); {a}.flatten()
    {a}.unsqueeze({axis}); {a}[1:]; {a}[..., ::2]; {a}[-1]; {a}.reshape(2, -1); {a}.reshape(-1, 19)
    torch.cat([{a}, {b}], {axis}); ({a} @ {b}); {a}.float(); {a}.triu()
""")


def grow(rng, depth):
    if depth == 0:
        return rng.choice(LEAVES)
    a = grow(rng, depth - 1)
    while True:
        case = rng.choice(FORMS).format(a=a, b=grow(rng, rng.randrange(min(depth, 2))), axis=rng.randrange(-2, 2))
        try:
            result = example_result(case, INPUTS)
        except (RuntimeError, IndexError, TypeError):
            continue
        if 0 < result.numel() < 2000 and result.ndim < 6:
            return case


def random_cases(seed, count):
    rng = random.Random(seed)
    return [grow(rng, rng.randrange(3, 7)) for _ in range(count)]
