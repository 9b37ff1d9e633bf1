"""Reductions over pairwise distances, summed from differences as in csrc/cpu/panel.h.

A program takes a tile of queries through one span of the rows. Few queries make many spans.
"""

from typing import Any

import torch
import triton
import triton.language as tl
from torch import Tensor

TILE = 64
_PROGRAMS = 1024
_SHORTEST_SPAN = 16 * TILE


@triton.jit
def _my_share(query_count, row_count, span, TILE: tl.constexpr):
    """This program's queries, where their results go, and the start and end of its rows."""
    query = tl.program_id(0).to(tl.int64) * TILE + tl.arange(0, TILE)
    part = tl.program_id(1).to(tl.int64)
    return query, part * query_count + query, part * span, tl.minimum((part + 1) * span, row_count)


@triton.jit
def _gaps(queries, rows, query, row, query_count, end, columns, column):
    a = tl.load(queries + query * columns + column, query < query_count, other=0)
    b = tl.load(rows + row * columns + column, row < end, other=0)
    return a[:, None] - b[None, :]


@triton.jit
def _squares(queries, rows, query, row, query_count, end, columns, TILE: tl.constexpr):
    total = tl.zeros([TILE, TILE], queries.dtype.element_ty)
    # Long sums go 32 columns at a time, which keeps them accurate.
    for first in range(0, columns, 32):
        part = tl.zeros([TILE, TILE], queries.dtype.element_ty)
        for column in range(first, tl.minimum(first + 32, columns)):
            gap = _gaps(queries, rows, query, row, query_count, end, columns, column)
            part += gap * gap
        total += part
    return total


@triton.jit
def _root(squares):
    # In float32, tl.sqrt is an approximation.
    return tl.sqrt_rn(squares) if squares.dtype == tl.float32 else tl.sqrt(squares)


@triton.jit
def sum_kernel(
    queries,
    rows,
    sums,
    CLOSENESS: tl.constexpr,
    query_count,
    row_count,
    columns,
    span,
    TILE: tl.constexpr,
):
    query, slot, begin, end = _my_share(query_count, row_count, span, TILE)
    total = tl.zeros([TILE], tl.float64)
    for first in range(begin, end, TILE):
        row = first + tl.arange(0, TILE).to(tl.int64)
        distances = _root(_squares(queries, rows, query, row, query_count, end, columns, TILE))
        if CLOSENESS:
            distances = 1 / (1 + distances)
        total += tl.sum(tl.where(row[None, :] < end, distances, 0), 1).to(tl.float64)
    tl.store(sums + slot, total, query < query_count)


@triton.jit
def direction_kernel(
    queries, rows, weights, sums, query_count, row_count, columns, span, TILE: tl.constexpr
):
    query, slot, begin, end = _my_share(query_count, row_count, span, TILE)
    for first in range(begin, end, TILE):
        row = first + tl.arange(0, TILE).to(tl.int64)
        squares = _squares(queries, rows, query, row, query_count, end, columns, TILE)
        weight = tl.load(weights + row, row < end, other=0)
        pull = weight[None, :] / tl.where(squares == 0, float("inf"), _root(squares))
        for column in range(columns):
            gap = _gaps(queries, rows, query, row, query_count, end, columns, column)
            total = tl.sum(pull * gap, 1).to(tl.float64)
            # No other program adds to these, so the order is fixed.
            tl.atomic_add(sums + slot * columns + column, total, query < query_count, "relaxed")


@triton.jit
def nearest_kernel(
    queries, rows, keys, positions, query_count, row_count, columns, span, TILE: tl.constexpr
):
    """A key is a squared distance, or -1 for NaN, which wins as in torch.min."""
    query, slot, begin, end = _my_share(query_count, row_count, span, TILE)
    best = tl.full([TILE], float("inf"), queries.dtype.element_ty)
    best_row = begin + tl.zeros([TILE], tl.int64)
    for first in range(begin, end, TILE):
        row = first + tl.arange(0, TILE).to(tl.int64)
        squares = _squares(queries, rows, query, row, query_count, end, columns, TILE)
        key = tl.where(row[None, :] < end, tl.where(squares != squares, -1, squares), float("inf"))
        least, place = tl.min(key, 1, return_indices=True, return_indices_tie_break_left=True)
        best_row = tl.where(least < best, first + place.to(tl.int64), best_row)
        best = tl.minimum(least, best)
    tl.store(keys + slot, best, query < query_count)
    tl.store(positions + slot, best_row, query < query_count)


class _Grid:
    def __init__(self, queries: Tensor, rows: Tensor) -> None:
        self.queries, self.rows = queries, rows
        self.tiles = max(1, triton.cdiv(len(queries), TILE))
        span = max(_SHORTEST_SPAN, triton.cdiv(len(rows), triton.cdiv(_PROGRAMS, self.tiles)))
        self.span = triton.cdiv(span, TILE) * TILE
        self.spans = triton.cdiv(len(rows), self.span)

    def results(self, dtype: torch.dtype, *shape: int) -> Tensor:
        return self.rows.new_zeros(self.spans, len(self.queries), *shape, dtype=dtype)

    def launch(self, kernel: Any, *arguments: Any) -> None:
        sizes = len(self.queries), *self.rows.shape, self.span
        with torch.cuda.device_of(self.rows):
            kernel[self.tiles, self.spans](self.queries, self.rows, *arguments, *sizes, TILE)


def mean_distance(queries: Tensor, rows: Tensor, closeness: bool, means: Tensor) -> None:
    grid = _Grid(queries, rows)
    sums = grid.results(torch.float64)
    grid.launch(sum_kernel, sums, closeness)
    means.copy_(sums.sum(0) / len(rows))


def mean_direction(queries: Tensor, rows: Tensor, weights: Tensor, means: Tensor) -> None:
    grid = _Grid(queries, rows)
    sums = grid.results(torch.float64, rows.shape[1])
    grid.launch(direction_kernel, weights, sums)
    means.copy_(sums.sum(0) / len(rows))


def nearest(queries: Tensor, rows: Tensor, distances: Tensor, positions: Tensor) -> None:
    grid = _Grid(queries, rows)
    keys, found = grid.results(rows.dtype), grid.results(torch.int64)
    grid.launch(nearest_kernel, keys, found)
    best, span = keys.min(0)
    torch.sqrt(best, out=distances)
    positions.copy_(found.gather(0, span[None])[0])
