"""Mean distance and nearest row, through the public ops."""

from functools import partial

import numpy as np
import peers
import pytest
import torch
from sklearn.metrics import pairwise_distances_argmin_min, pairwise_distances_chunked

from warfast import ops

BLOCKS = (2_048, 8_192) if peers.ON_GPU else (32, 128, 512, 2_048)  # queries at a time


def numpy_squares(queries, rows, size):
    """Each block's squared distances, less the queries' squared norms, and those norms."""
    queries, rows = queries.numpy(), rows.numpy()
    row_norms = np.einsum("ij,ij->i", rows, rows)
    for start in range(0, len(queries), size):
        block = queries[start : start + size]
        squares = (-2 * block) @ rows.T
        squares += row_norms
        yield squares, np.einsum("ij,ij->i", block, block)


def numpy_mean(rows, size):
    means = []
    for squares, norms in numpy_squares(rows, rows, size):
        squares += norms[:, None]
        means.append(np.sqrt(np.abs(squares, out=squares), out=squares).mean(1))
    return np.concatenate(means)


def numpy_nearest(queries, rows, size):
    blocks = numpy_squares(queries, rows, size)
    return np.sqrt(np.abs(np.concatenate([s[range(len(s)), s.argmin(1)] + n for s, n in blocks])))


def sklearn_mean(rows, size):
    means = pairwise_distances_chunked(
        rows.numpy(),
        reduce_func=lambda block, _: block.mean(1),
        working_memory=size * len(rows) / 2**17,
    )
    return np.concatenate(list(means))


MEANS = {
    "warfast": lambda rows, size: ops.mean_distance(rows, rows),
    "cdist": lambda rows, size: torch.cat([torch.cdist(b, rows).mean(1) for b in rows.split(size)]),
    "NumPy": numpy_mean,
    "scikit-learn": sklearn_mean,
}
NEAREST = {
    "warfast": lambda queries, rows, size: ops.nearest(queries, rows).distance,
    "cdist": lambda q, r, size: torch.cat([torch.cdist(b, r).min(1)[0] for b in q.split(size)]),
    "NumPy": numpy_nearest,
    "scikit-learn": lambda q, r, size: pairwise_distances_argmin_min(q.numpy(), r.numpy())[1],
}
contenders = pytest.mark.parametrize("contender", list(MEANS)[: 2 if peers.ON_GPU else None])


def checked(function, expected):
    """`function` with its best size of block."""
    run = peers.fastest(partial(function, size) for size in BLOCKS)
    found = torch.as_tensor(run()[: len(expected)]).to(expected)
    torch.testing.assert_close(found, expected, rtol=1e-3, atol=2e-3)
    return run


@contenders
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
        *[(100_000, 16)] * peers.ON_GPU,
    ],
)
def test_mean_distance(race, size, columns, contender):
    rows = torch.randn(size, columns, device=peers.DEVICE)
    expected = ops.mean_distance(rows[:20], rows, backend="reference")
    run = checked(partial(MEANS[contender], rows), expected)
    group, target = (
        f"mean_distance, {size:,} x {columns}",
        5 if peers.ON_GPU else 10 if columns <= 32 else 3,
    )
    race(group, contender, run, target=target, flops=size * size * columns)


@contenders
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
    queries, rows = (torch.randn(n, columns, device=peers.DEVICE) for n in (count, size))
    expected = ops.nearest(queries[:20], rows, backend="reference").distance
    run = checked(partial(NEAREST[contender], queries, rows), expected)
    group, target = f"nearest, {count:,} in {size:,} x {columns}", 5 if columns <= 32 else 2
    race(group, contender, run, target=target)
