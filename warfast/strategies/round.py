"""What a strategy is given, and what it must do."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol, runtime_checkable

import numpy as np
from torch import Tensor

from warfast.backends import Backend
from warfast.models import Fitted
from warfast.pool.pool import Inputs
from warfast.pool.view import View

_WHOLE_CELLS = 1 << 26

FEWEST_LABELS = 3
"""With fewer, a model's beliefs say little, and a spread-out batch does better."""
PAPERS_FEWEST_LABELS = 2
"""The paper's smallest first batch, after which its strategies use the model."""


class Beliefs(NamedTuple):
    """What the model makes of some rows, in scaled labels."""

    values: Tensor
    """Rows x targets: the label where there is one, and the prediction elsewhere."""
    disagreement: Tensor
    """One a row."""


@dataclass(frozen=True)
class Round:
    """The state of one `ask`. The masks and `memory` are the strategy's own to change."""

    view: View
    """The rows that the masks, the beliefs and the picks refer to."""
    backend: Backend
    labelled: Tensor
    """A mask, like the next two."""
    taken: Tensor
    """The rows that are labelled or pending."""
    candidates: Tensor
    """The rows that may be picked. No two are equal."""
    beliefs: Callable[[], Beliefs]
    """Trains the model, and runs it over the view."""
    fitted: Callable[[], Fitted]
    """Trains the model."""
    class_count: int
    """How many classes the labels have, or 0 if they are amounts."""
    rng: np.random.Generator
    memory: dict[str, Any]
    """Handed on to the next round, if this one finishes."""

    @property
    def label_count(self) -> int:
        return int(self.labelled.sum())

    def take(self, picks: Tensor) -> None:
        self.candidates[picks], self.taken[picks] = False, True


class Sampling(NamedTuple):
    """What a strategy sees of a large pool."""

    above: float = 1 << 17
    """A pool of more rows than this is viewed through a draw from it."""
    weigh: Callable[[Fitted, Inputs], Tensor] | None = None
    """Each row's weight in that draw, once there are `fewest_labels`. Without it, all are equal."""
    fewest_labels: int = FEWEST_LABELS

    def sees_whole(self, rows: int, columns: int) -> bool:
        return rows <= self.above and (self.above == math.inf or rows * columns <= _WHOLE_CELLS)


def squared_disagreement(fitted: Fitted, inputs: Inputs) -> Tensor:
    return fitted.beliefs(inputs)[1].square_()


@runtime_checkable
class Strategy(Protocol):
    """Picks rows. It may also have `sampling`, `default_model` and `check(model)`."""

    def pick(self, state: Round, count: int) -> Tensor:
        """The positions of `count` distinct candidates, of which there are more than that."""
