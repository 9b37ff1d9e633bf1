"""The 1-Lipschitz critic, and the bound on the Wasserstein distance that it gives."""

from typing import Any, get_args

import numpy as np
import torch
from torch import Tensor

from warfast import backends, checks
from warfast.backends import reference
from warfast.backends.networks import Constraint, Critic, CriticLayers, flat_size
from warfast.pool.arrays import Table, as_numbers, column_names, in_column_order
from warfast.pool.scaling import Scaling, column_ranges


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
    a: Any,
    b: Any,
    *,
    constraint: Constraint = "bjorck",
    steps: int = 1000,
    restarts: int = 4,
    seed: int = 0,
    backend: str = "auto",
) -> float:
    """A lower bound on the Wasserstein-1 distance between two samples, in their own units.

    Args:
        a, b: Rows x columns, or vectors for one column. Their numbers of rows may differ.
        constraint: How the critic is kept 1-Lipschitz: "bjorck" or "inf".
        steps: Adam steps for each critic.
        restarts: How many critics to train. The best one's bound is returned.
        seed: Seeds the critics.
        backend: "auto", "cpu" or "reference".
    """
    checks.one_of("constraint", constraint, get_args(Constraint))
    checks.whole_number("steps", steps, 1)
    checks.whole_number("restarts", restarts, 1)
    rng = np.random.default_rng(checks.whole_number("seed", seed, 0))
    device = a.device if isinstance(a, Tensor) else torch.device("cpu")
    kernels = backends.resolve(backend, device)
    samples = _sample(a, "a"), _sample(in_column_order(b, column_names(a), "b"), "b")
    if samples[0].columns != samples[1].columns:
        raise ValueError(f"a has {samples[0].columns} columns, but b has {samples[1].columns}")

    # One unit for all columns keeps the geometry.
    low, high = column_ranges(*samples)
    unit = float((high - low).max())
    box = Scaling((low + high) / 2, np.full_like(low, unit))
    rows = torch.cat([box.apply(sample, device) for sample in samples])
    mass = torch.cat([rows.new_full((s.rows,), sign / s.rows) for s, sign in zip(samples, (1, -1))])
    rows = rows - rows.mean(0)
    size = float(rows.square().sum(1).mean().sqrt())
    if size == 0:
        return 0.0
    rows /= size
    rates = rows.new_tensor(np.linspace(0.03, 0, steps, endpoint=False))

    def bound() -> float:
        critic = new_critic(rows, constraint, rng)
        kernels.train_critic(critic, rows, mass, rates)
        on_a, on_b = kernels.critic_values(critic, rows).double().split([s.rows for s in samples])
        return abs(float(on_a.mean() - on_b.mean()))

    return unit * size * max(bound() for _ in range(restarts))


def _sample(values: Any, name: str) -> Table:
    if np.ndim(values) == 1:
        values = as_numbers(values, name)[:, None]
    return Table(values, name).require_rows()
