"""Björck against SciPy's polar decomposition and the reference."""

import math

import pytest
import scipy.linalg
import torch
from hypothesis import given
from hypothesis import strategies as st
from sites import NETWORK_SITES, backend_fixture
from torch.autograd import gradcheck, gradgradcheck
from torch.testing import assert_close

from warfast import ops

backend = backend_fixture(NETWORK_SITES)

dtypes = pytest.mark.parametrize("dtype", [torch.float32, torch.float64])


def with_spectrum(m, n, singular_values):
    u, _, vh = torch.linalg.svd(torch.randn(m, n, dtype=torch.float64), full_matrices=False)
    return u * singular_values @ vh


def assert_polar(w, backend, condition):
    ours = ops.bjorck(w, backend=backend).double()
    expected = torch.from_numpy(scipy.linalg.polar(w.double().numpy())[0])
    eps = torch.finfo(w.dtype).eps
    assert_close(ours, expected, rtol=0, atol=eps * (40 + condition))
    assert (torch.linalg.svdvals(ours) - 1).abs().max() < 30 * eps


@dtypes
@pytest.mark.parametrize("shape", [(1, 1), (1, 9), (17, 1), (32, 16), (19, 70), (130, 129)])
@pytest.mark.parametrize("condition", [1, 3, 1e4])
def test_the_polar_factor(backend, dtype, shape, condition):
    spectrum = torch.logspace(0, -math.log10(condition), min(shape), dtype=torch.float64)
    assert_polar(with_spectrum(*shape, spectrum).to(dtype), backend, condition)


@dtypes
@pytest.mark.parametrize("scale", [1e-6, 1e6, 1e-36, 1e36])
def test_any_scale(backend, dtype, scale):
    assert_polar(torch.randn(20, 7, dtype=dtype) * scale, backend, 10)


@dtypes
@pytest.mark.parametrize("odd_one", [1e-3, 0.9, 0.999, 1.001, 1.1, 1e3])
def test_one_singular_value_apart(backend, dtype, odd_one):
    spectrum = torch.tensor([odd_one] + [1] * 63, dtype=torch.float64)
    assert_polar(with_spectrum(64, 64, spectrum).to(dtype), backend, max(odd_one, 1 / odd_one))


@dtypes
@pytest.mark.parametrize("iterations", [None, 1, 30])
def test_matrices_that_lack_their_rank(backend, dtype, iterations):
    w = torch.randn(4, 12, 8, dtype=dtype)
    w[0], w[1], w[2, :, 3] = 0, 1, 0
    w[3] = w[3, :, :2] @ torch.randn(2, 8, dtype=dtype)
    factor = ops.bjorck(w.requires_grad_(), iterations, backend=backend)
    singular = torch.linalg.svdvals(factor.double())
    assert singular.max() <= 1 + 1e-6
    assert not factor[0].any()
    assert torch.autograd.grad(factor, w, torch.randn_like(w))[0].isfinite().all()
    if iterations is None:
        assert_close(singular[2], torch.tensor([1.0] * 7 + [0]).double(), rtol=0, atol=1e-5)


@pytest.mark.parametrize("bad", [math.nan, math.inf])
def test_a_matrix_that_is_not_finite_spoils_only_itself(backend, bad):
    w = torch.eye(5).repeat(3, 1, 1)
    w[1, 2, 3] = bad
    factor = ops.bjorck(w, backend=backend)
    assert factor[1].isnan().all()
    assert_close(factor[::2], w[::2])


@given(
    st.lists(st.integers(0, 3), max_size=2),
    st.integers(0, 40),
    st.integers(0, 40),
    st.none() | st.integers(1, 12),
    st.booleans(),
)
def test_any_batch_agrees_with_the_reference(batch, m, n, iterations, transposed):
    w = torch.randn(*batch, m, n, dtype=torch.float64)
    w = (w.mT if transposed else w).requires_grad_()
    gradient = torch.randn_like(w)
    ours, expected = (ops.bjorck(w, iterations, backend=name) for name in ("cpu", "reference"))
    assert_close(ours, expected)
    assert_close(*(torch.autograd.grad(y, w, gradient) for y in (ours, expected)))


@pytest.mark.parametrize("shape", [(40, 7, 3), (3, 45, 37), (20, 130, 120), (1, 120, 170)])
@pytest.mark.parametrize("iterations", [None, 2])
def test_batches_of_each_size(backend, shape, iterations):
    """A GPU gives a matrix a warp, a block with or without shared memory, or the whole grid."""
    w, gradient = torch.randn(shape, requires_grad=True), torch.randn(shape)
    ours, expected = (ops.bjorck(w, iterations, backend=name) for name in (backend, "reference"))
    assert_close(ours, expected)
    slopes = [torch.autograd.grad(y, w, gradient) for y in (ours, expected)]
    assert_close(*slopes, rtol=1e-3, atol=1e-4)


@pytest.mark.parametrize("shape", [(5, 3), (2, 3, 4), (4, 4)])
@pytest.mark.parametrize("iterations", [None, 2])
def test_derivatives(backend, shape, iterations):
    w = torch.randn(shape, dtype=torch.float64, requires_grad=True)
    assert gradcheck(lambda w: ops.bjorck(w, iterations, backend=backend), w)


def test_second_derivatives():
    assert gradgradcheck(ops.bjorck, torch.randn(4, 3, dtype=torch.float64, requires_grad=True))


@pytest.mark.parametrize("orthonormal", [False, True])
def test_the_gradient_in_float32(backend, orthonormal):
    w = torch.randn(150, 100)
    w, gradient = (ops.bjorck(w) if orthonormal else w).requires_grad_(), torch.randn(150, 100)
    ours, expected = (
        torch.autograd.grad(ops.bjorck(w, backend=name), w, gradient)[0]
        for name in (backend, "reference")
    )
    assert (ours - expected).norm() < 1e-5 * expected.norm()


@pytest.mark.parametrize("shape", [(300, 8, 5), (2, 130, 200)])
def test_threads_change_nothing(on_threads, shape):
    w = torch.randn(shape, requires_grad=True)

    def run():
        return (factor := ops.bjorck(w)), torch.autograd.grad(factor, w, w.flip(-1))

    assert_close(on_threads(3, run), on_threads(1, run), rtol=0, atol=0)


def test_half_precision():
    w = torch.randn(9, 4).bfloat16()
    assert torch.equal(ops.bjorck(w), ops.bjorck(w.float()).bfloat16())


def test_bad_input():
    with pytest.raises(ValueError, match=r"a matrix.*\(3,\)"):
        ops.bjorck(torch.ones(3))
    with pytest.raises(ValueError, match="iterations must be at least 1"):
        ops.bjorck(torch.eye(3), 0)
