"""A PyTorch model, in the form that `hone optimize` takes."""

import torch

rows = 2048
width = 1024


class Model(torch.nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.norm = torch.nn.LayerNorm(width)

    def forward(self, x: torch.Tensor, gate: torch.Tensor) -> torch.Tensor:
        return self.norm(x + torch.nn.functional.silu(gate) * x)


def get_init_inputs() -> list[int]:
    return [width]


def get_inputs() -> list[torch.Tensor]:
    return [torch.randn(rows, width), torch.randn(rows, width)]
