"""Strategies for classes that take the rows with the highest scores."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import torch
from torch import Tensor

from warfast.models import Classifier, Fitted, Model
from warfast.models.classifier import Network
from warfast.pool.pool import Inputs
from warfast.strategies.kmeans import kmeans_rows
from warfast.strategies.picking import highest
from warfast.strategies.round import Round, Sampling


class ForClasses(ABC):
    """Until two classes are known there is nothing to doubt, and k-means picks."""

    default_model: Model = Classifier(critic=None)

    def pick(self, state: Round, count: int) -> Tensor:
        if state.class_count < 2:
            return kmeans_rows(state, count)
        return self.pick_by(state.fitted(), state, count)

    @abstractmethod
    def pick_by(self, fitted: Fitted, state: Round, count: int) -> Tensor: ...

    def network(self, fitted: Fitted) -> Network:
        if not isinstance(fitted.predictor, Network):
            raise TypeError(f"{self} looks inside the network, so its model must be a Classifier")
        return fitted.predictor


class Scored(ForClasses):
    """A row's score does not depend on the others, so a pass finds the best of any pool."""

    @abstractmethod
    def scores(self, fitted: Fitted, inputs: Inputs) -> Tensor: ...

    def pick_by(self, fitted: Fitted, state: Round, count: int) -> Tensor:
        return highest(state, self.scores(fitted, state.view.inputs), count)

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


def entropy(probabilities: Tensor) -> Tensor:
    return -torch.xlogy(probabilities, probabilities).sum(-1)
