"""Deep Bayesian active learning (Gal, Islam and Ghahramani, 2017)."""

from copy import deepcopy
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from warfast import checks
from warfast.models import Fitted
from warfast.models.modules import seeded
from warfast.pool.pool import Inputs
from warfast.strategies.picking import highest
from warfast.strategies.round import Round
from warfast.strategies.scored import ForClasses, entropy, in_blocks


@dataclass(frozen=True)
class DBAL(ForClasses):
    """Picks the highest mutual information between the class and `draws` draws of the dropout."""

    draws: int = 10

    def __post_init__(self) -> None:
        checks.whole_number("draws", self.draws, 2)

    @torch.no_grad()
    def pick_by(self, fitted: Fitted, state: Round, count: int) -> Tensor:
        network, inputs = self.network(fitted), state.view.inputs
        network = network._replace(body=deepcopy(network.body), head=deepcopy(network.head))
        in_body, in_head = _switch_dropout_on(network.body), _switch_dropout_on(network.head)
        if not (in_body or in_head):
            raise ValueError("DBAL needs a Dropout layer in the features or in the head")

        def information(block: Inputs) -> Tensor:
            total, entropies, features = torch.zeros(()), torch.zeros(()), None
            for _ in range(self.draws):
                features = network.features(block) if in_body or features is None else features
                probabilities = network.head(features).softmax(1)
                total, entropies = total + probabilities, entropies + entropy(probabilities)
            return entropy(total / self.draws) - entropies / self.draws

        with seeded(inputs.scaled.device, state.rng):
            return highest(state, in_blocks(state, information, inputs), count)


def _switch_dropout_on(module: nn.Module) -> bool:
    return bool([each.train() for each in module.modules() if "Dropout" in type(each).__name__])
