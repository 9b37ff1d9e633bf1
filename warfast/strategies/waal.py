"""Wasserstein adversarial active learning (Shui, Zhou, Gagné and Wang, 2020)."""

from dataclasses import dataclass
from functools import partial
from typing import Literal

import torch
from torch import Tensor

from warfast import checks
from warfast.models import Classifier, Fitted, Model
from warfast.models.classifier import Network
from warfast.pool.pool import Inputs
from warfast.strategies.picking import highest
from warfast.strategies.round import Round
from warfast.strategies.scored import Scored, in_blocks

_WORST_CASE_SHARE = {"worst-case": 1.0, "1-norm": 0.0, "mix": 0.5}
_NEAR = 0.2  # of the usual distance to the nearest label
_ROWS_AT_A_TIME, _MOST_FOR_A_PICK = 512, 32


@dataclass(frozen=True)
class WAAL(Scored):
    """Picks the rows with the lowest (a bound on the loss under any label) - weight * critic.

    Near copies of a better row, or of one that is taken, come last.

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
    needs = Classifier

    def __post_init__(self) -> None:
        checks.one_of("bound", self.bound, tuple(_WORST_CASE_SHARE))
        checks.not_negative("weight", self.weight)
        if self.likeliest is not None:
            checks.whole_number("likeliest", self.likeliest, 2)

    def check(self, model: Model) -> None:
        super().check(model)
        if not model.learns_from_pool:
            raise ValueError("WAAL needs a Classifier that has a critic")

    def scores(self, fitted: Fitted, inputs: Inputs) -> Tensor:
        network = self.network(fitted)
        return self._of_features(network, network.features(inputs))

    def pick_by(self, fitted: Fitted, state: Round, count: int) -> Tensor:
        network = self.network(fitted)
        features = network.features(state.view.inputs)
        scores = in_blocks(state, partial(self._of_features, network), features)
        return _apart(state, features, highest(state, scores, len(scores)), count)

    @torch.no_grad()
    def _of_features(self, network: Network, features: Tensor) -> Tensor:
        assert network.critic
        fits = network.head(features).log_softmax(1)
        if self.likeliest and self.likeliest < fits.shape[1]:
            fits = fits.topk(self.likeliest).values
        bound = -fits.sum(1).lerp_(fits.amin(1), _WORST_CASE_SHARE[self.bound])
        return torch.as_tensor(self.weight / network.critic_unit * network.critic(features) - bound)


def _apart(state: Round, features: Tensor, ranked: Tensor, count: int) -> Tensor:
    """The first `count` of the ranked rows, with near copies put back."""
    nearest, seen = state.backend.nearest, features[state.taken]
    usual_gap = nearest(features[ranked[:_ROWS_AT_A_TIME]], features[state.labelled])[0].median()
    fresh: list[Tensor] = []
    for rows in ranked[: _MOST_FOR_A_PICK * count + _ROWS_AT_A_TIME].split(_ROWS_AT_A_TIME):
        points, radius = features[rows], usual_gap * _NEAR
        follows = (torch.cdist(points, points) < radius).tril_(-1).any(1)
        fresh.append(~follows & (nearest(points, seen)[0] >= radius))
        seen = torch.cat([seen, points[fresh[-1]]])
        if torch.cat(fresh).sum() >= count:
            break
    return ranked[(~torch.cat(fresh)).byte().argsort(stable=True)[:count]]
