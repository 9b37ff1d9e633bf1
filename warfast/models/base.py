"""What the learner asks of a model."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray
from torch import Tensor

from warfast.backends import Backend
from warfast.backends.networks import Members
from warfast.pool.arrays import Floats
from warfast.pool.pool import Inputs, Pool
from warfast.pool.scaling import Scaling

_ROUNDING = 1e-6


class Predictor(Protocol):
    def __call__(self, inputs: Inputs) -> tuple[Tensor, Tensor]:
        """The mean and the spread of the scaled labels, each rows x targets."""


def of_probabilities(probabilities: Tensor) -> tuple[Tensor, Tensor]:
    """A classifier's mean and spread: those of each class's indicator."""
    return probabilities, (probabilities * (1 - probabilities)).clamp_(min=0).sqrt_()


@dataclass(frozen=True)
class Fitted:
    """A trained model, and how its scaled outputs become labels."""

    predictor: Predictor
    label_scaling: Scaling
    carried: Members | None = None
    """What the next round's fit goes on from, for a model that carries over."""

    def predict(self, inputs: Inputs) -> tuple[Floats, Floats]:
        """The mean and the spread in the labels' units."""
        mean, spread = (each.cpu().numpy() for each in self.predictor(inputs))
        return self.label_scaling.invert(mean), self.label_scaling.unit * spread

    def beliefs(self, inputs: Inputs) -> tuple[Tensor, Tensor]:
        """The scaled mean, and one spread a row in which each target that varies counts equally."""
        mean, spread = self.predictor(inputs)
        varies = spread.new_tensor(self.label_scaling.unit > 0)
        disagreement = (spread.square() * varies).sum(1).sqrt()
        return mean * varies, disagreement.masked_fill_(disagreement < _ROUNDING, 0)


class Task(NamedTuple):
    """Learn the labels of these rows of the pool."""

    pool: Pool
    inputs: Inputs
    labels: Floats
    """Rows x targets. Each class is a target that is 1 or 0."""
    backend: Backend
    rng: np.random.Generator
    carried: Members | None
    """From the last round's fit. It must stay as it is."""
    unlabelled: Inputs
    """Random other rows, for a model that learns from the pool. Otherwise there are none."""
    batch: int
    """How many rows the last batch had."""
    classes: NDArray[Any]
    """For a classifier, the class that each target stands for."""


class Model(ABC):
    """Settings from which each round trains a `Fitted`."""

    carries_over: ClassVar[bool] = False
    """Whether each round's fit goes on from the one before."""
    takes_raw_inputs: ClassVar[bool] = False
    takes_images: ClassVar[bool] = False
    classifies: ClassVar[bool] = False

    @property
    def learns_from_pool(self) -> bool:
        return False

    def input_scaling(self, rows: Floats) -> Scaling:
        return Scaling.robust(rows)

    @abstractmethod
    def fit(self, task: Task) -> Fitted: ...
