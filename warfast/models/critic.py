"""The 1-Lipschitz critic, and the bound on the Wasserstein distance that it gives."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from warfast import backends, checks
from warfast.backends import reference
from warfast.backends.networks import Constraint, Critic, CriticLayers, flat_size
from warfast.pool.arrays import Floats, as_numbers, column_names, in_column_order
from warfast.pool.table import Table


def new_critic(rows: Tensor, constraint: Constraint, rng: np.random.Generator) -> Critic:
    """A random critic for these rows, which satisfies its constraint."""
    columns = rows.shape[1]
    critic = Critic(columns, constraint, rows.new_zeros(3, flat_size(CriticLayers.shapes(columns))))
    drawn = CriticLayers(
        *(torch.from_numpy(rng.uniform(-0.25, 0.25, layer.shape)) for layer in critic.layers())
    )
    critic.state[0] = reference.constrain(drawn, constraint).flat()
    return critic


def wasserstein(
    a: Any, b: Any, *, steps: int = 1000, restarts: int = 4, seed: int = 0, backend: str = "auto"
) -> float:
    """A lower bound on the Wasserstein-1 distance between two samples, in their own units.

    Args:
        a, b: Rows x columns, or vectors for one column. Their numbers of rows may differ.
        steps: Adam steps for each critic.
        restarts: How many critics to train. The best one's bound is returned.
        seed: Seeds the critics.
        backend: "auto", "cpu", "cuda", "triton" or "reference".
    """
    checks.whole_number("steps", steps, 1)
    checks.whole_number("restarts", restarts, 1)
    rng = np.random.default_rng(checks.whole_number("seed", seed, 0))
    device = backends.find_device(None, a, backend)
    kernels = backends.resolve(backend, device)
    first, second = _sample(a, "a"), _sample(in_column_order(b, column_names(a), "b"), "b")
    if first.shape[1] != second.shape[1]:
        raise ValueError(f"a has {first.shape[1]} columns, but b has {second.shape[1]}")

    points = np.concatenate([first, second])
    points -= points[0]
    mass = np.repeat([1 / len(first), -1 / len(second)], [len(first), len(second)])
    masses = torch.from_numpy(mass).to(device)
    rates = torch.linspace(0.03, 0, steps + 1, dtype=torch.float32, device=device)[:-1]

    def bound(rows: Tensor) -> float:
        narrowed = rows.float()
        critic = new_critic(narrowed, "bjorck", rng)
        kernels.train_critic(critic, narrowed, masses.float(), rates)
        # Measured in float64, so that rounding cannot lift the bound above the distance.
        layers = reference.constrain(critic.layers(critic.state[0].double()), "bjorck")
        values = [reference.critic_forward(layers, block) for block in rows.split(1 << 14)]
        return abs(float(masses @ torch.cat(values)))

    # Wide columns drown narrow ones. Leaving columns out still gives a lower bound, so the narrow
    # ones also get critics of their own.
    best, widths = 0.0, np.ptp(points, axis=0)
    while (widest := widths.max()) > best / np.sqrt(len(widths)):
        kept = np.ascontiguousarray(points[:, widths > 0]) / widest
        kept -= kept.mean(0)
        size = np.sqrt(np.square(kept).sum(1).mean())
        rows = torch.from_numpy(kept / size).to(device)
        best = max(best, widest * size * max(bound(rows) for _ in range(restarts)))
        widths[widths > widest / 10] = 0
    return float(best)


def _sample(values: Any, name: str) -> Floats:
    array = as_numbers(values, name)
    return Table(array[:, None] if array.ndim == 1 else values, name).require_rows().read()
