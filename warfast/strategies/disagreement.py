"""Query by committee."""

from dataclasses import dataclass

from torch import Tensor

from warfast.pool.pool import SMALL_ROWS
from warfast.strategies.kmeans import kmeans_rows
from warfast.strategies.picking import highest
from warfast.strategies.round import PAPERS_FEWEST_LABELS, Round, Sampling, squared_disagreement


@dataclass(frozen=True)
class Disagreement:
    """Picks the rows on which the committee disagrees most, however alike they are."""

    sampling = Sampling(SMALL_ROWS, squared_disagreement, PAPERS_FEWEST_LABELS)

    def pick(self, state: Round, count: int) -> Tensor:
        if state.label_count < PAPERS_FEWEST_LABELS:
            return kmeans_rows(state, count)
        return highest(state, state.beliefs().disagreement, count)
