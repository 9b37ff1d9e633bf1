"""What a strategy is given, and what it must do."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol, runtime_checkable

import numpy as np
from torch import Tensor

from warfast.pool.pool import Pool

FEWEST_LABELS = 3
"""With fewer, a model's beliefs say little, and a spread-out batch does better."""
PAPERS_FEWEST_LABELS = 2
"""The paper's smallest first batch, after which its strategies use the model."""


class Beliefs(NamedTuple):
    """What the model makes of the pool, in scaled labels."""

    values: Tensor
    """Rows x targets: the label where there is one, and the prediction elsewhere."""
    disagreement: Tensor
    """One a row."""


@dataclass(frozen=True)
class Round:
    """The state of one `ask`. The masks and `memory` are the strategy's own to change."""

    pool: Pool
    labelled: Tensor
    """A mask, like the next two."""
    taken: Tensor
    """The rows that are labelled or pending."""
    candidates: Tensor
    """The rows that may be picked. No two are equal."""
    beliefs: Callable[[], Beliefs]
    """Trains the model, and runs it over the pool."""
    rng: np.random.Generator
    memory: dict[str, Any]
    """Handed on to the next round, if this one finishes."""

    @property
    def label_count(self) -> int:
        return int(self.labelled.sum())


@runtime_checkable
class Strategy(Protocol):
    def pick(self, state: Round, count: int) -> Tensor:
        """The positions of `count` distinct candidates, of which there are more than that."""
