"""A network of convolutions runs as one program, at any batch and image size."""

import copy
import math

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


@pytest.mark.parametrize("has_bias", [False, True])
def test_reductions_over_few_channels_read_planes(warm, has_bias):
    first, second = (nn.Conv2d(3, 12, 3, bias=has_bias).requires_grad_(False) for _ in range(2))

    def function(x):
        return F.group_norm(first(x), 4), second(x).logsumexp(1)

    x = torch.randn(2, 3, 19, 23)
    assert_close(warm(function, x)(x), function(x), atol=1e-4, rtol=1e-4)
    (row,) = (line.split() for line in hone.explain().splitlines() if "reduction [2, 12, 17, 21]" in line)
    assert "columns" in row


def test_a_softmax_whose_peak_is_stored_passes_its_check(warm):
    layers = nn.Conv2d(4, 16, 3, padding=1), nn.BatchNorm2d(16), nn.Softmax(-1), nn.Conv2d(16, 4, 1)
    model, x = nn.Sequential(*layers).requires_grad_(False), torch.randn(8, 4, 16, 32)
    assert_close(warm(model, x)(x), model(x), atol=1e-4, rtol=1e-4)


def test_norms_in_training_update_their_statistics(warm):
    model, x = Network().train(), torch.randn(2, 3, 40, 40).contiguous(memory_format=torch.channels_last)
    eager = copy.deepcopy(model)
    fast = warm(model, x)
    for _ in range(2):
        eager(x)
    assert_close(fast(2 * x), eager(2 * x), atol=1e-4, rtol=1e-4, check_stride=True)
    assert_close(model.state_dict(), eager.state_dict())
    assert "keeps" not in hone.explain()


def same_padding(x):
    return F.pad(x, [0, max((math.ceil(x.shape[3] / 2) - 1) * 2 + 3 - x.shape[3], 0), 0, -x.shape[2] % 4])


def shrinking(x):
    weights = x.new_ones(4, 4, 5, 5)
    return F.conv2d(F.conv2d(x, weights, stride=2), weights, stride=2)


@pytest.mark.parametrize(
    "function",
    [
        lambda x: F.interpolate(x, scale_factor=1.5, mode="bilinear"),
        lambda x: F.interpolate(F.max_pool2d(x, 2), x.shape[2:]) + F.interpolate(x, scale_factor=2)[..., ::2, ::2],
        lambda x: F.max_pool2d(x, 2, 2, 1, ceil_mode=True).sum((2, 3)) + F.avg_pool2d(x, 3, 3, 1, True).sum((2, 3)),
        lambda x: F.pad(x, [1, 2, 2, 1], "circular"),
        same_padding,
        shrinking,
    ],
)
def test_sizes_that_follow_from_dynamic_ones(warm, function):
    x = torch.randn(2, 4, 33, 31)
    for axis in (2, 3):
        torch._dynamo.maybe_mark_dynamic(x, axis)
    fast = warm(function, x)
    for x in (torch.randn(2, 4, 33, 31), torch.randn(2, 4, 45, 37)):
        assert_close(fast(x), function(x), atol=1e-3, rtol=1e-4)
    assert "keeps" not in hone.explain()


def test_resizing_is_that_of_pytorchs_kernels(warm):
    def resize(x):
        return [F.interpolate(x, scale_factor=1.03, mode=mode) for mode in ("bicubic", "bilinear")]

    x = torch.randn(2, 4, 44, 26)
    fast = warm(resize, x)
    assert_close(fast(x), resize(x), atol=1e-4, rtol=1e-4)
    x[0, 0, 5, 5] = -math.inf
    fast = warm(lambda x: F.interpolate(x, (51, 37), mode="bilinear"), x)
    assert_close(fast(x), F.interpolate(x, (51, 37), mode="bilinear"))
