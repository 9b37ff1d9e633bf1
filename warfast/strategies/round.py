"""What a strategy is given, and what it must do."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol, runtime_checkable

import numpy as np
from torch import Tensor

from warfast.pool.pool import Pool


@dataclass(frozen=True)
class Round:
    """The state of one `ask`. The masks and `memory` are the strategy's own to change."""

    pool: Pool
    taken: Tensor
    """A mask of the rows that are labelled or pending."""
    candidates: Tensor
    """A mask of the rows that may be picked. No two are equal."""
    label_count: int
    disagreement: Callable[[], Tensor]
    """Trains the model, and returns its spread at every row of the pool."""
    rng: np.random.Generator
    memory: dict[str, Any]
    """Handed on to the next round, if this one finishes."""


@runtime_checkable
class Strategy(Protocol):
    def pick(self, state: Round, count: int) -> Tensor:
        """The positions of `count` distinct candidates, of which there are more than that."""
