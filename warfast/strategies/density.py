"""Information density."""

from dataclasses import dataclass
from typing import Literal

from torch import Tensor
from torch.nn.functional import normalize

from warfast import checks
from warfast.strategies.picking import highest
from warfast.strategies.round import Round


@dataclass(frozen=True)
class Density:
    """Picks the rows most similar to the pool on average: by 1 / (1 + distance), or cosine."""

    metric: Literal["euclidean", "cosine"] = "euclidean"

    def __post_init__(self) -> None:
        checks.one_of("metric", self.metric, ("euclidean", "cosine"))

    def pick(self, state: Round, count: int) -> Tensor:
        rows = state.view.rows
        if self.metric == "cosine":
            directions = normalize(rows.double())
            return highest(state, directions @ directions.mean(0), count)
        if "closeness" not in (cache := state.view.cache):
            cache["closeness"] = state.backend.mean_distance(rows, rows, closeness=True)
        return highest(state, cache["closeness"], count)
