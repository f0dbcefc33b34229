"""Races attention alone on the CPU: hone against PyTorch's fused kernel, and against compiled FlexAttention.

Both sides are called from Python on the same tensors, and take turns. hone is called through torch.compile, with no
search. A ratio is the peer's time over hone's, as the median of the rounds.
"""

import argparse
import importlib
import statistics
import time
import warnings
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn.attention.flex_attention import create_block_mask, flex_attention
from torch.nn.functional import scaled_dot_product_attention

TURN_SECONDS = 0.03
Function = Callable[..., Any]


class Shape(NamedTuple):
    kind: str
    batch: int
    heads: int
    groups: int
    queries: int
    keys: int
    features: int

    def __str__(self) -> str:
        return (
            f"{self.kind}, {self.batch} x {self.heads}/{self.groups} x {self.queries} x {self.keys} x {self.features}"
        )

    def draw(self, dtype: torch.dtype) -> list[Tensor]:
        """Heads are split off the features, as a model has them; but a cache has them first."""
        sizes = [(self.queries, self.heads), *[(self.keys, self.groups)] * 2]
        tensors = [torch.randn(self.batch, *size, self.features, dtype=dtype).transpose(1, 2) for size in sizes]
        return [one.contiguous() for one in tensors] if self.kind == "decoding" else tensors


SHAPES = [
    Shape("prefill", 8, 12, 12, 128, 128, 32),
    Shape("prefill", 1, 12, 12, 197, 197, 64),
    Shape("prefill", 4, 12, 12, 512, 512, 64),
    Shape("prefill", 1, 6, 6, 1500, 1500, 64),
    Shape("prefill", 1, 8, 8, 1024, 1024, 40),
    Shape("prefill", 32, 4, 4, 49, 49, 32),
    Shape("causal", 1, 12, 12, 128, 128, 64),
    Shape("causal", 1, 12, 12, 1024, 1024, 64),
    Shape("causal", 1, 9, 3, 2048, 2048, 64),
    Shape("causal", 1, 16, 4, 512, 512, 128),
    Shape("padded", 8, 12, 12, 128, 128, 64),
    Shape("padded", 2, 12, 12, 512, 512, 64),
    Shape("biased", 2, 8, 8, 256, 256, 64),
    Shape("cross", 1, 8, 8, 4096, 77, 40),
    Shape("cross", 1, 6, 6, 32, 1500, 64),
    Shape("decoding", 1, 6, 6, 1, 1500, 64),
    Shape("decoding", 1, 9, 3, 1, 2048, 64),
    Shape("decoding", 1, 32, 8, 1, 4096, 128),
    Shape("decoding", 16, 12, 12, 1, 512, 64),
    Shape("decoding", 1, 8, 1, 1, 16384, 128),
]

# Each has a change to the scores, and a mask; either may be None.
VARIANTS: dict[str, tuple[Function | None, Function | None]] = {
    "soft-capping": (lambda x, b, h, i, j: torch.tanh(x / 30) * 30, lambda b, h, i, j: i >= j),
    "sliding window": (None, lambda b, h, i, j: (i >= j) & (i - j < 256)),
    "ALiBi": (lambda x, b, h, i, j: x + (j - i) * torch.exp2(-1.0 - h), lambda b, h, i, j: i >= j),
    "documents": (None, lambda b, h, i, j: (i // 300 == j // 300) & (i >= j)),
    "prefix": (None, lambda b, h, i, j: (i >= j) | (j < 200)),
    "relative bias": (lambda x, b, h, i, j: x - (i - j).abs() * 0.01, None),
}
VARIANT_SHAPE = Shape("prefill", 1, 8, 8, 2048, 2048, 64)


def race(own: Function, peer: Function, rounds: int) -> tuple[float, float]:
    """hone's seconds, and the ratio."""
    got, wanted = own().float(), peer().float()
    if not (got - wanted).abs().max() <= 0.03 * wanted.abs().max():
        raise SystemExit("the results differ")

    def turn(side: Function) -> float:
        times: list[float] = []
        while sum(times) < TURN_SECONDS:
            start = time.perf_counter()
            side()
            times.append(time.perf_counter() - start)
        return statistics.median(times)

    pairs = [(turn(own), turn(peer)) for _ in range(rounds)]
    return statistics.median(one for one, _ in pairs), statistics.median(other / one for one, other in pairs)


def with_hone(function: Function, *arguments: Any) -> Function:
    torch._dynamo.reset()
    fast = torch.compile(function, backend=importlib.import_module("hone").backend)
    return lambda: fast(*arguments)


def race_fused(shape: Shape, dtype: torch.dtype, rounds: int) -> tuple[float, float]:
    tensors = shape.draw(dtype)
    if shape.kind == "padded":
        lengths = torch.tensor([shape.keys, shape.keys * 3 // 4] * (shape.batch // 2))
        tensors.append(torch.arange(shape.keys) < lengths[:, None, None, None])
    if shape.kind == "biased":
        tensors.append(torch.randn(1, shape.heads, shape.queries, shape.keys, dtype=dtype))

    def attend(q: Tensor, k: Tensor, v: Tensor, mask: Tensor | None = None) -> Tensor:
        return scaled_dot_product_attention(q, k, v, mask, is_causal=shape.kind == "causal", enable_gqa=True)

    return race(with_hone(attend, *tensors), lambda: attend(*tensors), rounds)


def race_variant(
    change: Function | None, mask: Function | None, dtype: torch.dtype, rounds: int
) -> tuple[float, float]:
    shape = VARIANT_SHAPE
    tensors = shape.draw(dtype)

    def spelled(q: Tensor, k: Tensor, v: Tensor) -> Tensor:
        places = (
            0,
            torch.arange(shape.heads)[:, None, None],
            torch.arange(shape.queries)[:, None],
            torch.arange(shape.keys),
        )
        x = q.float() @ k.float().mT * shape.features**-0.5
        x = change(x, *places) if change else x
        x = torch.where(mask(*places), x, -torch.inf) if mask else x
        return x.softmax(-1).to(dtype) @ v

    own, flex = with_hone(spelled, *tensors), torch.compile(flex_attention)
    blocks = create_block_mask(mask, None, None, shape.queries, shape.keys, "cpu") if mask else None
    return race(own, lambda: flex(*tensors, change, blocks), rounds)


def print_table(title: str, cases: dict[str, Function], types: list[str]) -> None:
    print(
        f"\n| against {title} | {' | '.join(f'{name}, ms | ratio' for name in types)} |\n|---{'|---|---' * len(types)}|"
    )
    rows = []
    for name, case in cases.items():
        rows.append([case(getattr(torch, one)) for one in types])
        print(
            f"| {name} | {' | '.join(f'{1e3 * seconds:.2f} | {ratio:.2f}' for seconds, ratio in rows[-1])} |",
            flush=True,
        )
    for name, summary in (("geometric mean", statistics.geometric_mean), ("least", min)):
        cells = (f"| {summary(ratio for _, ratio in column):.2f}" for column in zip(*rows, strict=True))
        print(f"| {name} | {' | '.join(cells)} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("words", nargs="*", help="only the cases whose names have one of these")
    parser.add_argument("--types", nargs="+", default=["float32", "bfloat16"])
    parser.add_argument("--rounds", type=int, default=9)
    options = parser.parse_args()
    torch.set_grad_enabled(False)
    warnings.simplefilter("ignore")
    print("A shape is batch x heads/heads of keys x queries x keys x features.")
    fused: dict[str, Function] = {str(shape): partial(race_fused, shape, rounds=options.rounds) for shape in SHAPES}
    variants: dict[str, Function] = {
        name: partial(race_variant, *one, rounds=options.rounds) for name, one in VARIANTS.items()
    }
    for title, cases in (("the fused kernel", fused), (f"FlexAttention; {VARIANT_SHAPE}", variants)):
        chosen = {name: case for name, case in cases.items() if any(word in name for word in options.words or [""])}
        if chosen:
            print_table(title, chosen, options.types)


if __name__ == "__main__":
    main()
