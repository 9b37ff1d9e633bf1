"""Reductions over the Euclidean distances between two sets of points."""

from typing import Any, NamedTuple

import torch
from torch import Tensor

from warfast import backends
from warfast.backends import reference
from warfast.ops.operator import Operator, check_floats, needs_plain_torch, widened


class Nearest(NamedTuple):
    distance: Tensor
    position: Tensor


def mean_distance(queries: Tensor, rows: Tensor, *, backend: str = "auto") -> Tensor:
    """Each query's mean distance to the rows, without a distance matrix.

    Both are points x columns. Pass one tensor as both, and each pair is measured only once.
    """
    queries, rows = _points(queries, rows)
    if needs_plain_torch(backend):
        return reference.mean_distance(queries, rows)
    means: Tensor = _mean_distance(queries, rows, backend)
    return means


def nearest(queries: Tensor, rows: Tensor, *, backend: str = "auto") -> Nearest:
    """Each query's distance to its nearest row, and the position of the first such row.

    Both are points x columns. No distance matrix is built.
    """
    queries, rows = _points(queries, rows)
    if needs_plain_torch(backend):
        return Nearest(*reference.nearest(queries, rows))
    return Nearest(*_nearest(queries, rows, backend))


def _points(queries: Tensor, rows: Tensor) -> tuple[Tensor, Tensor]:
    """Both in one type, of at least float32."""
    for name, points in (("queries", queries), ("rows", rows)):
        check_floats(name, points)
        if points.ndim != 2:
            raise ValueError(
                f"{name} must be points x columns, not of the shape {tuple(points.shape)}"
            )
    if queries.shape[1] != rows.shape[1]:
        raise ValueError(f"queries have {queries.shape[1]} columns, but rows have {rows.shape[1]}")
    if rows.numel() == 0:
        raise ValueError(f"rows must not be empty, but have the shape {tuple(rows.shape)}")
    if queries.device != rows.device:
        raise ValueError(f"queries are on {queries.device}, but rows are on {rows.device}")
    if queries is rows:
        return (widened(rows),) * 2
    common = torch.promote_types(queries.dtype, rows.dtype)
    return widened(queries.to(common)), widened(rows.to(common))


def _save_means(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
    queries, rows, ctx.backend = inputs
    ctx.save_for_backward(queries, rows)


def _means_backward(ctx: Any, gradient: Tensor) -> Any:
    queries, rows = ctx.saved_tensors
    of_queries = of_rows = None
    if ctx.needs_input_grad[0]:
        ones = rows.new_ones(rows.shape[0])
        of_queries = gradient[:, None] * _mean_direction(queries, rows, ones, ctx.backend)
    if ctx.needs_input_grad[1] and queries.shape[0]:
        weights = gradient * (queries.shape[0] / rows.shape[0])
        of_rows = _mean_direction(rows, queries, weights, ctx.backend)
    return of_queries, of_rows, None


def _save_nearest(ctx: Any, inputs: tuple[Any, ...], output: tuple[Tensor, Tensor]) -> None:
    ctx.save_for_backward(*inputs[:2], *output)


def _nearest_backward(ctx: Any, gradient: Tensor, _: Any) -> Any:
    queries, rows, distance, position = ctx.saved_tensors
    slope = gradient / distance.masked_fill(distance == 0, torch.inf)
    of_queries = (queries - rows[position]) * slope[:, None]
    return of_queries, torch.zeros_like(rows).index_add(0, position, -of_queries), None


def _kernel(name: str) -> Any:
    def run(*inputs: Any) -> Any:
        *tensors, backend = inputs
        kernel = getattr(backends.resolve(backend, tensors[0].device), name)
        return kernel(*(tensor.contiguous() for tensor in tensors))

    return run


_mean_distance = Operator(
    "mean_distance(Tensor queries, Tensor rows, str backend) -> Tensor",
    kernel=_kernel("mean_distance"),
    fake=lambda queries, *_: queries.new_empty(queries.shape[0]),
    save=_save_means,
    backward=_means_backward,
)

_mean_direction = Operator(
    "mean_direction(Tensor queries, Tensor rows, Tensor weights, str backend) -> Tensor",
    kernel=_kernel("mean_direction"),
    fake=lambda queries, *_: queries.new_empty(queries.shape),
)

_nearest = Operator(
    "nearest(Tensor queries, Tensor rows, str backend) -> (Tensor, Tensor)",
    kernel=_kernel("nearest"),
    fake=lambda queries, *_: (
        queries.new_empty(queries.shape[0]),
        queries.new_empty(queries.shape[0], dtype=torch.int64),
    ),
    save=_save_nearest,
    backward=_nearest_backward,
)
