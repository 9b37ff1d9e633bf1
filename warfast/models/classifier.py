"""WAAL's model (Shui, Zhou, Gagné and Wang, 2020): features, a classifier and a critic."""

from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import torch
from torch import Tensor, nn

from warfast import checks
from warfast.models import adversaries, features
from warfast.models.base import Fitted, Model, Task, of_probabilities
from warfast.models.committee import shuffled_batches
from warfast.models.modules import seeded
from warfast.pool.arrays import Floats
from warfast.pool.pool import Inputs
from warfast.pool.scaling import Scaling
from warfast.progress import progress

_CPU_BLOCK_CELLS, _GPU_BLOCK_CELLS = 1 << 17, 1 << 22
_UNCONSTRAINED = {"gradient-penalty": adversaries.GradientPenalty, "log-loss": adversaries.LogLoss}


class Sizes(NamedTuple):
    """L, U and B."""

    labelled: int
    unlabelled: int
    batch: int


def min_max_loss(
    loss: Tensor, g_labelled: Tensor, g_unlabelled: Tensor, sizes: Sizes, mu: float
) -> Tensor:
    """The poster's training loss, from the means of the loss and of g that a minibatch gives."""
    labelled, unlabelled, batch = sizes
    after, pool = labelled + batch, labelled + unlabelled
    gap = unlabelled / pool * g_unlabelled - (1 / after - 1 / pool) * labelled * g_labelled
    return labelled / after * loss + mu * gap


@dataclass(frozen=True)
class Classifier(Model):
    """Learns classes, while a critic pulls the features of labelled and unlabelled rows together.

    Args:
        features: Returns a new feature network, given the shape of one row: (columns,), or
            (channels, height, width). The default is a small MLP, or a small CNN for images.
        head: Returns a new classifier, given the numbers of features and of classes.
        critic: "lipschitz", "gradient-penalty", "log-loss", None for no critic, or a function
            that returns a 1-Lipschitz module, given the number of features.
        mu: The weight of the critic's term in the loss.
        epochs: Passes over the labels in each fit, which starts afresh.
        fewest_steps: With few labels, there are more passes than that.
        rate: AdamW's first learning rate, which falls linearly to zero.
        batch_size: Labelled rows in each step. As many unlabelled ones join them.
    """

    features: Callable[[tuple[int, ...]], nn.Module] | None = None
    head: Callable[[int, int], nn.Module] | None = None
    critic: str | Callable[[int], nn.Module] | None = "lipschitz"
    mu: float = 0.001
    epochs: int = 20
    fewest_steps: int = 300
    rate: float = 0.005
    batch_size: int = 64

    classifies: ClassVar[bool] = True
    takes_images: ClassVar[bool] = True

    def __post_init__(self) -> None:
        for name in ("epochs", "fewest_steps", "batch_size"):
            checks.whole_number(name, getattr(self, name), 1)
        checks.not_negative("mu", self.mu)
        checks.not_negative("rate", self.rate)
        if isinstance(self.critic, str):
            checks.one_of("critic", self.critic, ("lipschitz", *_UNCONSTRAINED))
        for name in ("features", "head", "critic"):
            if isinstance(getattr(self, name), nn.Module):
                raise TypeError(
                    f"{name} must be a function that makes a module: each fit needs one"
                )

    @property
    def learns_from_pool(self) -> bool:
        return self.critic is not None

    def input_scaling(self, rows: Floats) -> Scaling:
        if rows.ndim == 2:
            return Scaling.robust(rows)
        # Pixels share one scale, or a convolution would see edges that are not there.
        shared, pixels = Scaling.standard(rows.reshape(-1, 1)), rows[0].size
        return Scaling(shared.centre.repeat(pixels), shared.unit.repeat(pixels))

    @torch.inference_mode(False)
    def fit(self, task: Task) -> Fitted:
        with seeded(task.pool.device, task.rng):
            network = self._new_network(task)
            self._train(network, task)
        if network.critic and len(task.unlabelled) > 1:
            with torch.no_grad():
                values = network.critic(network.features(task.unlabelled[:1024]))
            network = network._replace(critic_unit=float(values.std()) or 1)
        return Fitted(network, Scaling.identity(task.labels.shape[1]))

    def _new_network(self, task: Task) -> "Network":
        rows, classes = task.inputs.scaled, task.labels.shape[1]
        shaped = Shaped(task.pool.row_shape)
        # Copies, as a function may well return the same pretrained network each time.
        own = deepcopy((self.features or features.for_rows)(shaped.shape))
        body = nn.Sequential(shaped, own, nn.Flatten())
        with torch.no_grad():
            example = body.to(rows).eval()(rows[:1].clone())
        width = example.shape[1]
        head = _default_head(width, classes).to(rows)
        if self.head:
            head = nn.Sequential(_Copy(), deepcopy(self.head(width, classes))).to(rows)
        critic: adversaries.Adversary | None = None
        if self.critic == "lipschitz":
            critic = adversaries.Lipschitz(example, task.backend, task.rng)
        elif isinstance(self.critic, str):
            critic = _UNCONSTRAINED[self.critic](adversaries.unconstrained(width).to(rows))
        elif self.critic is not None:
            critic = adversaries.Trained(deepcopy(self.critic(width)).to(rows))
        return Network(body, head, critic)

    def _train(self, network: "Network", task: Task) -> None:
        (body, head, critic, _), rows, others = network, task.inputs.scaled, task.unlabelled.scaled
        sizes = Sizes(len(rows), task.pool.size - len(rows), task.batch)
        classes = torch.from_numpy(task.labels.argmax(1)).to(rows.device)
        steps = max(self.fewest_steps, self.epochs * len(rows) // self.batch_size)
        own, other = (
            torch.from_numpy(shuffled_batches(len(each), self.batch_size, steps, task.rng))
            for each in (rows, others)
        )
        own, other = own.to(rows.device), other.to(rows.device)
        modules = nn.ModuleList([body, head]).train()
        for module in modules.modules():
            if {parameter.requires_grad for parameter in module.parameters()} == {False}:
                module.eval()  # what is frozen keeps its running statistics too
        optimiser = torch.optim.AdamW(modules.parameters(), weight_decay=0.05, fused=True)
        with progress("Training", steps, "steps") as report:
            for step in range(steps):
                batch = own[step % len(own)]
                found = body(torch.cat([rows[batch], others[other[step % len(other)]]]))
                loss = nn.functional.cross_entropy(head(found[: len(batch)]), classes[batch])
                if critic and len(others):
                    critic.ascend(found.detach(), len(batch))
                    loss = min_max_loss(loss, *critic.terms(found, len(batch)), sizes, self.mu)
                optimiser.param_groups[0]["lr"] = self.rate * (1 - step / steps)
                optimiser.zero_grad()
                loss.backward()
                optimiser.step()
                report(step)
        modules.eval()


def _default_head(width: int, classes: int) -> nn.Module:
    return nn.Sequential(nn.Dropout(0.25), nn.Linear(width, classes))


class _Copy(nn.Module):
    """For layers that work in place."""

    def forward(self, x: Tensor) -> Tensor:
        return x.clone()


class Shaped(nn.Module):
    """Gives flat rows their shape back. Images become channels x height x width."""

    def __init__(self, given: tuple[int, ...]) -> None:
        super().__init__()
        self.given = (*given, 1) if len(given) == 2 else given
        self.channels_last = len(given) == 2 or (len(given) == 3 and given[2] <= 4 < given[0])
        self.shape = (self.given[2], *given[:2]) if self.channels_last else given

    def forward(self, rows: Tensor) -> Tensor:
        rows = rows.view(len(rows), *self.given)
        return rows.permute(0, 3, 1, 2) if self.channels_last else rows


class Network(NamedTuple):
    body: nn.Module
    head: nn.Module
    critic: adversaries.Adversary | None
    critic_unit: float = 1
    """The critic's standard deviation over unlabelled rows. Its own scale means nothing."""

    @torch.no_grad()
    def features(self, inputs: Inputs) -> Tensor:
        # Each block is a copy, which the user's network may change in place.
        return torch.cat([self.body(block.clone()) for block in blocks(inputs.scaled)])

    @torch.no_grad()
    def __call__(self, inputs: Inputs) -> tuple[Tensor, Tensor]:
        return of_probabilities(self.head(self.features(inputs)).softmax(1))


def blocks(rows: Tensor) -> tuple[Tensor, ...]:
    """Few enough rows at a time for their activations to stay in a CPU's cache."""
    cells = _CPU_BLOCK_CELLS if rows.is_cpu else _GPU_BLOCK_CELLS
    return torch.split(rows, max(16, cells // max(64, rows.shape[1])))
