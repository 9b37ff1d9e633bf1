"""Reductions over pairwise distances, summed from differences as in csrc/cpu/panel.h.

A program takes a tile of queries through one span of the rows. Few queries make many spans. The
kernels read points by columns, padded to whole tiles, so that their inner loop needs no masks.
"""

from typing import Any, NamedTuple

import torch
import triton
import triton.language as tl
from torch import Tensor

_PROGRAMS = 4096
_SHORTEST_SPAN = 128
_TILE_BYTES = 32 << 10
_MOST_QUERIES = 1024
_WARPS = 4


class Tile(NamedTuple):
    """Each thread holds a few queries and, if the tile is wide, all of its rows."""

    rows: int
    queries: int

    @classmethod
    def fitting(cls, query_count: int, itemsize: int) -> "Tile":
        queries = 128 if query_count <= 128 else _MOST_QUERIES * 4 // itemsize
        return cls(_TILE_BYTES // itemsize // queries, queries)


@triton.jit
def _my_share(query_count, row_count, span, QUERIES: tl.constexpr):
    """This program's queries, where their results go, and the start and end of its rows."""
    query = tl.program_id(0).to(tl.int64) * QUERIES + tl.arange(0, QUERIES)
    part = tl.program_id(1).to(tl.int64)
    return query, part * query_count + query, part * span, tl.minimum((part + 1) * span, row_count)


@triton.jit
def _gaps(queries, rows, query_stride, row_stride, column, ROWS: tl.constexpr):
    column = tl.cast(column, tl.int64)
    b = tl.load(rows + column * row_stride + tl.arange(0, ROWS)[:, None])
    return tl.load(queries + column * query_stride) - b


@triton.jit
def _squares(
    queries, rows, query_stride, row_stride, columns, ROWS: tl.constexpr, LONG: tl.constexpr
):
    """Rows x queries. `queries` points at each query, and `rows` at the first row."""
    total = tl.zeros([ROWS, queries.shape[1]], rows.dtype.element_ty)
    # Long sums go 32 columns at a time, which keeps them accurate.
    for first in range(0, columns if LONG else 1, 32):
        gap = _gaps(queries, rows, query_stride, row_stride, first, ROWS)
        part = gap * gap
        for column in range(first + 1, tl.minimum(first + 32, columns)):
            gap = _gaps(queries, rows, query_stride, row_stride, column, ROWS)
            part += gap * gap
        total = total + part if LONG else part
    return total


@triton.jit
def _root(squares):
    if squares.dtype == tl.float32:
        # tl.sqrt is an approximation, and tl.sqrt_rn takes this Newton step behind a branch.
        inverse = tl.rsqrt(tl.maximum(squares, 1.1754944e-38))
        root = squares * inverse
        root = tl.fma(tl.fma(-root, root, squares), 0.5 * inverse, root)
        return tl.where(squares < float("inf"), root, squares)
    else:
        return tl.sqrt(squares)


@triton.jit
def sum_kernel(
    queries, rows, sums, CLOSENESS: tl.constexpr,
    query_count, row_count, query_stride, row_stride, columns, span,
    ROWS: tl.constexpr, QUERIES: tl.constexpr, LONG: tl.constexpr,
):  # fmt: skip
    query, slot, begin, end = _my_share(query_count, row_count, span, QUERIES)
    queries += query[None, :]
    total = tl.zeros([QUERIES], tl.float64)
    for first in range(begin, end, ROWS):
        squares = _squares(queries, rows + first, query_stride, row_stride, columns, ROWS, LONG)
        distances = _root(squares)
        if CLOSENESS:
            distances = 1 / (1 + distances)
        inside = tl.arange(0, ROWS)[:, None] < tl.minimum(end - first, ROWS).to(tl.int32)
        total += tl.sum(tl.where(inside, distances, 0), 0).to(tl.float64)
    tl.store(sums + slot, total, query < query_count)


@triton.jit
def direction_kernel(
    queries, rows, weights, sums,
    query_count, row_count, query_stride, row_stride, columns, span,
    ROWS: tl.constexpr, QUERIES: tl.constexpr, LONG: tl.constexpr,
):  # fmt: skip
    query, slot, begin, end = _my_share(query_count, row_count, span, QUERIES)
    queries += query[None, :]
    for first in range(begin, end, ROWS):
        squares = _squares(queries, rows + first, query_stride, row_stride, columns, ROWS, LONG)
        row = first + tl.arange(0, ROWS).to(tl.int64)[:, None]
        weight = tl.load(weights + row, row < end, other=0)
        pull = weight / tl.where(squares == 0, float("inf"), _root(squares))
        for column in range(columns):
            gap = _gaps(queries, rows + first, query_stride, row_stride, column, ROWS)
            total = tl.sum(pull * gap, 0).to(tl.float64)
            # No other program adds to these, so the order is fixed.
            tl.atomic_add(sums + slot * columns + column, total, query < query_count, "relaxed")


@triton.jit
def nearest_kernel(
    queries, rows, keys, positions,
    query_count, row_count, query_stride, row_stride, columns, span,
    ROWS: tl.constexpr, QUERIES: tl.constexpr, LONG: tl.constexpr,
):  # fmt: skip
    """A key is a squared distance, or -1 for NaN, which wins as in torch.min."""
    query, slot, begin, end = _my_share(query_count, row_count, span, QUERIES)
    queries += query[None, :]
    best = tl.full([QUERIES], float("inf"), rows.dtype.element_ty)
    best_row = begin + tl.zeros([QUERIES], tl.int64)
    place = tl.arange(0, ROWS)[:, None]
    for first in range(begin, end, ROWS):
        squares = _squares(queries, rows + first, query_stride, row_stride, columns, ROWS, LONG)
        inside = place < tl.minimum(end - first, ROWS).to(tl.int32)
        key = tl.where(inside, tl.where(squares != squares, -1, squares), float("inf"))
        least = tl.min(key, 0)
        found = tl.min(tl.where(key == least[None, :], place, ROWS), 0)
        best_row = tl.where(least < best, first + found.to(tl.int64), best_row)
        best = tl.minimum(least, best)
    tl.store(keys + slot, best, query < query_count)
    tl.store(positions + slot, best_row, query < query_count)


def _whole(count: int, size: int) -> int:
    return -(-count // size)


def _by_columns(points: Tensor, tile: int) -> Tensor:
    count, columns = points.shape
    padded = points.new_zeros(columns, max(1, _whole(count, tile)) * tile)
    padded[:, :count] = points.detach().T
    return padded


class _Grid:
    def __init__(self, queries: Tensor, rows: Tensor) -> None:
        self.counts = len(queries), len(rows)
        self.tile = Tile.fitting(len(queries), rows.element_size())
        self.queries = _by_columns(queries, self.tile.queries)
        self.rows = self.queries if rows is queries else _by_columns(rows, self.tile.rows)
        self.tiles = self.queries.shape[1] // self.tile.queries
        span = max(_SHORTEST_SPAN, _whole(len(rows), _whole(_PROGRAMS, self.tiles)))
        self.span = _whole(span, self.tile.rows) * self.tile.rows
        self.spans = _whole(len(rows), self.span)

    def results(self, dtype: torch.dtype, *shape: int) -> Tensor:
        return self.rows.new_empty(self.spans, self.counts[0], *shape, dtype=dtype)

    def launch(self, kernel: Any, *arguments: Any) -> None:
        columns, row_stride = self.rows.shape
        sizes = *self.counts, self.queries.shape[1], row_stride, columns, self.span, *self.tile
        with torch.cuda.device_of(self.rows):
            kernel[self.tiles, self.spans](
                self.queries, self.rows, *arguments, *sizes, columns > 32, num_warps=_WARPS
            )


def mean_distance(queries: Tensor, rows: Tensor, closeness: bool, means: Tensor) -> None:
    grid = _Grid(queries, rows)
    sums = grid.results(torch.float64)
    grid.launch(sum_kernel, sums, closeness)
    torch.div(sums.sum(0), len(rows), out=means)


def mean_direction(queries: Tensor, rows: Tensor, weights: Tensor, means: Tensor) -> None:
    grid = _Grid(queries, rows)
    sums = grid.results(torch.float64, rows.shape[1]).zero_()
    grid.launch(direction_kernel, weights, sums)
    torch.div(sums.sum(0), len(rows), out=means)


def nearest(queries: Tensor, rows: Tensor, distances: Tensor, positions: Tensor) -> None:
    grid = _Grid(queries, rows)
    keys, found = grid.results(rows.dtype), grid.results(torch.int64)
    grid.launch(nearest_kernel, keys, found)
    best, span = keys.min(0)
    torch.sqrt(best, out=distances)
    torch.gather(found, 0, span[None], out=positions[None])
