"""Mean distance and nearest row against SciPy's float64 distances."""

import math

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist
from sites import POINT_SITES, backend_fixture
from torch.autograd import gradcheck, gradgradcheck
from torch.testing import assert_close

from warfast import backends, ops

backend = backend_fixture(POINT_SITES)


def assert_matches_scipy(queries, rows, backend="auto"):
    matrix = torch.from_numpy(cdist(queries.double(), rows.double()))
    close = {"rtol": 20 * torch.finfo(rows.dtype).eps, "atol": 0, "check_dtype": False}
    assert_close(ops.mean_distance(queries, rows, backend=backend), matrix.mean(1), **close)
    distance, position = ops.nearest(queries, rows, backend=backend)
    assert_close(distance, matrix.amin(1), **close)
    assert_close(matrix[range(len(queries)), position], matrix.amin(1), **close)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
@pytest.mark.parametrize(
    ("queries", "rows", "columns"),
    [(0, 3, 2), (1, 1, 1), (17, 1, 300), (1, 9000, 3), (49, 17, 1), (70, 1100, 67), (4500, 70, 5)],
)
def test_ragged_sizes(backend, dtype, queries, rows, columns):
    points = torch.randn(queries + rows, columns, dtype=dtype)
    assert_matches_scipy(points[:queries], points[queries:], backend)


@pytest.mark.parametrize(
    "count", [1, 17, 64, 65, 128, 193, 1100, pytest.param(2500, marks=pytest.mark.long)]
)
def test_a_pools_own_rows(backend, count):
    rows = torch.randn(count, 3)
    assert_matches_scipy(rows, rows, backend)


@given(st.integers(1, 200), st.integers(1, 200), st.integers(1, 40), st.sampled_from([0, 1e3, 1e6]))
def test_any_strided_points_anywhere(queries, rows, columns, origin):
    points = (torch.randn(columns, 2 * (queries + rows)) + origin).T[::2]
    assert_matches_scipy(points[:queries], points[queries:])


def test_close_points_far_from_the_origin(backend):
    rows = torch.full((40, 1), 600_100.0)
    assert ops.mean_distance(rows[:30] - 100, rows, backend=backend).tolist() == [100] * 30
    assert ops.nearest(rows[:30] - 100, rows, backend=backend).distance.tolist() == [100] * 30


@pytest.mark.parametrize("columns", [8, 200])
@pytest.mark.long
def test_two_tight_clusters(backend, columns):
    points = torch.randn(1600, columns) * 0.01 + 1e4 * (torch.arange(1600) % 2)[:, None]
    assert_matches_scipy(points[:400], points[400:], backend)
    distance, position = ops.nearest(points, points, backend=backend)
    assert not distance.any()
    assert position.tolist() == list(range(1600))


@pytest.mark.long
def test_long_sums(backend):
    rows = torch.rand(10_000_000, 1) + 1
    mean = ops.mean_distance(torch.zeros(1, 1), rows, backend=backend)
    assert_close(mean.double(), rows.double().mean(0), rtol=2e-7, atol=0)


@pytest.mark.parametrize("columns", [2, pytest.param(130, marks=pytest.mark.long)])
def test_ties_go_to_the_first_row(backend, columns):
    rows = torch.randn(300, columns)
    position = ops.nearest(rows + 1e-4, rows.repeat(20, 1), backend=backend).position
    assert position.tolist() == list(range(300))


@pytest.mark.parametrize("columns", [2, pytest.param(130, marks=pytest.mark.long)])
@pytest.mark.filterwarnings("ignore:invalid value")  # from NumPy, in Triton's interpreter
def test_nan_spreads_as_in_torch(backend, columns):
    queries, rows = torch.randn(300, columns), torch.randn(5000, columns)
    queries[1, 0], rows[7, 0] = math.nan, math.inf
    found = ops.nearest(queries, rows, backend=backend)
    assert found.distance.isnan().nonzero().tolist() == [[1]]
    rows[3000, 1] = rows[4500, 1] = -math.nan
    found = ops.nearest(queries[2:], rows, backend=backend)
    assert found.distance.isnan().all()
    assert (found.position == 3000).all()
    assert ops.mean_distance(queries, rows, backend=backend).isnan().all()


def test_derivatives(backend):
    points = [torch.randn(n, 3, dtype=torch.float64, requires_grad=True) for n in (4, 7)]
    assert gradcheck(lambda q, r: ops.mean_distance(q, r, backend=backend), points)
    assert gradcheck(lambda r: ops.mean_distance(r, r, backend=backend), points[1])
    assert gradcheck(lambda q, r: ops.nearest(q, r, backend=backend).distance, points)
    assert gradgradcheck(lambda q, r: ops.nearest(q, r, backend=backend).distance, points)


def test_closeness(backend):
    rows, kernels = torch.randn(200, 3), backends.resolve(backend, torch.device("cpu"))
    expected = torch.from_numpy(1 / (1 + cdist(rows, rows))).mean(1).float()
    assert_close(kernels.mean_distance(rows, rows, closeness=True), expected)
    assert_close(kernels.mean_distance(rows[:9], rows, closeness=True), expected[:9])


def test_gradients_of_many_rows(backend):
    points = [torch.randn(n, 5, requires_grad=True) for n in (70, 4200)]
    weights = torch.randn(70)
    ours = torch.autograd.grad(ops.mean_distance(*points, backend=backend), points, weights)
    exact = torch.cdist(*(each.double() for each in points)).mean(1)
    assert_close(ours, torch.autograd.grad(exact, points, weights.double()), rtol=1e-4, atol=1e-7)


def test_a_second_derivative_of_the_mean_is_refused():
    rows = torch.randn(4, 2, requires_grad=True)
    (gradient,) = torch.autograd.grad(ops.mean_distance(rows, rows).sum(), rows, create_graph=True)
    with pytest.raises(RuntimeError, match="no second"):
        gradient.sum().backward()


def test_threads_change_nothing(on_threads):
    rows = torch.randn(7000, 4)

    def run():
        return ops.mean_distance(rows, rows), ops.mean_distance(rows[:5], rows)

    assert_close(on_threads(3, run), on_threads(1, run), rtol=0, atol=0)


@pytest.mark.parametrize("op", [ops.mean_distance, ops.nearest])
@pytest.mark.parametrize(
    ("queries", "rows", "message"),
    [
        (torch.ones(2, 3), torch.ones(2, 4), "3 columns, but rows have 4"),
        (torch.ones(2, 3), torch.ones(0, 3), "rows must not be empty"),
        (torch.ones(3), torch.ones(2, 3), "queries must be points x columns"),
        (torch.ones(2, 3), torch.ones(2, 3, device="meta"), "rows are on meta"),
    ],
)
def test_bad_input(op, queries, rows, message):
    with pytest.raises(ValueError, match=message):
        op(queries, rows)


SHAPES = {
    "round": lambda x: x,
    "heavy tails": lambda x: x / torch.rand(len(x), 1) ** 2,
    "one wide column": lambda x: x * torch.tensor([1e3] + [1] * (x.shape[1] - 1)),
    "whole numbers": lambda x: x.round(),
    "tiny and off centre": lambda x: x * 1e-12 + 1e-10,
    "nearly flat": lambda x: x[:, :2] @ torch.randn(2, x.shape[1]) + 1e-3 * x,
}


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize(("rows", "columns"), [(33_000, 13), (1_500, 77), (1_100, 4_000)])
def test_screening_by_bytes_misses_no_nearest_row(shape, rows, columns):
    points = SHAPES[shape](torch.randn(257 + rows, columns))
    found = ops.nearest(points[:257], points[257:])
    # Too few queries to be screened.
    expected = torch.cat([ops.nearest(part, points[257:])[0] for part in points[:257].split(200)])
    assert_close(found.distance, expected, rtol=1e-5, atol=0)
    gaps = points[:257].double() - points[257:][found.position]
    assert_close(found.distance, gaps.norm(dim=1).float(), rtol=1e-5, atol=0)
