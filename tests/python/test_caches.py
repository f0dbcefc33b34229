"""Inputs that a graph changes, such as KV caches, are updated where they lie."""

import hone
import pytest
import torch
import torch.nn.functional as F
from hone import building
from torch.testing import assert_close

pytestmark = pytest.mark.usefixtures("every_kernel_wins", "launches")
CAPACITY = 3000


def by_index(cache, new, at, start):
    cache[1].index_copy_(2, at, new)
    return cache[1]


def by_subscript(cache, new, at, start):
    cache[0][:, :, at] = new
    cache[1, :, :, at] = 2 * new
    return cache[0]


def by_slice(cache, new, at, start):
    cache[1, :2, :, start : start + new.shape[2]] = new
    return cache[1, :, :, : start + new.shape[2]]


def by_sequence(cache, new, at, start):
    cache[0].transpose(1, 2)[torch.arange(2)[:, None], at] += new.transpose(1, 2)
    return cache[0]


@pytest.mark.parametrize("store", [by_index, by_subscript, by_slice, by_sequence])
def test_only_the_new_rows_are_written(launches, builds, store):
    def step(cache, new, at, start):
        keys = store(cache, new, at, start)
        return F.scaled_dot_product_attention(new, keys, keys, torch.arange(keys.shape[2]) <= at[:, None])

    fast, cache = torch.compile(step, backend="hone"), torch.randn(2, 2, 3, CAPACITY, 16)
    twin = cache.clone()
    for start in (40, 43, 46, 100):
        new, at, version = torch.randn(2, 3, 3, 16), torch.arange(start, start + 3), cache._version
        launches.clear()
        assert_close((fast(cache, new, at, start), cache), (step(twin, new, at, start), twin))
        assert cache._version > version
    assert len(launches) == 1 and cache.data_ptr() in launches[0] and "keeps" not in hone.explain()
    for built in building.BUILT.values() if store is not by_sequence else ():
        assert {piece["kernel"] for piece in built.answer["pieces"]} == {"scatter", "attention"}
        assert built.answer["workspace_bytes"] < cache[0].nbytes


def test_a_bad_position_changes_nothing(warm):
    def step(cache, new, at):
        return cache.index_copy_(0, at, new).sum(0)

    cache, new = torch.zeros(CAPACITY, 64), torch.ones(2, 64)
    fast = warm(step, cache, new, torch.tensor([3, 5]))
    with pytest.raises(IndexError):
        fast(cache, new, torch.tensor([CAPACITY, 7]))
    assert cache.sum() == 128


def test_old_values_are_read_before_they_change(warm):
    def step(cache, new, at):
        before = cache * 2
        cache[at] = new + cache[at - 1]
        return before + cache.flip(0), cache[1:]

    cache, new, at = torch.randn(CAPACITY, 64), torch.randn(2, 64), torch.tensor([3, 4])
    fast = warm(step, cache, new, at)
    twin = cache.clone()
    got = fast(cache, new, at)
    assert_close((got, cache), (step(twin, new, at), twin))
    assert got[1].data_ptr() == cache[1:].data_ptr()


def test_both_the_position_and_the_length_may_be_dynamic(launches):
    def step(cache, new, start):
        cache[:, start : start + new.shape[1]] = new
        keys = cache[:, : start + new.shape[1]]
        return (new @ keys.mT).softmax(-1) @ keys

    fast, cache = torch.compile(step, backend="hone"), torch.randn(4, 64, 32)
    twin = cache.clone()
    for start, count in ((3, 5), (8, 7), (15, 9), (54, 10)):
        new = torch.randn(4, count, 32)
        launches.clear()
        assert_close((fast(cache, new, start), cache), (step(twin, new, start), twin), atol=1e-4, rtol=1e-4)
    assert launches and "keeps" not in hone.explain()


def test_a_graph_may_do_nothing_but_change_an_input_whose_elements_tie(warm):
    def step(order, x):
        order.copy_(x.topk(50).indices)

    order, x = torch.zeros(2, 50).long(), torch.randint(9, (2, 5000)).bfloat16()
    warm(step, order, x)
    assert torch.equal(order, x.argsort(dim=1, descending=True, stable=True)[:, :50])
