"""A network of convolutions runs as one program, at any batch and image size."""

import copy

import hone
import pytest
import torch
import torch.nn.functional as F
from torch import nn
from torch.testing import assert_close

pytestmark = pytest.mark.usefixtures("every_kernel_wins", "launches")


class Network(nn.Module):
    def __init__(self):
        super().__init__()
        torch.manual_seed(0)
        self.stem = nn.Sequential(nn.Conv2d(3, 16, 5, 2), nn.BatchNorm2d(16), nn.ReLU(), nn.MaxPool2d(3, 2, 1))
        self.block = nn.Sequential(
            nn.Conv2d(16, 16, 3, padding=1), nn.Hardswish(), nn.Conv2d(16, 16, 3, 1, 1, groups=16)
        )
        self.up, self.head = nn.ConvTranspose2d(16, 8, 2, 2), nn.Linear(8, 5)
        torch.optim.swa_utils.update_bn([torch.randn(2, 3, 20, 20)], self)
        self.requires_grad_(False)

    def forward(self, x):
        x = self.stem(x)
        x = self.up(x + self.block(x))
        return x, self.head(F.adaptive_avg_pool2d(x, 1).flatten(1))


@pytest.mark.parametrize("options", [{}, {"freeze": True, "precision": "winograd"}])
def test_one_program_serves_every_batch_and_image(launches, builds, options):
    model = Network().eval()
    fast = torch.compile(model, backend="hone", options=options)
    for shape in [(2, 3, 40, 33), (3, 3, 17, 64), (5, 3, 31, 31)]:
        x = torch.randn(shape)
        for axis in (0, 2, 3):
            torch._dynamo.maybe_mark_dynamic(x, axis)
        fast(x)
        launches.clear()
        assert_close(fast(x), model(x), atol=1e-4, rtol=1e-4, check_stride=True)
        assert len(launches) == 1
    assert len(builds) == 1 and "keeps" not in hone.explain()


def test_norms_in_training_update_their_statistics(warm):
    model, x = Network().train(), torch.randn(2, 3, 40, 40).contiguous(memory_format=torch.channels_last)
    eager = copy.deepcopy(model)
    fast = warm(model, x)
    for _ in range(2):
        eager(x)
    assert_close(fast(2 * x), eager(2 * x), atol=1e-4, rtol=1e-4, check_stride=True)
    assert_close(model.state_dict(), eager.state_dict())
    assert hone.explain().count("keeps") == hone.explain().count("x copy_")
