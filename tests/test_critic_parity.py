"""The compiled critic against the reference.

Long Adam runs amplify rounding, so these compare what is stable: values, gradients, a few steps
from one state, and the pick given one critic.
"""

from copy import deepcopy

import numpy as np
import pytest
import torch
from torch.testing import assert_close

from warfast.backends import reference
from warfast.models.critic import new_critic

ragged = pytest.mark.parametrize(
    ("count", "columns"), [(1, 1), (2, 300), (17, 1), (17, 16), (65, 17), (333, 5), (1100, 300)]
)
constraints = pytest.mark.parametrize("constraint", ["bjorck", "inf"])


def problem(rng, count, columns, constraint="bjorck"):
    rows = torch.from_numpy(rng.normal(size=(count, columns))).float()
    mass = torch.from_numpy(rng.normal(size=count) / count).float()
    return new_critic(rows, constraint, rng), rows, mass - mass.mean()


def trained(backend, critic, rows, mass, steps, rate=0.01):
    critic = deepcopy(critic)
    backend.train_critic(critic, rows, mass, torch.full((steps,), rate))
    return critic


@ragged
@constraints
def test_values(kernels, rng, count, columns, constraint):
    critic, rows, _ = problem(rng, count, columns, constraint)
    assert_close(kernels.critic_values(critic, rows), reference.critic_values(critic, rows))


@ragged
@constraints
def test_gradient(kernels, rng, count, columns, constraint):
    case = problem(rng, count, columns, constraint)
    # After one step, Adam's first moment is a tenth of the gradient.
    ours, expected = (10 * trained(b, *case, steps=1).state[1] for b in (kernels, reference))
    assert count == 1 or expected.abs().max() > 1e-4
    assert_close(ours, expected, rtol=1e-4, atol=1e-5 * float(expected.abs().max()))


@ragged
@constraints
def test_a_few_steps(kernels, rng, count, columns, constraint):
    critic, rows, mass = problem(rng, count, columns, constraint)
    # As in mid-training. From zero, Adam would blow up the rounding of gradients that are zero.
    critic.state[2], critic.steps_done = 1e-6, 500
    ours, expected = (trained(b, critic, rows, mass, steps=4) for b in (kernels, reference))
    assert ours.steps_done == expected.steps_done == 504
    assert_close(ours.state, expected.state, rtol=1e-3, atol=2e-5)


@pytest.mark.parametrize("count", [14_000, pytest.param(120_001, marks=pytest.mark.long)])
def test_many_rows(kernels, rng, count):
    """A GPU adds up many blocks' sums in two stages."""
    critic, rows, merit = problem(rng, count, 4)
    mass = (rows[:, 0].abs() - rows[:, 0].abs().mean()) / count
    critic.state[2], critic.steps_done = 1e-2, 500
    ours, expected = (trained(b, critic, rows, mass, steps=2) for b in (kernels, reference))
    assert_close(ours.state, expected.state, rtol=1e-3, atol=2e-5)
    arguments = critic, rows, merit, rows[:, 1] > 0, 1.0
    assert_close(kernels.best_row(*arguments), reference.best_row(*arguments))


@pytest.mark.parametrize("columns", [1, 5, 16, 4096])
@pytest.mark.parametrize("rate", [0.01, 10.0])
def test_bjorck_keeps_every_matrix_orthonormal(kernels, rng, columns, rate):
    critic = trained(kernels, *problem(rng, 40, columns), steps=30, rate=rate)
    for weight in critic.layers()[::2]:
        singular = torch.linalg.svdvals(weight.double())
        assert_close(singular, torch.ones_like(singular), rtol=0, atol=1e-5)


@pytest.mark.long
def test_inf_keeps_the_papers_norms(kernels, rng):
    w1, w2, w3 = trained(kernels, *problem(rng, 40, 7, "inf"), steps=200).layers()[::2]
    norms = torch.cat([w1.norm(dim=0), w2.abs().sum(0), w3.abs().sum(0)])
    assert_close(norms, torch.ones(16 + 32 + 1))


@ragged
@pytest.mark.parametrize("beta", [0.0, 0.5, 3.0])
def test_best_row(kernels, rng, count, columns, beta):
    critic, rows, merit = problem(rng, count, columns)
    candidates = torch.from_numpy(rng.random(count) < 0.6)
    candidates[-1] = True
    arguments = critic, rows, merit, candidates, beta
    assert_close(kernels.best_row(*arguments), reference.best_row(*arguments))


def test_a_constant_term_is_left_out_and_ties_go_to_the_lowest_row(kernels, rng):
    critic, rows, _ = problem(rng, 3000, 4)
    merit, candidates = torch.full((3000,), 0.1), torch.arange(3000) >= 7
    highest = 7 + reference.critic_values(critic, rows)[7:].argmax()
    for backend in (kernels, reference):
        assert backend.best_row(critic, rows, merit, candidates, 1.0) == highest
        assert backend.best_row(critic, rows[:1].repeat(3000, 1), merit, candidates, 1.0) == 7


@constraints
@pytest.mark.long
def test_threads_change_nothing(kernels, rng, on_threads, constraint):
    case = problem(rng, 5000, 6, constraint)
    one, *more = (on_threads(n, lambda: trained(kernels, *case, 20).state) for n in (1, 2, 3))
    assert all(torch.equal(one, other) for other in more)


@constraints
@pytest.mark.long
def test_long_training_reaches_the_references_objective(kernels, rng, constraint):
    critic, rows, _ = problem(rng, 300, 3, constraint)
    mass = 1 / 300 - (rows[:, 0] > 1) / (rows[:, 0] > 1).sum()
    ours, expected = (
        mass @ reference.critic_values(trained(b, critic, rows, mass, 200), rows)
        for b in (kernels, reference)
    )
    assert expected > 1
    np.testing.assert_allclose(ours, expected, rtol=0.02)
