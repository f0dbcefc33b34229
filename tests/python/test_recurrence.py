"""Recurrent layers run on hone's kernels, and a long sequence reuses one program."""

import pytest
import torch
from torch import nn
from torch.testing import assert_close

pytestmark = pytest.mark.usefixtures("every_kernel_wins")


@pytest.fixture(autouse=True)
def dynamo_traces_them():
    with torch._dynamo.config.patch(allow_rnn=True), torch.no_grad():
        torch.manual_seed(0)
        yield


@pytest.mark.parametrize(
    "make",
    [
        lambda: nn.LSTM(128, 16, 2, batch_first=True, bidirectional=True),
        lambda: nn.GRU(128, 16, bias=False),
        lambda: nn.RNN(128, 16, nonlinearity="relu"),
    ],
)
def test_a_short_sequence_is_one_part(make, warm, launches):
    layer, x = make(), torch.randn(11, 3, 128).transpose(0, 1)
    assert_close(warm(lambda x: layer(x), x)(x), layer(x), check_stride=True)
    assert len(launches) == 1


def test_the_runs_of_a_long_sequence_share_a_program(warm, launches, builds):
    layer, x, state = nn.GRU(32, 32, 2), torch.randn(96, 4, 32), torch.randn(2, 4, 32)
    assert_close(warm(lambda *given: layer(*given), x, state)(x, state), layer(x, state))
    assert len(launches) >= 6 and sum("sigmoid" in task for task, _ in builds) == 1
