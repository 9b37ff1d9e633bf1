"""Strategies for classes that take the rows with the highest scores."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar, cast

import torch
from torch import Tensor

from warfast.models import Classifier, Fitted, Model
from warfast.models.classifier import Network
from warfast.pool.pool import Inputs
from warfast.strategies.kmeans import kmeans_rows
from warfast.strategies.picking import highest
from warfast.strategies.round import Round, Sampling

_BLOCK_CELLS = 1 << 20


class ForClasses(ABC):
    """Until two classes are known there is nothing to doubt, and k-means picks."""

    default_model: Model = Classifier(critic=None)
    needs: ClassVar[type[Model]] = Classifier

    def check(self, model: Model) -> None:
        """Raises if the model will not do, before any label is paid for."""
        if not model.classifies:
            raise ValueError(f"{self} needs a model that learns classes, not {model}")
        if not isinstance(model, self.needs):
            raise TypeError(f"{self} looks inside the network, so its model must be a Classifier")

    def pick(self, state: Round, count: int) -> Tensor:
        if state.class_count < 2:
            return kmeans_rows(state, count)
        return self.pick_by(state.fitted(), state, count)

    @abstractmethod
    def pick_by(self, fitted: Fitted, state: Round, count: int) -> Tensor: ...

    def network(self, fitted: Fitted) -> Network:
        return cast(Network, fitted.predictor)


class Scored(ForClasses):
    """A row's score does not depend on the others, so a pass finds the best of any pool."""

    needs = Model

    @abstractmethod
    def scores(self, fitted: Fitted, inputs: Inputs) -> Tensor: ...

    def pick_by(self, fitted: Fitted, state: Round, count: int) -> Tensor:
        return highest(
            state, in_blocks(state, partial(self.scores, fitted), state.view.inputs), count
        )

    @property
    def sampling(self) -> Sampling:
        return Sampling(weigh=self._weights, fewest_labels=2)

    def _weights(self, fitted: Fitted, inputs: Inputs) -> Tensor:
        """Positive, and in the order of the scores."""
        scores = self.scores(fitted, inputs)
        return torch.where(scores > 0, 1 + scores, 1 / (1 - scores))


@dataclass(frozen=True)
class LeastConfidence(Scored):
    """Picks the rows whose likeliest class is least likely."""

    def scores(self, fitted: Fitted, inputs: Inputs) -> Tensor:
        return -fitted.predictor(inputs)[0].amax(1)


@dataclass(frozen=True)
class Margin(Scored):
    """Picks the rows whose two likeliest classes are closest."""

    def scores(self, fitted: Fitted, inputs: Inputs) -> Tensor:
        probabilities = fitted.predictor(inputs)[0]
        return probabilities.topk(min(2, probabilities.shape[1])).values.diff().sum(1)


@dataclass(frozen=True)
class Entropy(Scored):
    """Picks the rows whose classes have the highest entropy."""

    def scores(self, fitted: Fitted, inputs: Inputs) -> Tensor:
        return entropy(fitted.predictor(inputs)[0])


def in_blocks(state: Round, score: Callable[[Any], Tensor], rows: Inputs | Tensor) -> Tensor:
    """So that no matrix of all rows x classes is made."""
    size = _BLOCK_CELLS // state.class_count
    return torch.cat([score(rows[start : start + size]) for start in range(0, len(rows), size)])


def entropy(probabilities: Tensor) -> Tensor:
    return -torch.xlogy(probabilities, probabilities).sum(-1)
