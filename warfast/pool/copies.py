"""Keeps copies of a row out of a batch until nothing else is left."""

import numpy as np

from warfast.pool.arrays import Mask, Positions


def next_in_line(
    originals: Positions, taken: Mask, free: Mask, count: int
) -> tuple[Positions, Mask]:
    """The free rows that a batch of `count` must hold, and the candidates for the rest of it.

    A row's turn is the number of its copies that are taken or stand before it. Turns that fit in
    the batch go in whole, and the next turn, in which no two rows are equal, is the candidates.
    """
    rows = np.flatnonzero(free)
    candidates = np.zeros_like(free)
    if len(rows) <= count:
        return rows, candidates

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
