"""Races a step of training on the CPU: eager PyTorch, Inductor and hone, each with its own copy of the model.

A step is both passes and the optimizer's update, and a compiler gets all three. First every side's gradients are set
against those in float64. Then the sides take turns on the same batches, and their losses are set against eager's.
"""

import argparse
import copy
import importlib
import statistics
import time
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

Batch = tuple[Tensor, Tensor]
WIDTH, HEADS, LAYERS, VOCABULARY, LENGTH, SEQUENCES = 256, 4, 4, 2048, 256, 4
IMAGES, PIXELS, CLASSES = 8, 128, 100
BATCHES = 16


class Block(nn.Module):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__()
        self.norm, self.qkv, self.out = nn.LayerNorm(WIDTH), nn.Linear(WIDTH, 3 * WIDTH), nn.Linear(WIDTH, WIDTH)
        self.mlp = nn.Sequential(
            nn.LayerNorm(WIDTH), nn.Linear(WIDTH, 4 * WIDTH), nn.GELU(), nn.Linear(4 * WIDTH, WIDTH)
        )

    def forward(self, x: Tensor) -> Any:
        q, k, v = (one.unflatten(2, (HEADS, -1)).transpose(1, 2) for one in self.qkv(self.norm(x)).chunk(3, 2))
        x = x + self.out(functional.scaled_dot_product_attention(q, k, v, is_causal=True).transpose(1, 2).flatten(2))
        return x + self.mlp(x)


class GPT(nn.Module):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__()
        self.tokens, self.positions = nn.Embedding(VOCABULARY, WIDTH), nn.Embedding(LENGTH, WIDTH)
        self.layers = nn.Sequential(
            *(Block() for _ in range(LAYERS)), nn.LayerNorm(WIDTH), nn.Linear(WIDTH, VOCABULARY)
        )

    def forward(self, tokens: Tensor) -> Any:
        return self.layers(self.tokens(tokens) + self.positions(torch.arange(LENGTH))).flatten(0, 1)


def text() -> Batch:
    tokens = torch.randint(1, 9, (SEQUENCES, LENGTH + 1)).cumsum(1)
    return tokens[:, :-1].contiguous(), tokens[:, 1:].flatten()


@dataclass
class Recipe:
    model: Callable[[], nn.Module]
    batch: Callable[[], Batch]
    optimizer: Callable[[Any], torch.optim.Optimizer]


RECIPES = {
    "gpt": Recipe(GPT, text, lambda weights: torch.optim.AdamW(weights, 3e-4)),
    "resnet18": Recipe(
        lambda: importlib.import_module("timm").create_model("resnet18", num_classes=CLASSES),
        lambda: (torch.randn(IMAGES, 3, PIXELS, PIXELS), torch.randint(CLASSES, (IMAGES,))),
        lambda weights: torch.optim.SGD(weights, 3e-3, 0.9),
    ),
}


class Side:
    def __init__(self, model: nn.Module, recipe: Recipe, backend: str | None, options: dict[str, Any]) -> None:
        self.model = model = copy.deepcopy(model)
        self.optimizer = recipe.optimizer(model.parameters())
        self.loss: Any = lambda inputs, targets: functional.cross_entropy(model(inputs), targets)
        self.update: Any = self.optimizer.step
        if backend:
            self.loss, self.update = (
                torch.compile(one, backend=backend, options=options if backend == "hone" else None, dynamic=False)
                for one in (self.loss, self.update)
            )
        self.losses: list[float] = []
        self.seconds: list[float] = []

    def gradients(self, batch: Batch) -> Tensor:
        self.optimizer.zero_grad()
        self.loss(*batch).backward()
        return torch.cat([one.grad.flatten() for one in self.model.parameters()])

    def step(self, batch: Batch) -> None:
        start = time.perf_counter()
        self.optimizer.zero_grad()
        loss = self.loss(*batch)
        loss.backward()
        self.update()
        self.seconds.append(time.perf_counter() - start)
        self.losses.append(loss.item())


def race(name: str, backends: list[str], steps: int, options: dict[str, Any]) -> None:
    torch.manual_seed(0)
    recipe = RECIPES[name]
    model, batches = recipe.model(), [recipe.batch() for _ in range(BATCHES)]
    sides = {one or "eager": Side(model, recipe, one, options) for one in (None, *backends)}
    inputs, targets = batches[0]
    exact = Side(model.double(), recipe, None, {}).gradients(
        (inputs.double() if inputs.is_floating_point() else inputs, targets)
    )
    errors = {key: float((side.gradients(batches[0]) - exact).norm() / exact.norm()) for key, side in sides.items()}
    order, eager = list(sides.values()), sides["eager"]
    for step in range(steps):
        for side in order[step % len(order) :] + order[: step % len(order)]:
            side.step(batches[step % BATCHES])
    for key, side in sides.items():
        ratios = [theirs / own for own, theirs in zip(side.seconds, eager.seconds, strict=True)]
        apart = max(abs(own - theirs) for own, theirs in zip(side.losses, eager.losses, strict=True))
        print(
            f"{name:9} {key:9} {statistics.median(side.seconds) * 1e3:7.1f} ms {statistics.median(ratios):5.2f}x;",
            f"gradients off by {errors[key]:.1e}; loss {side.losses[0]:.4f} to {side.losses[-1]:.4f},",
            f"within {apart:.1e} of eager's",
            flush=True,
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", default=list(RECIPES), help=", ".join(RECIPES))
    parser.add_argument("--backends", nargs="+", default=["inductor", "hone"])
    parser.add_argument("--steps", type=int, default=100)
    parser.add_argument("--budget", help="of hone's search in each graph; by default it has none")
    parser.add_argument("--explain", action="store_true", help="print hone's pieces")
    given = parser.parse_args()
    warnings.simplefilter("ignore")
    hone = importlib.import_module("hone")
    for name in given.models:
        torch._dynamo.reset()
        race(name, given.backends, given.steps, {"budget": given.budget} if given.budget else {})
    if given.explain:
        print(hone.explain())


if __name__ == "__main__":
    main()
