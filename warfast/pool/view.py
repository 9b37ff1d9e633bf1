"""The rows that a strategy works on: all of a pool, or a draw from one pass over it."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from warfast.pool.arrays import Mask, Positions, contains
from warfast.pool.copies import hashes, originals, scrambled
from warfast.pool.ledger import Ledger
from warfast.pool.pool import Inputs, Pool

_DRAWN_FOR_A_PICK = 8
_LEAST_WEIGHT = 1e-12
_ENTRY = np.dtype([("key", "f4"), ("weight", "f4"), ("hash", "i8"), ("position", "i8")])


@dataclass(frozen=True)
class View:
    """Its rows are in the pool's order, and include all that are labelled or pending."""

    inputs: Inputs
    typical: Tensor
    """A mask of random rows that stand for the pool: all of a small one."""
    stands_for: Tensor
    """For how many distinct rows of the pool each was drawn. 0 for one that is not on offer."""
    cache: dict[Any, Tensor] = field(default_factory=dict)
    """For what depends on these rows alone."""

    @property
    def rows(self) -> Tensor:
        return self.inputs.scaled

    @cached_property
    def originals(self) -> Positions | None:
        return originals(self.rows)

    def holds(self, ascending: Positions) -> Mask:
        """A mask of its rows that are at these positions of the pool."""
        return contains(ascending, self.inputs.positions)


def whole(pool: Pool) -> View:
    return _view(pool, np.arange(pool.size), np.ones(pool.size))


def drawn(
    pool: Pool,
    ledger: Ledger,
    count: int,
    weigh: Callable[[Inputs], Tensor] | None,
    rng: np.random.Generator,
) -> View:
    """Free rows drawn in proportion to their weights, and those of the highest weights.

    A row's luck comes from its values. So copies share one draw, and the outcome does not depend
    on how the pool is cut into blocks or shards.
    """
    closed, salt = ledger.closed, int(rng.integers(2**63))
    # Each taken row may have a copy among the winners.
    size = max(len(pool.sample), _DRAWN_FOR_A_PICK * count) + len(ledger.taken)
    lucky, heavy = _Best(size + 1), _Best(count + len(ledger.taken))

    def search() -> tuple[NDArray[Any], NDArray[Any]]:
        for block in pool.blocks("Scoring", ledger.targets.shape[1]):
            start, row_hashes = int(block.positions[0]), hashes(block.scaled)
            noise = _exponential(scrambled(row_hashes + salt))
            weights = weigh(block).float() + _LEAST_WEIGHT if weigh else torch.ones_like(noise)
            first, end = closed.searchsorted([start, start + len(block)])
            weights[closed[first:end] - start] = 0
            lucky.add(weights / noise, weights, row_hashes, start)
            if weigh:
                heavy.add(weights, weights, row_hashes, start)
        return lucky.entries(), heavy.entries()

    of_lucky, of_heavy = zip(*pool.ranks.gather("scoring the pool", search), strict=True)
    winners, certain = lucky.merge(*of_lucky), heavy.merge(*of_heavy)["position"]
    if len(winners) > size:
        chance = -np.expm1(-winners["weight"][:-1] / winners["key"][-1])  # of beating the last
        winners = winners[:-1]
    else:  # every distinct row is here, and a batch may need copies too
        chance = np.ones(len(winners))
        copies = np.union1d(pool.sample.positions, np.arange(min(pool.size, len(closed) + count)))
        certain = copies[~contains(closed, copies)]

    everything = pool.sample.positions, ledger.taken, winners["position"], certain
    positions = np.unique(np.concatenate(everything))
    stands_for = np.zeros(len(positions))
    stands_for[positions.searchsorted(winners["position"])] = 1 / chance.clip(1e-30)
    stands_for[positions.searchsorted(certain)] = 1
    return _view(pool, positions, stands_for)


def _exponential(bits: Tensor) -> Tensor:
    """Standard exponential draws from random bits. The smallest, which win, are finely resolved."""
    uniform = (bits >> 11).bitwise_and_(2**53 - 1).add_(1).float().mul_(2**-53)
    return uniform.clamp_(max=1 - 2**-24).neg_().log1p_().neg_()


def _view(pool: Pool, positions: Positions, stands_for: NDArray[Any]) -> View:
    inputs = pool.take(positions)
    typical = torch.from_numpy(contains(pool.sample.positions, positions))
    return View(inputs, typical.to(pool.device), inputs.scaled.new_tensor(stands_for))


class _Best:
    """The distinct rows with the highest positive keys so far. Ties go to the lowest row."""

    def __init__(self, size: int) -> None:
        self.size, self.bar = size, 0.0
        self.parts, self.waiting, self.seen = [np.empty(0, _ENTRY)], 0, 0

    def add(self, keys: Tensor, weights: Tensor, row_hashes: Tensor, start: int) -> None:
        first = 0
        # No piece is longer than all before it, so the bar that they set lets few of its rows pass.
        while first < len(keys):
            piece = keys[first : first + max(2 * self.size, self.seen)]
            rows = (piece > self.bar).nonzero()[:, 0] + first
            columns = keys[rows], weights[rows], row_hashes[rows], rows + start
            self.parts.append(np.rec.fromarrays([each.cpu().numpy() for each in columns], _ENTRY))
            self.waiting += len(rows)
            if self.waiting > self.size:
                self.entries()
            first, self.seen = first + len(piece), self.seen + len(piece)

    def entries(self) -> NDArray[Any]:
        best = self.merge(*self.parts)
        self.parts, self.waiting = [best], 0
        if len(best) == self.size:
            self.bar = float(best["key"][-1])
        return best

    def merge(self, *parts: NDArray[Any]) -> NDArray[Any]:
        """The parts must come in the pool's order."""
        entries = np.concatenate(parts)
        order = np.argsort(-entries["key"], kind="stable")
        _, firsts = np.unique(entries["hash"][order], return_index=True)
        return np.asarray(entries[order[np.sort(firsts)[: self.size]]])
