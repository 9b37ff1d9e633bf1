"""WAAL and the poster's baselines: hand-worked values, class labels, and learning."""

from math import log

import numpy as np
import pandas as pd
import pytest
import torch
from sites import needs_gpu
from sklearn.datasets import load_digits
from sklearn.linear_model import LogisticRegression
from torch import nn
from torch.testing import assert_close

from warfast import ActiveLearner, select
from warfast.backends import cpu_backend, reference
from warfast.models import Classifier, Committee, Fitted, adversaries
from warfast.models.classifier import Network, Sizes, min_max_loss
from warfast.nn import LipschitzMLP
from warfast.pool.pool import Inputs
from warfast.pool.view import View
from warfast.strategies import FOR_CLASSES, WAAL, Round
from warfast.strategies.deepfool import smallest_flips

QUICK = Classifier(fewest_steps=30, epochs=1, rate=0.02)


def test_the_loss():
    # Losses of 1 and 3, g of 0.5 and 1.5 on them, and g of 2 on each of 6 others. B is 3.
    expected = (1 + 3) / 5 + 0.1 * (6 * 2 / 8 - (1 / 5 - 1 / 8) * (0.5 + 1.5))
    assert min_max_loss(2, 1, 2, Sizes(2, 6, 3), mu=0.1) == pytest.approx(expected)


def test_each_fit_knows_its_sizes(rng, monkeypatch):
    seen = set()
    monkeypatch.setattr(
        "warfast.models.classifier.min_max_loss", lambda loss, *rest: seen.add(rest[2]) or loss
    )
    X, y = rng.random((50, 2)), [0, 1, 0, *[None] * 47]
    learner = ActiveLearner(X, y, "waal", QUICK)
    before = learner.predict_proba(X)
    rows = learner.ask(7)
    assert np.array_equal(learner.predict_proba(X), before)
    learner.tell(rows[0], 1)
    learner.ask(2), select(X, y, 9, "waal", model=QUICK)
    assert seen == {(3, 47, 3), (4, 46, 7), (3, 47, 9)}


PROBABILITIES = torch.tensor([[0.5, 0.25, 0.25], [0.49, 0.48, 0.03], [0.45, 0.35, 0.2]])


def by_hand(rows, critic=lambda features: torch.tensor([0.0, 2, 6]), head=None):
    """A network whose features and logits are its rows."""
    network = Network(nn.Identity(), head or nn.Identity(), critic, critic_unit=2)
    return Fitted(network, None), Inputs(rows, np.arange(len(rows)))


@pytest.mark.parametrize(
    ("strategy", "expected"),
    [
        (WAAL("worst-case", 0, None), [log(0.25), log(0.03), log(0.2)]),
        (WAAL("1-norm", 0, None), [log(0.03125), log(0.007056), log(0.0315)]),
        (WAAL("mix", 0, None), np.log([0.25 * 0.03125, 0.03 * 0.007056, 0.2 * 0.0315]) / 2),
        (WAAL("worst-case", 10, None), [log(0.25), log(0.03) + 10, log(0.2) + 30]),
        (WAAL(), [log(0.25), log(0.48) + 0.1, log(0.35) + 0.3]),
        (FOR_CLASSES["least-confidence"], [-0.5, -0.49, -0.45]),
        (FOR_CLASSES["margin"], [-0.25, -0.01, -0.1]),
        (FOR_CLASSES["entropy"], [1.03972, 0.80704, 1.04865]),
    ],
)
def test_the_scores(strategy, expected):
    scores = strategy.scores(*by_hand(PROBABILITIES.log()))
    np.testing.assert_allclose(scores, expected, atol=1e-5)


def picks(name, rows, count, head=None):
    """The first row is labelled."""
    fitted, inputs = by_hand(torch.tensor(rows), head=head)
    ones, known = torch.ones(len(rows)), torch.arange(len(rows)) < 1
    masks, rng = (known, known.clone(), ~known), np.random.default_rng(0)
    state = Round(
        View(inputs, ones > 0, ones), cpu_backend(), *masks, None, lambda: fitted, 2, rng, {}
    )
    return FOR_CLASSES[name].pick(state, count).tolist()


def test_core_set_goes_to_the_edge_and_k_median_to_the_middle():
    rows = [[0.0], [1], [9], [10], [11], [14]]
    assert picks("core-set", rows, 2) == [5, 2]
    assert picks("k-median", rows, 1) in ([3], [4])  # each saves 36 + 2 of the 45


def test_dbal_prefers_doubt_about_the_weights_to_plain_ambiguity():
    # Row 1 is even under any dropout. Row 2 is even without it, and decided with it.
    assert picks("dbal", [[9.0, -9], [0, 0], [5, 5], [9, -9]], 1, nn.Dropout(0.5)) == [2]
    with pytest.raises(ValueError, match="needs a Dropout"):
        picks("dbal", [[0.0, 1], [1, 0], [1, 1]], 1)


def test_deepfool_measures_the_way_to_the_nearest_boundary():
    weights = torch.tensor([[0.0, 0], [3, 4], [0, -1]])
    rows = torch.tensor([[-3.0, 1], [-9, 0.5], [3, 4]])
    assert_close(
        smallest_flips(lambda x: x @ weights.T, rows, 9), torch.tensor([1, 0.5, 29 / 34**0.5])
    )
    assert picks("deepfool", [[0.0, 9], [3, 0], [1, 1.5], [0, 2]], 2) == [2, 3]


@pytest.mark.parametrize("backend", [cpu_backend(), reference], ids=["cpu", "reference"])
def test_the_critic_is_a_lipschitz_mlp_that_finds_a_shift(backend, rng):
    labelled = torch.randn(40, 5)
    features = torch.cat([labelled, labelled + 1])
    critic = adversaries.Lipschitz(features, backend, rng)
    for _ in range(300):
        critic.ascend(features, 40)
    of_labelled, of_unlabelled = critic.terms(features, 40)
    assert 0.9 < float(of_unlabelled - of_labelled) / 5**0.5 < 1.0001

    module, (w1, b1, w2, b2, w3) = LipschitzMLP(5), critic.critic.layers()
    with torch.no_grad():
        for layer, weight, bias in zip(module.layers[::2], (w1, w2, w3), (b1, b2, 0), strict=True):
            layer.weight, layer.bias[:] = weight.T, bias
    for rows in (features, features.clone().requires_grad_()):
        assert_close(critic(rows), module(features)[:, 0], atol=1e-4, rtol=1e-4)


@pytest.fixture
def blobs(rng):
    kinds = np.arange(300) % 3
    return 4 * np.eye(3)[kinds] + rng.normal(0, 0.5, (300, 3)), kinds


@pytest.mark.parametrize("critic", ["lipschitz", "gradient-penalty", "log-loss", LipschitzMLP])
def test_every_critic_points_to_what_is_unlabelled(blobs, critic):
    X, kinds = blobs
    y = np.where((np.arange(300) < 60) & (kinds < 2), kinds, np.nan)
    model = Classifier(critic=critic, mu=0, fewest_steps=100)
    assert set(kinds[select(X, y, 5, WAAL(weight=1000), model=model)]) == {2}


def test_the_min_max_term_pulls_the_features_together(blobs):
    X, kinds = blobs
    y = np.where((np.arange(300) < 60) & (kinds < 2), kinds, np.nan)

    def gap(mu):
        learner = ActiveLearner(X, y, "waal", Classifier(mu=mu))
        found = learner._lessons.fitted().predictor.features(learner._pool.sample)
        to_labelled = torch.cdist(found[kinds == 2], found[~np.isnan(y)]).amin(1).mean()
        return to_labelled / torch.dist(found[kinds == 0].mean(0), found[kinds == 1].mean(0))

    assert gap(0.3) < 0.7 * gap(0)


NAMES = np.array(["oak", "ash", "elm"])


@pytest.mark.parametrize(
    "names", [NAMES, NAMES.astype(object), np.array([7, -1, 2**60 + 1]), np.array([2.0, 0, 1])]
)
def test_classes_are_text_or_numbers_and_may_come_late(blobs, names):
    X, kinds = blobs
    learner = ActiveLearner(X, strategy="waal", model=QUICK)
    for newest in range(3):
        rows = np.flatnonzero(kinds == newest)[:8]
        learner.tell(rows, names[kinds[rows]])
        assert learner.classes.tolist() == sorted(names[: newest + 1])
        assert len(learner.ask(2)) == 2
    assert np.mean(learner.predict(X) == names[kinds]) > 0.97
    probabilities = learner.predict_proba(X)
    np.testing.assert_allclose(probabilities.sum(1), 1, atol=1e-5)
    assert np.array_equal(learner.classes[probabilities.argmax(1)], learner.predict(X))
    assert learner.predict(X[:0]).shape == (0,)


def test_missing_classes(blobs):
    large = pd.Series([2**60 + 1, *[None] * 299], dtype="Int64")
    assert ActiveLearner(blobs[0], large, "waal").classes.tolist() == [2**60 + 1]
    y = ["a", "b", None, np.nan, pd.NA, "", *[None] * 294]
    words = np.array(["a", "b", *[""] * 298])
    forms = [pd.Series(y, dtype=kind) for kind in (object, "string", "category")]
    for labels in (y, *forms, pd.DataFrame({"y": y}), words, np.ma.masked_equal(words, "")):
        assert ActiveLearner(blobs[0], labels, "waal").classes.tolist() == ["a", "b"]
    for labels in ([True, False], pd.array([3, 0], "Int64"), torch.tensor([3, 0])):
        learner = ActiveLearner(blobs[0], strategy="waal")
        learner.tell([0, 1], labels)
        learner.tell(1, None, overwrite=True)
        assert learner.classes.tolist() == [labels[0]]


@pytest.mark.parametrize("strategy", [*FOR_CLASSES, "random", "war", "transport"])
def test_every_strategy_resumes_and_leaves_global_state_alone(blobs, strategy, tmp_path):
    X, y = blobs[0], NAMES[blobs[1]]
    before, learner = torch.get_rng_state(), ActiveLearner(X, strategy=strategy, model=QUICK)
    rows = learner.ask(9)
    learner.tell(rows[::-1], y[rows[::-1]])
    learner.save(tmp_path / "saved")
    learner.predict(X)
    with torch.inference_mode():
        resumed = ActiveLearner.load(tmp_path / "saved", X).ask(5)
    assert np.array_equal(learner.ask(5), resumed)
    assert len({*rows, *resumed}) == 14
    assert torch.equal(torch.get_rng_state(), before)


def test_waal_passes_over_near_copies(rng):
    X = np.tile(rng.normal(size=(100, 4)), (20, 1)) + rng.normal(0, 1e-3, (2000, 4))
    learner = ActiveLearner(X, strategy="waal", model=QUICK)
    learner.tell(range(30), X[:30, 0] > 0)
    assert len({*range(30), *learner.ask(5) % 100, *learner.ask(5) % 100}) == 40


def test_a_scikit_learn_classifier_sees_the_users_classes(blobs):
    X, y = blobs[0][:, :1], NAMES[blobs[1]]
    model = LogisticRegression(class_weight={"oak": 1, "ash": 9, "elm": 1})
    assert np.array_equal(
        ActiveLearner(X, y, "margin", model).predict(X), model.fit(X, y).predict(X)
    )


def test_a_pretrained_network_is_left_unchanged_and_may_work_in_place(blobs):
    def probabilities(in_place):
        model = Classifier(
            lambda _: pretrained,
            lambda *sizes: nn.Sequential(nn.ReLU(in_place), nn.Linear(*sizes)),
            fewest_steps=9,
            epochs=1,
        )
        learner = ActiveLearner(*blobs, "waal", model)
        assert not learner._lessons.fitted().predictor.body[1][0].running_mean.any()
        return learner.predict_proba(blobs[0])

    pretrained = nn.Sequential(nn.BatchNorm1d(3).requires_grad_(False), nn.Linear(3, 8), nn.Tanh())
    before = pretrained[1].weight.clone()
    assert np.array_equal(probabilities(in_place=True), probabilities(in_place=False))
    assert torch.equal(pretrained[1].weight, before)


def test_a_pass_finds_the_best_scores_of_a_large_pool(rng):
    X = rng.normal(size=(140_000, 2))
    learner = ActiveLearner(X, strategy="margin", model=LogisticRegression())
    learner.tell(range(50), X[:50, 0] > 0)
    margins = np.abs(np.diff(learner.predict_proba(X[50:]))[:, 0])
    assert set(learner.ask(10)) == set(50 + np.argsort(margins)[:10])


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=needs_gpu)])
@pytest.mark.parametrize("shape", [(64,), (8, 8)])
def test_waal_learns_digits_faster_than_random_picks(shape, device):
    X, y = load_digits(return_X_y=True)
    order = np.random.default_rng(0).permutation(len(X))
    X, y = X[order].reshape(-1, *shape), y[order]

    def errors(**options):
        learner = ActiveLearner(X[:1200], device=device, **options)
        for _ in range(3):
            rows = learner.ask(50)
            learner.tell(rows, y[rows])
        return np.mean(learner.predict(X[1200:]) != y[1200:])

    assert errors(strategy="waal") < min(0.07, errors(strategy="random", model=Classifier()))


@pytest.mark.parametrize(
    ("given", "seen"), [((9, 7), (1, 9, 7)), ((3, 9, 7), (3, 9, 7)), ((40, 7, 3), (3, 40, 7))]
)
def test_images_reach_the_network_with_channels_first(rng, given, seen):
    X, shapes = rng.integers(0, 255, (30, *given), np.uint8), set()

    def features(shape):
        module = nn.Conv2d(shape[0], 2, 3)
        module.register_forward_pre_hook(lambda _, x: shapes.update([shape, x[0].shape[1:]]))
        return module

    for make in (features, None):
        learner = ActiveLearner(X, np.arange(30) % 2, "waal", Classifier(make, fewest_steps=2))
        assert learner.predict(X).shape == (30,)
    assert shapes == {seen}
    with pytest.raises(ValueError, match="must be images of the shape"):
        learner.predict(X.swapaxes(1, 2))


X, Y = np.eye(4), ["a", "b", None, None]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: ActiveLearner(X, [0, 1, 0.25, 1], "waal"), "0.25 is continuous.*'war'"),
        (lambda: ActiveLearner(X, [0, 1, np.inf, 1], "waal"), "inf is continuous"),
        (lambda: ActiveLearner(X, [0, "a", 1, 1], "waal"), "all text or all numbers"),
        (lambda: ActiveLearner(X, np.eye(4), "waal"), "one class for each row"),
        (lambda: ActiveLearner(X, Y), "strategy='waal'"),
        (lambda: ActiveLearner(X[None]), "Images need a Classifier"),
        (lambda: ActiveLearner(X, Y, "margin", Committee()), "a model that learns classes"),
        (lambda: ActiveLearner(X, None, "waal", LogisticRegression()), "must be a Classifier"),
        (lambda: ActiveLearner(X, None, "waal", Classifier(critic=None)), "has a critic"),
        (lambda: ActiveLearner(X, Y, "waal").tell(0, "b"), "already labelled a, not b"),
        (lambda: ActiveLearner(X, Y, "waal").predict(X, True), "use predict_proba"),
        (lambda: ActiveLearner(X, range(4)).predict_proba(X), "amounts"),
        (lambda: Classifier(nn.Identity()), "a function that makes a module"),
        (lambda: Classifier(critic="gp"), "unknown critic"),
        (lambda: WAAL("l2"), "unknown bound"),
    ],
)
def test_bad_input_names_its_cause(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call()
