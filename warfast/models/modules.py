"""A committee of a user's torch modules as the model."""

import inspect
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn

from warfast import checks
from warfast.backends.reference import mean_and_spread
from warfast.models.base import Fitted, Model, Task
from warfast.models.committee import shuffled_batches
from warfast.pool.pool import Inputs
from warfast.pool.scaling import Scaling

_BLOCK_ROWS = 1 << 13


@contextmanager
def seeded(device: torch.device, rng: np.random.Generator) -> Iterator[None]:
    """Initial weights and dropout draw from torch's global generators, which are put back."""
    gpus, seed = [device.index] if device.type == "cuda" else [], int(rng.integers(2**63))
    with torch.random.fork_rng(gpus), torch.autocast(device.type, enabled=False):
        for generator in (
            torch.default_generator,
            *(torch.cuda.default_generators[i] for i in gpus),
        ):
            generator.manual_seed(seed)
        before, torch.backends.cudnn.deterministic = torch.backends.cudnn.deterministic, True
        try:
            yield
        finally:
            torch.backends.cudnn.deterministic = before


@dataclass(frozen=True)
class Modules(Model):
    """Trains new modules by AdamW on the mean squared error, with scaled rows and labels.

    Args:
        make: Returns a new module. It may take no argument, the number of columns, or the numbers
            of columns and targets.
        members: How many modules.
        steps: Steps for each.
        rate: The first step's learning rate, which falls linearly to zero.
        batch_size: Rows in each step.
    """

    make: Callable[..., nn.Module]
    members: int = 5
    steps: int = 400
    rate: float = 0.01
    batch_size: int = 128

    def __post_init__(self) -> None:
        for name, least in (("members", 2), ("steps", 1), ("batch_size", 1)):
            checks.whole_number(name, getattr(self, name), least)
        checks.not_negative("rate", self.rate)

    @torch.inference_mode(False)
    def fit(self, task: Task) -> Fitted:
        inputs, labels, rng = task.inputs.scaled, task.labels, task.rng
        scaling = Scaling.standard(labels)
        targets = scaling.apply(labels, inputs.device)
        with seeded(inputs.device, rng):
            modules = [self._new(inputs.shape[1], labels.shape[1]) for _ in range(self.members)]
            pairs = list(zip(modules[0].parameters(), modules[-1].parameters(), strict=False))
            if any(a is b for a, b in pairs):
                raise ValueError("the model's function must make a new module on each call")
            # Members that start alike would never disagree, unless they learn from different rows.
            alike = all(torch.equal(a, b) for a, b in pairs)
            for module in modules:
                own = rng.integers(len(labels), size=len(labels)) if alike else slice(None)
                self._train(module.to(inputs), inputs[own], targets[own], rng)
        return Fitted(_Trained(modules, labels.shape[1]), scaling)

    def _new(self, columns: int, targets: int) -> nn.Module:
        parameters = inspect.signature(self.make).parameters.values()
        needed = [p for p in parameters if p.default is p.empty and p.kind < p.VAR_POSITIONAL]
        module = self.make(*(columns, targets)[: len(needed)])
        if not isinstance(module, nn.Module):
            raise TypeError(f"the model's function must return a torch module, not {module!r}")
        return module

    def _train(
        self, module: nn.Module, inputs: Tensor, targets: Tensor, rng: np.random.Generator
    ) -> None:
        optimiser = torch.optim.AdamW(module.train().parameters(), weight_decay=0.05, fused=True)
        batches = shuffled_batches(len(inputs), self.batch_size, self.steps, rng)
        for step in range(self.steps):
            batch = batches[step % len(batches)]
            optimiser.param_groups[0]["lr"] = self.rate * (1 - step / self.steps)
            optimiser.zero_grad()
            predictions = _apply(module, inputs[batch], targets.shape[1])
            (predictions - targets[batch]).square().mean().backward()
            optimiser.step()
        module.eval()


@dataclass(frozen=True)
class _Trained:
    modules: list[nn.Module]
    targets: int

    @torch.no_grad()
    def __call__(self, inputs: Inputs) -> tuple[Tensor, Tensor]:
        def of_block(block: Tensor) -> Tensor:
            # Each gets a copy, which it may change in place.
            return torch.stack([_apply(each, block.clone(), self.targets) for each in self.modules])

        return mean_and_spread(torch.cat([*map(of_block, inputs.scaled.split(_BLOCK_ROWS))], 1))


def _apply(module: nn.Module, rows: Tensor, targets: int) -> Tensor:
    outputs: Tensor = module(rows)
    if outputs.numel() != len(rows) * targets:
        raise ValueError(
            f"the module must give {targets} number(s) a row, but gave the shape "
            f"{tuple(outputs.shape)} for {len(rows)} rows"
        )
    return outputs.reshape(len(rows), targets)
