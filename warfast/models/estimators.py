"""A user's scikit-learn estimator or pipeline as the model."""

import inspect
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor

from warfast import checks
from warfast.models.base import Fitted, Model, Task, of_probabilities
from warfast.pool.arrays import Floats, Positions
from warfast.pool.pool import Inputs
from warfast.pool.scaling import Scaling

_BLOCK_ROWS = 1 << 14


@dataclass(frozen=True)
class Estimator(Model):
    """Fits clones of `regressor`, one for each target, on the rows and labels as they were given.

    The spread is that of a forest's trees, or from `return_std` where `predict` offers it, or else
    that of `members` clones fitted on bootstrap samples.
    """

    regressor: Any
    members: int = 5

    takes_raw_inputs: ClassVar[bool] = True

    def __post_init__(self) -> None:
        from sklearn.base import clone, is_classifier

        checks.whole_number("members", self.members, 2)
        object.__setattr__(self, "regressor", clone(self.regressor))
        if is_classifier(self.regressor):
            raise TypeError(f"{self.regressor} is a classifier, and needs predict_proba to serve")

    def fit(self, task: Task) -> Fitted:
        inputs, labels, rng = task.inputs, task.labels, task.rng
        count = len(labels)

        def fitted(sample: Positions, target: Floats) -> Any:
            regressor = _seeded_clone(self.regressor, rng)
            try:
                regressor.fit(inputs[sample].raw, target[sample])
                regressor.predict(inputs[np.arange(1)].raw)
            except ValueError as error:
                error.add_note(
                    f"The model had {count} labels. If that is too few, label more first."
                )
                raise
            return regressor

        of_targets = []
        for target in labels.T:
            whole = fitted(np.arange(count), target)
            own_spread = _offers_std(whole) or _is_forest(whole)
            samples = rng.integers(count, size=(0 if own_spread else self.members, count))
            of_targets.append((whole, [fitted(sample, target) for sample in samples]))
        scaling = Scaling.standard(labels)
        return Fitted(_Regressors(of_targets, scaling), scaling)


@dataclass(frozen=True)
class _Regressors:
    of_targets: list[tuple[Any, list[Any]]]
    scaling: Scaling

    def __call__(self, inputs: Inputs) -> tuple[Tensor, Tensor]:
        count = len(inputs.scaled)
        mean, spread = results = np.empty((2, count, len(self.of_targets)))
        for start in range(0, count, _BLOCK_ROWS):
            block = slice(start, start + _BLOCK_ROWS)
            for target, regressors in enumerate(self.of_targets):
                mean[block, target], spread[block, target] = _moments(
                    inputs[block].raw, *regressors
                )
        mean -= self.scaling.centre
        scaled = torch.from_numpy(results / self.scaling.divisor).to(inputs.scaled)
        return scaled[0], scaled[1]


@dataclass(frozen=True)
class ClassEstimator(Model):
    """Fits a clone of a scikit-learn classifier that has `predict_proba`."""

    classifier: Any

    takes_raw_inputs: ClassVar[bool] = True
    classifies: ClassVar[bool] = True

    def fit(self, task: Task) -> Fitted:
        classes, count = task.labels.argmax(1), task.labels.shape[1]
        present, fitted = np.unique(classes), None
        if len(present) > 1:
            fitted = _seeded_clone(self.classifier, task.rng).fit(
                task.inputs.raw.copy(), task.classes[classes]
            )
        return Fitted(_Probabilities(fitted, present, count), Scaling.identity(count))


@dataclass(frozen=True)
class _Probabilities:
    classifier: Any
    """None if only one class is `present`."""
    present: Positions
    classes: int

    def __call__(self, inputs: Inputs) -> tuple[Tensor, Tensor]:
        probabilities, alone = np.zeros((len(inputs), self.classes)), self.classifier is None
        known = 1 if alone else self.classifier.predict_proba(inputs.raw.copy())
        probabilities[:, self.present] = known
        return of_probabilities(inputs.scaled.new_tensor(probabilities))


def _moments(raw: Any, whole: Any, bootstraps: list[Any]) -> tuple[Floats, Floats]:
    """Each call gets a copy of the rows, which a transformer may change in place."""
    if _offers_std(whole):
        mean, spread = whole.predict(raw.copy(), return_std=True)
        return np.ravel(mean), np.ravel(spread)
    if bootstraps:
        mean, *others = (np.ravel(each.predict(raw.copy())) for each in (whole, *bootstraps))
        return mean, np.std(others, 0)
    while hasattr(whole, "steps"):
        raw = whole[:-1].transform(raw.copy()) if len(whole) > 1 else raw
        whole = whole[-1]
    raw = raw.to_numpy() if hasattr(raw, "to_numpy") else raw  # the trees were fitted without names
    of_trees = np.array([tree.predict(raw) for tree in whole.estimators_])
    return of_trees.mean(0), of_trees.std(0)


def _last_step(regressor: Any) -> Any:
    return _last_step(regressor[-1]) if hasattr(regressor, "steps") else regressor


def _offers_std(regressor: Any) -> bool:
    return "return_std" in inspect.signature(_last_step(regressor).predict).parameters


def _is_forest(regressor: Any) -> bool:
    from sklearn.ensemble import ExtraTreesRegressor, RandomForestRegressor

    return isinstance(_last_step(regressor), RandomForestRegressor | ExtraTreesRegressor)


def _seeded_clone(regressor: Any, rng: np.random.Generator) -> Any:
    """An unset `random_state` would draw from NumPy's global generator."""
    from sklearn.base import clone

    copy = clone(regressor)
    for name, value in copy.get_params().items():
        if name.endswith("random_state") and value is None:
            copy.set_params(**{name: int(rng.integers(2**31))})
        elif hasattr(value, "get_n_splits") and getattr(value, "random_state", 0) is None:
            value.random_state = int(rng.integers(2**31))
    return copy
