"""The critic against the exact Wasserstein distance of POT."""

import numpy as np
import pytest
import torch
from scipy.spatial.distance import cdist

from warfast import wasserstein
from warfast.models.critic import new_critic

ot = pytest.importorskip("ot")


def exact(a, b):
    distances = cdist(a, b)
    return ot.emd2([], [], distances / distances.max()) * distances.max()


CHANGES = {
    "shifted": lambda a: a + np.linspace(1, -2, a.shape[1]),
    "barely shifted": lambda a: a + 1e-3,
    "stretched": lambda a: 2 * a,
    "stretched along one axis": lambda a: a * [3, *[1] * (a.shape[1] - 1)],
}


@pytest.mark.parametrize("change", CHANGES)
@pytest.mark.parametrize("columns", [1, 2, 8])
@pytest.mark.parametrize(("unit", "origin"), [(1e-6, 0), (1, 1e6), (1e9, 0)])
def test_the_bound_is_tight_at_any_scale(rng, change, columns, unit, origin):
    a = rng.normal(size=(200, columns))
    a, b = a * unit + origin, CHANGES[change](a) * unit + origin
    assert 0.9 <= wasserstein(a, b) / exact(a, b) <= 1 + 1e-9


@pytest.mark.parametrize("backend", ["cpu", "reference"])
def test_separate_samples_of_different_sizes(rng, backend):
    a, b = rng.normal(size=(150, 3)), rng.normal(3, 1, size=(71, 3))
    assert 0.9 <= wasserstein(a, b, backend=backend, steps=150, restarts=1) / exact(a, b) <= 1


@pytest.mark.parametrize("constraint", ["bjorck", "inf"])
@pytest.mark.parametrize("change", ["shifted", "stretched along one axis"])
@pytest.mark.long
def test_both_constraints_on_every_instruction_set(kernels, rng, constraint, change):
    a = rng.normal(size=(100, 4))
    b = CHANGES[change](a)
    rows = torch.from_numpy(np.concatenate([a, b])).float()
    mass = torch.tensor([0.01, -0.01]).repeat_interleave(100)
    critic = new_critic(rows, constraint, rng)
    kernels.train_critic(critic, rows, mass, torch.full((1000,), 0.01))
    assert 0.9 <= mass @ kernels.critic_values(critic, rows) / exact(a, b) <= 1 + 1e-5


def test_hand_worked_cases():
    assert wasserstein([0, 1, 3], [5, 6, 8]) == pytest.approx(5, rel=1e-4)
    assert wasserstein([[0, 0]], [[3, 4]]) == pytest.approx(5, rel=1e-4)
    assert wasserstein([[0.1, 2]], [[0.1, 2]] * 3) == 0
    assert wasserstein(np.eye(3), np.eye(3)) < 1e-12


@pytest.mark.parametrize(
    ("a", "b", "message"),
    [
        (np.ones((3, 2)), np.ones((3, 4)), "a has 2 columns, but b has 4"),
        ([1.0], [], "b is empty"),
        ([1, np.nan], [1], "a has NaN in row 1"),
    ],
)
def test_bad_samples(a, b, message):
    with pytest.raises(ValueError, match=message):
        wasserstein(a, b)


@pytest.mark.parametrize("column", range(4))
def test_a_narrow_column_beside_wide_ones(rng, column):
    a = rng.normal(size=(200, 4)) * [1e4, 30, 1, 1e-3]
    b = a * (1 + np.eye(4)[column])
    assert 0.9 <= wasserstein(a, b) / np.abs(a[:, column]).mean() <= 1 + 1e-9
