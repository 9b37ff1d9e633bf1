"""Wasserstein adversarial active learning (Shui, Zhou, Gagné and Wang, 2020)."""

from dataclasses import dataclass
from typing import Literal

import torch
from torch import Tensor

from warfast import checks
from warfast.models import Classifier, Fitted
from warfast.pool.pool import Inputs
from warfast.strategies.scored import Scored

_WORST_CASE_SHARE = {"worst-case": 1.0, "1-norm": 0.0, "mix": 0.5}


@dataclass(frozen=True)
class WAAL(Scored):
    """Picks the rows with the lowest (a bound on the loss under any label) - weight * critic.

    Args:
        bound: Of -log p over the classes: the largest ("worst-case"), the sum ("1-norm"), or an
            even "mix" of the two.
        weight: Of the critic, which favours rows that look unlike the labelled ones. The critic
            is measured in its standard deviations.
        likeliest: The bound covers only this many of a row's likeliest classes. None covers all,
            as the poster does; the classes that are ruled out anyway then decide the score.
    """

    bound: Literal["worst-case", "1-norm", "mix"] = "worst-case"
    weight: float = 0.1
    likeliest: int | None = 2

    default_model = Classifier()

    def __post_init__(self) -> None:
        checks.one_of("bound", self.bound, tuple(_WORST_CASE_SHARE))
        checks.not_negative("weight", self.weight)
        if self.likeliest is not None:
            checks.whole_number("likeliest", self.likeliest, 2)

    @torch.no_grad()
    def scores(self, fitted: Fitted, inputs: Inputs) -> Tensor:
        network = self.network(fitted)
        if network.critic is None:
            raise ValueError("WAAL needs a Classifier that has a critic")
        features = network.features(inputs)
        fits = network.head(features).log_softmax(1)
        if self.likeliest and self.likeliest < fits.shape[1]:
            fits = fits.topk(self.likeliest).values
        bound = -fits.sum(1).lerp_(fits.amin(1), _WORST_CASE_SHARE[self.bound])
        return torch.as_tensor(self.weight / network.critic_unit * network.critic(features) - bound)
