"""The compiled committee against the reference, and both against torch's own Adam."""

from copy import deepcopy

import pytest
import torch
from torch.testing import assert_close

from warfast.backends import reference
from warfast.models import Committee, PaperCommittee
from warfast.models.committee import new_members

ragged = pytest.mark.parametrize(
    ("count", "columns", "widths", "targets"),
    [
        (1, 1, (64, 64), 1),
        (17, 300, (16, 32), 1),
        (17, 1, (48, 16), 3),
        (129, 7, (64, 64), 2),
        (700, 19, (112, 80), 17),
    ],
)
models = pytest.mark.parametrize("model", [Committee(), PaperCommittee()], ids=["default", "paper"])


def problem(rng, count, columns, widths, targets):
    rows = torch.from_numpy(rng.normal(size=(count, columns))).float()
    labels = torch.from_numpy(rng.normal(size=(count, targets))).float()
    return new_members(3, rows, widths, targets, rng), rows, labels


def trained(backend, members, rows, labels, training, steps):
    members = deepcopy(members)
    backend.train_committee(members, rows, labels, training._replace(rates=training.rates[:steps]))
    return members


@ragged
def test_predictions(kernels, rng, count, columns, widths, targets):
    members, rows, _ = problem(rng, count, columns, widths, targets)
    members.layers().scales.mul_(torch.linspace(-1, 2, columns))
    assert_close(*(b.predict_committee(members, rows) for b in (kernels, reference)))


@ragged
@models
def test_gradient(kernels, rng, model, count, columns, widths, targets):
    case = problem(rng, count, columns, widths, targets)
    case[0].layers().scales.mul_(torch.linspace(-1, 2, columns))
    training = model.training(case[0], count, rng)
    # After one step, Adam's first moment is a tenth of the gradient.
    assert_close(*(10 * trained(b, *case, training, 1).state[:, 1] for b in (kernels, reference)))


@ragged
@models
def test_a_few_steps(kernels, rng, model, count, columns, widths, targets):
    members, *data = problem(rng, count, columns, widths, targets)
    members.state[:, 2], members.steps_done = 1e-4, 500
    training = model.training(members, count, rng)
    ours, expected = (trained(b, members, *data, training, 4) for b in (kernels, reference))
    assert ours.steps_done == expected.steps_done == 504
    assert_close(ours.state, expected.state, rtol=1e-3, atol=2e-5)


@pytest.mark.parametrize(
    ("count", "batch"), [(1, 300), (20, 70), pytest.param(500, 9, marks=pytest.mark.long)]
)
def test_any_number_of_members_and_any_batch(kernels, rng, count, batch):
    """A GPU gives a member several blocks, or a block several members."""
    _, *data = problem(rng, 400, 5, (16, 16), 2)
    members = new_members(count, data[0], (16, 16), 2, rng)
    members.state[:, 2], members.steps_done = 1e-4, 500
    training = Committee(batch_size=batch).training(members, 400, rng)
    ours, expected = (trained(b, members, *data, training, 3) for b in (kernels, reference))
    assert_close(ours.state, expected.state, rtol=1e-3, atol=2e-5)


@pytest.mark.long
def test_predictions_of_many_rows(kernels, rng):
    members, rows, _ = problem(rng, 250_001, 4, (16, 32), 2)
    assert_close(*(b.predict_committee(members, rows) for b in (kernels, reference)))


def test_the_papers_training_is_torchs_adam_with_weight_decay(kernels, rng):
    members, rows, labels = problem(rng, 50, 4, (16, 32), 1)
    w1, b1, w2, b2, w3, b3, _ = (layer[0].clone().requires_grad_() for layer in members.layers())
    optimiser = torch.optim.Adam([w1, b1, w2, b2, w3, b3], lr=0.001, weight_decay=0.001)
    for _ in range(30):
        optimiser.zero_grad()
        predictions = ((rows @ w1 + b1).relu() @ w2 + b2).relu() @ w3.T + b3
        torch.nn.functional.mse_loss(predictions, labels).backward()
        optimiser.step()
    training = PaperCommittee().training(members, 50, rng)
    for backend in (kernels, reference):
        ours = [
            layer[0] for layer in trained(backend, members, rows, labels, training, 30).layers()
        ]
        assert_close(ours, [w1, b1, w2, b2, w3, b3, torch.ones(1, 4)], rtol=0, atol=1e-4)


@pytest.mark.long
def test_threads_change_nothing(kernels, rng, on_threads):
    members, rows, labels = problem(rng, 2000, 6, (64, 64), 2)
    training = Committee().training(members, 2000, rng)

    def run():
        result = trained(kernels, members, rows, labels, training, 90)
        return result.state, *kernels.predict_committee(result, rows)

    for threads in (2, 5):
        assert_close(on_threads(threads, run), on_threads(1, run), rtol=0, atol=0)


@pytest.mark.long
def test_training_leaves_subnormal_arithmetic_on(kernels, rng):
    members, rows, labels = problem(rng, 20, 2, (16, 16), 1)
    trained(kernels, members, rows, labels, Committee().training(members, 20, rng), 50)
    assert (torch.full((200_000,), 1e-38) / 100).view(torch.int32).all()
