"""GroupSort against a stable torch.sort, bit for bit."""

import math
import os

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from sites import POINT_SITES, backend_fixture
from torch.autograd import gradcheck, gradgradcheck

from warfast import ops

backend = backend_fixture(POINT_SITES)

DTYPES = [torch.float32, torch.float64, torch.bfloat16, torch.float16]
AWKWARD = torch.tensor([0, -0.0, 1, 1, -1, math.inf, -math.inf, math.nan, -math.nan, 1e-40, 1e-7])


def assert_sorts_as_torch(x, size, dim, descending, backend="auto"):
    def stable(x):
        groups = x.unflatten(dim, (x.shape[dim] // size, size))
        return groups.sort(dim=dim + 1, descending=descending, stable=True)[0].reshape(x.shape)

    x = x.detach().requires_grad_()
    gradient = torch.randn(x.shape).to(x.dtype)
    ours, expected = ops.group_sort(x, size, dim, descending, backend=backend), stable(x)
    torch.testing.assert_close(ours, expected, rtol=0, atol=0, equal_nan=True)
    assert torch.equal(ours.signbit() & (ours == 0), expected.signbit() & (expected == 0))
    assert ours.stride() == torch.empty_like(x).stride()
    assert torch.equal(*(torch.autograd.grad(y, x, gradient)[0] for y in (ours, expected)))


def awkward(shape, dtype):
    special = AWKWARD[torch.randint(len(AWKWARD), shape)].double()
    return torch.where(torch.rand(shape) < 0.4, special, torch.randn(shape).double()).to(dtype)


def test_order(backend):
    x = torch.tensor([9.0, 6, 10, 8, 6, 10, 7, 9, 5, 9, 6, 4, 5, 8, 8])
    down, up = (ops.group_sort(x, 3, descending=flag, backend=backend) for flag in (True, False))
    assert down.tolist() == [10, 9, 6, 10, 8, 6, 9, 7, 5, 9, 6, 4, 8, 8, 5]
    assert up.tolist() == [6, 9, 10, 6, 8, 10, 5, 7, 9, 4, 6, 9, 5, 8, 8]
    assert ops.group_sort(x, None, backend=backend).tolist() == sorted(x.tolist(), reverse=True)


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize(
    "size",
    [1, 2, 3, 4, 8, 16, 257, *(pytest.param(n, marks=pytest.mark.long) for n in (100, 256, 1000))],
)
def test_ties_nan_and_infinities(backend, dtype, size):
    for inner, descending in [(1, True), (1, False), (3, False), (37, True)]:
        assert_sorts_as_torch(awkward((7, 3 * size, inner), dtype), size, 1, descending, backend)


@settings(max_examples=150)
@given(st.data())
def test_any_shape_and_strides(data):
    shape = data.draw(st.lists(st.sampled_from([0, 1, 1, 2, 3, 5, 17, 33]), min_size=1, max_size=3))
    dim, size = data.draw(st.integers(0, len(shape) - 1)), data.draw(st.integers(1, 9))
    shape[dim] *= size
    order = data.draw(st.permutations(range(len(shape))))
    step = data.draw(st.sampled_from([0, 1, 1, 2]))
    stored = [shape[axis] for axis in order]
    x = awkward([stored[0] * step or 1, *stored[1:]], data.draw(st.sampled_from(DTYPES)))
    x = x[::step][: stored[0]] if step else x.expand(stored)
    x = x.permute([order.index(axis) for axis in range(len(shape))])
    assert_sorts_as_torch(x, size, dim, data.draw(st.booleans()))


@pytest.mark.parametrize("size", [2, 6, 8])
@pytest.mark.parametrize("layout", [torch.contiguous_format, torch.channels_last])
@pytest.mark.long
def test_images_on_several_threads(backend, size, layout):
    x = torch.randn(5, 24, 45, 43).contiguous(memory_format=layout)
    assert_sorts_as_torch(x, size, 1, True, backend)


@pytest.mark.parametrize("size", [2, 3])
def test_derivatives(backend, size):
    x = torch.randn(3, 6, dtype=torch.float64, requires_grad=True)

    def function(x):
        return ops.group_sort(x, size, backend=backend).square()

    assert gradcheck(function, x)
    assert gradgradcheck(function, x)


def test_the_result_may_be_changed_in_place():
    x = torch.tensor([1.0, 2], requires_grad=True)
    ops.group_sort(x).mul_(torch.tensor([3, 4])).sum().backward()
    assert x.grad.tolist() == [4, 3]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((torch.ones(2, 5),), "5 values along dim -1, which are not groups of 2"),
        ((torch.ones(4), 0), "group_size must be at least 1"),
        ((torch.ones(4), 2, 1), "dim 1 is out of range"),
        ((torch.arange(4),), "not torch.int64"),
        (([1.0, 2.0],), "must be a tensor, not list"),
    ],
)
def test_bad_input(arguments, message):
    with pytest.raises((ValueError, TypeError, IndexError), match=message):
        ops.group_sort(*arguments)


@pytest.mark.skipif(not os.environ.get("WARFAST_HUGE"), reason="takes 11 GB: set WARFAST_HUGE=1")
def test_more_than_two_billion_elements():
    x = torch.zeros(2**31 + 64, dtype=torch.bfloat16)
    x[-6:] = torch.arange(6)
    assert ops.group_sort(x)[-6:].tolist() == [1, 0, 3, 2, 5, 4]
    assert ops.group_sort(x, 3)[-6:].tolist() == [2, 1, 0, 5, 4, 3]
    del x
    rows = torch.zeros(2**25 + 1, 64)
    rows[-1] = 1
    assert ops.nearest(torch.ones(1, 64), rows) == (0, 2**25)
