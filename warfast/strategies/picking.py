"""Steps that several strategies share."""

from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor

from warfast.progress import progress
from warfast.strategies.round import Round

_MOST_COLUMNS = 128


def without_outliers(state: Round, merit: Tensor, alpha: float, exact: bool = False) -> Tensor:
    """merit / (the mean distance to the pool, or to a sample of it)^alpha, up to a factor."""
    if alpha == 0:
        return merit
    view, key = state.view, ("penalty", exact)
    if key not in view.cache:
        others = view.rows if exact or view.typical.all() else view.rows[view.typical]
        view.cache[key] = state.backend.mean_distance(view.rows, others).clamp(min=1e-6)
    return merit * (view.cache[key].min() / view.cache[key]) ** alpha


def doubt(state: Round, merit: Tensor) -> Tensor:
    """A weight for drawing rows, which leaves none out of reach."""
    return ((merit / merit.max().clamp(min=1e-30)).square() + 1e-9) * state.view.stands_for


def in_parts(count: int, size: int) -> Iterator[int]:
    """The sizes of the parts in which to pick a batch, with its progress."""
    with progress("Picking", count, "rows") as report:
        for done in range(0, count, size):
            report(done)
            yield min(size, count - done)


def highest(state: Round, scores: Tensor, count: int) -> Tensor:
    """The candidates with the highest scores. Ties go to the lowest row."""
    rows = state.candidates.nonzero()[:, 0]
    return rows[scores[rows].argsort(descending=True, stable=True)[:count]]


def weighted_sample(weights: Tensor, count: int, rng: np.random.Generator) -> tuple[Tensor, Tensor]:
    """Ascending positions drawn without replacement, and the weight that each stands for."""
    if count >= len(weights):
        return torch.arange(len(weights), device=weights.device), weights
    noise = weights.new_tensor(rng.standard_exponential(len(weights), np.float32))
    keys, drawn = (weights / noise.clamp(min=1e-20)).topk(count + 1)
    drawn = drawn[:-1].sort().values
    chance = -torch.expm1(-weights[drawn] / keys[-1])  # of beating the first key that was left out
    return drawn, weights[drawn] / chance


def narrowed(rows: Tensor) -> Tensor:
    """Wide rows, folded into fewer columns with random signs. Distances change by about 6%."""
    count, columns = rows.shape
    if columns <= 2 * _MOST_COLUMNS:
        return rows
    signs = rows.new_tensor(np.random.default_rng(0).choice([-1, 1], columns))
    folded = rows.new_zeros(count, _MOST_COLUMNS)
    for part, sign in zip(rows.split(_MOST_COLUMNS, 1), signs.split(_MOST_COLUMNS), strict=True):
        folded[:, : len(sign)].addcmul_(part, sign)
    return folded
