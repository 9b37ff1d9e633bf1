"""The baseline that every strategy has to beat."""

from dataclasses import dataclass

from torch import Tensor

from warfast.strategies.round import Round


@dataclass(frozen=True)
class Random:
    """Picks uniformly among the distinct unlabelled rows."""

    def pick(self, state: Round, count: int) -> Tensor:
        rows = state.candidates.nonzero()[:, 0]
        return rows[state.rng.choice(len(rows), count, replace=False)]
