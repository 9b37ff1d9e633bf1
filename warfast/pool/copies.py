"""Keeps copies of a row out of a batch until nothing else is left."""

import functools

import numpy as np
import torch
from torch import Tensor

from warfast.pool.arrays import Mask, Positions

_BLOCK_CELLS = 1 << 19


def hashes(rows: Tensor) -> Tensor:
    """64 bits that stand for each row. A collision would only delay one row's turn."""
    parts = []
    for block in rows.split(max(1, _BLOCK_CELLS // rows.shape[1])):
        words = (block + 0).view(torch.int32).long()  # adding 0 turns -0.0 into 0.0
        parts.append(words.mul_(_factors(words.shape[1]).to(rows.device)).sum(1))
    return torch.cat(parts)


@functools.cache
def _factors(count: int) -> Tensor:
    return scrambled(torch.arange(1, count + 1)) | 1


def scrambled(keys: Tensor) -> Tensor:
    """Random-looking bits for each int64, by SplitMix64's mixing steps."""
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        keys = (keys >> shift).bitwise_and_((1 << 64 - shift) - 1).bitwise_xor_(keys)
        keys.mul_(factor - 2**64)
    return keys


def originals(rows: Tensor) -> Positions | None:
    """For each row, the position of the first row that equals it. None if all differ."""
    keys = hashes(rows).cpu().numpy()
    if np.diff(np.sort(keys)).all():  # ten times as quick as finding the groups
        return None
    _, first, group = np.unique(keys, return_index=True, return_inverse=True)
    return first[group]


def next_in_line(
    originals: Positions | None, taken: Mask, free: Mask, count: int
) -> tuple[Positions, Mask]:
    """The free rows that a batch of `count` must hold, and the candidates for the rest of it.

    A row's turn is the number of its copies that are taken or stand before it. Turns that fit in
    the batch go in whole, and the next turn, in which no two rows are equal, is the candidates.
    """
    rows = np.flatnonzero(free)
    candidates = np.zeros_like(free)
    if len(rows) <= count:
        return rows, candidates
    if originals is None:
        return rows[:0], free

    order = np.argsort(originals[rows], kind="stable")
    groups, places = originals[rows[order]], np.arange(len(rows))
    group_starts = np.maximum.accumulate(np.where(np.diff(groups, prepend=-1) != 0, places, 0))
    turns = np.empty_like(rows)
    turns[order] = (
        places - group_starts + np.bincount(originals[taken], minlength=len(free))[groups]
    )

    open_turn = np.searchsorted(np.bincount(turns).cumsum(), count, side="right")
    candidates[rows[turns == open_turn]] = True
    certain = turns < open_turn
    return rows[certain][np.argsort(turns[certain], kind="stable")], candidates
