"""Mean distance and nearest row, through the public ops."""

import numpy as np
import pytest
import torch
from sklearn.metrics import pairwise_distances_argmin_min, pairwise_distances_chunked

from warfast import ops

BLOCK = 256  # queries at a time: the peers' best of the powers of two from 64 to 4,096


def numpy_squares(queries, rows):
    """Each block's squared distances, less the queries' squared norms, and those norms."""
    queries, rows = queries.numpy(), rows.numpy()
    row_norms = np.einsum("ij,ij->i", rows, rows)
    for start in range(0, len(queries), BLOCK):
        block = queries[start : start + BLOCK]
        squares = (-2 * block) @ rows.T
        squares += row_norms
        yield squares, np.einsum("ij,ij->i", block, block)


def numpy_mean(rows):
    means = []
    for squares, norms in numpy_squares(rows, rows):
        squares += norms[:, None]
        means.append(np.sqrt(np.abs(squares, out=squares), out=squares).mean(1))
    return np.concatenate(means)


def numpy_nearest(queries, rows):
    found = [s[range(len(s)), s.argmin(1)] + norms for s, norms in numpy_squares(queries, rows)]
    return np.sqrt(np.abs(np.concatenate(found)))


def sklearn_mean(rows):
    means = pairwise_distances_chunked(
        rows.numpy(), reduce_func=lambda block, _: block.mean(1), working_memory=32
    )
    return np.concatenate(list(means))


MEANS = {
    "warfast": lambda rows: ops.mean_distance(rows, rows),
    "cdist": lambda rows: torch.cat([torch.cdist(b, rows).mean(1) for b in rows.split(BLOCK)]),
    "NumPy": numpy_mean,
    "scikit-learn": sklearn_mean,
}
NEAREST = {
    "warfast": lambda queries, rows: ops.nearest(queries, rows).distance,
    "cdist": lambda q, rows: torch.cat([torch.cdist(b, rows).min(1)[0] for b in q.split(BLOCK)]),
    "NumPy": numpy_nearest,
    "scikit-learn": lambda q, rows: pairwise_distances_argmin_min(q.numpy(), rows.numpy())[1],
}


def check(found, expected):
    np.testing.assert_allclose(found[: len(expected)], expected, rtol=1e-3, atol=2e-3)


@pytest.mark.parametrize("contender", MEANS)
@pytest.mark.parametrize(
    ("size", "columns"),
    [
        (777, 11),
        (20_000, 2),
        (20_000, 16),
        (20_000, 32),
        (9_001, 100),
        (10_000, 256),
        (5_000, 1_024),
    ],
)
def test_mean_distance(race, size, columns, contender):
    rows, function = torch.randn(size, columns), MEANS[contender]
    check(function(rows), ops.mean_distance(rows[:20], rows, backend="reference"))
    group, target = f"mean_distance, {size:,} x {columns}", 10 if columns <= 32 else 3
    race(group, contender, lambda: function(rows), target=target, flops=size * size * columns)


@pytest.mark.parametrize("contender", NEAREST)
@pytest.mark.parametrize(
    ("count", "size", "columns"),
    [
        (10_000, 20_000, 2),
        (10_000, 20_000, 16),
        (10_000, 20_000, 32),
        (7, 500_000, 11),
        (200_000, 50, 23),
        (3_001, 9_001, 100),
        (5_000, 10_000, 256),
        (2_500, 5_000, 1_024),
    ],
)
def test_nearest(race, count, size, columns, contender):
    queries, rows = torch.randn(count, columns), torch.randn(size, columns)
    function = NEAREST[contender]
    check(function(queries, rows), ops.nearest(queries[:20], rows, backend="reference").distance)
    group, target = f"nearest, {count:,} in {size:,} x {columns}", 5 if columns <= 32 else 2
    race(group, contender, lambda: function(queries, rows), target=target)
