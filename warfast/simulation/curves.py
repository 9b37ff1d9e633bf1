"""Learning curves with paired seeds, and their statistics."""

import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np

from warfast.learner import ActiveLearner
from warfast.models import Classifier, PaperCommittee
from warfast.pool.arrays import Floats
from warfast.simulation.problems import Problem
from warfast.strategies import Strategy, resolve

_FEWEST_ROWS = 10
_USUAL_BATCH = 32


class Estimate(NamedTuple):
    mean: float
    standard_error: float | None
    """None for a single seed."""

    @classmethod
    def of(cls, samples: Floats) -> Self:
        error = float(samples.std(ddof=1) / np.sqrt(len(samples))) if len(samples) > 1 else None
        return cls(float(samples.mean()), error)


@dataclass(frozen=True)
class Curves:
    problem: Problem
    backend: str
    pool_rows: int
    seeds: Sequence[int]
    labels: list[int]
    """How many were spent after each round."""
    errors: dict[str, Floats]
    """Each strategy's error on the held-out rows, seeds x rounds."""
    seconds: dict[str, Floats]
    """Each strategy's time for each seed: scaling, picking, training and predicting."""

    @property
    def test_rows(self) -> int:
        return len(self.problem.inputs) - self.pool_rows

    @property
    def measure(self) -> str:
        return "accuracy" if self.problem.classes else "RMSE"

    def levels(self, strategy: str) -> Floats:
        """The `measure`, as seeds x rounds."""
        return 1 - self.errors[strategy] if self.problem.classes else self.errors[strategy]

    def curve(self, strategy: str) -> list[Estimate]:
        return [Estimate.of(levels) for levels in self.levels(strategy).T]

    def areas(self, strategy: str) -> Floats:
        """Each seed's trapezoid area under the error, with one unit for a full round."""
        errors = self.errors[strategy]
        return (errors[:, 1:] + errors[:, :-1]) / 2 @ (np.diff(self.labels) / self.labels[0])

    def area_ratio(self, strategy: str, baseline: str) -> Estimate | None:
        """The ratio of two areas, seed by seed, unless the baseline's is zero."""
        below = self.areas(baseline)
        return Estimate.of(self.areas(strategy) / below) if below.all() else None


def simulate(
    problem: Problem,
    strategies: Mapping[str, str | Strategy],
    *,
    model: Any = None,
    shared_start: bool = False,
    batch: int | None = None,
    rounds: int = 8,
    seeds: Sequence[int] = range(5),
    backend: str = "auto",
    report: Callable[[int, int], None] = lambda done, total: None,
) -> Curves:
    """Each seed holds out a fifth of the rows, and runs every strategy on the rest.

    The default batch is 32, or less if the rounds would otherwise label over half the pool. With
    `shared_start`, every strategy's first batch is the same k-means rows.
    """
    size = len(problem.inputs)
    if size < _FEWEST_ROWS:
        raise ValueError(f"{problem.name} has {size} labelled rows; at least {_FEWEST_ROWS} needed")
    pool_rows = _pool_rows(problem)
    batch = batch or max(1, min(_USUAL_BATCH, pool_rows // (2 * rounds)))
    labels = [min(spent + batch, pool_rows) for spent in range(0, pool_rows, batch)[:rounds]]
    errors = {name: np.empty((len(seeds), len(labels))) for name in strategies}
    seconds = {name: np.empty(len(seeds)) for name in strategies}

    done = 0
    for run, seed in enumerate(seeds):
        pool, test = np.split(np.random.default_rng(seed).permutation(size), [pool_rows])
        test_inputs, truth = problem.inputs[test], problem.label(test)
        new_learner = partial(
            ActiveLearner, problem.inputs[pool], model=model, seed=seed, backend=backend
        )
        first = new_learner().ask(batch) if shared_start else None
        for name, strategy in strategies.items():
            start = time.perf_counter()
            learner = new_learner(strategy=strategy, model=_model_for(problem, strategy, model))
            for step in range(len(labels)):
                rows = first if step == 0 and first is not None else learner.ask(batch)
                learner.tell(rows, problem.label(pool[rows]))
                residuals = learner.predict(test_inputs).reshape(truth.shape) - truth
                errors[name][run, step] = (
                    np.mean(residuals != 0) if problem.classes else np.sqrt(np.mean(residuals**2))
                )
                done += 1
                report(done, len(seeds) * len(errors) * len(labels))
            seconds[name][run] = time.perf_counter() - start
    return Curves(problem, learner.backend, pool_rows, seeds, labels, errors, seconds)


def simulate_paper(
    problem: Problem, strategies: Mapping[str, str | Strategy], **options: Any
) -> Curves:
    """The paper's protocol: its committee, a k-means start, and 2% a round until none is left."""
    if problem.classes:
        raise ValueError("the paper's set-up is for amounts, not for classes")
    batch = max(1, round(_pool_rows(problem) / 50))
    settings: dict[str, Any] = {
        "model": PaperCommittee(),
        "batch": batch,
        "rounds": len(problem.inputs),
    }
    return simulate(problem, strategies, shared_start=True, **settings | options)


def _model_for(problem: Problem, strategy: str | Strategy, given: Any) -> Any:
    if given is None and problem.classes:
        return getattr(resolve(strategy), "default_model", Classifier(critic=None))
    return given


def _pool_rows(problem: Problem) -> int:
    return len(problem.inputs) * 4 // 5
