"""The baseline that every strategy has to beat."""

from dataclasses import dataclass

from torch import Tensor

from warfast.pool.pool import SMALL_ROWS
from warfast.strategies.round import Round, Sampling


@dataclass(frozen=True)
class Random:
    """Picks uniformly among the distinct unlabelled rows."""

    sampling = Sampling(SMALL_ROWS)

    def pick(self, state: Round, count: int) -> Tensor:
        rows = state.candidates.nonzero()[:, 0]
        return rows[state.rng.choice(len(rows), count, replace=False)]
