"""warfast as a modAL query strategy."""

from typing import Any

import numpy as np

from warfast.learner import select
from warfast.pool.arrays import Positions, as_numbers, column_names, in_column_order
from warfast.strategies import Strategy


def warfast_sampling(
    learner: Any,
    X_pool: Any,
    n_instances: int = 1,
    strategy: str | Strategy = "war",
    model: Any = None,
    seed: int = 0,
    backend: str = "auto",
) -> tuple[Positions, None]:
    """The positions in `X_pool` to label next, and no metrics: modAL expects a pair.

    Args:
        learner: modAL's ActiveLearner, whose estimator is the model, or its CommitteeRegressor,
            whose votes are the disagreement.
        model: Another model to pick for, such as `warfast.models.Committee()`.
    """
    members = getattr(learner, "learner_list", [learner])
    taught = [member for member in members if member.X_training is not None]
    X = _stacked([X_pool, *(member.X_training for member in taught)])
    y, votes = None, None
    if taught:
        labels = np.concatenate([_as_table(member.y_training) for member in taught])
        kind = float if labels.dtype.kind in "iuf" else object
        y = np.full((len(X), labels.shape[1]), np.nan, kind)
        y[len(X_pool) :] = labels
    if model is None and (len(members) == 1 or hasattr(members[0].estimator, "predict_proba")):
        model = members[0].estimator
    elif model is None and taught:
        votes = [member.predict(X) for member in members]
    seed += len(X) - len(X_pool)  # or each query would repeat the last one's draws
    rows = select(
        X, y, n_instances, strategy, seed, model=model, predictions=votes, backend=backend
    )
    return rows, None


def _as_table(labels: Any) -> Any:
    return np.asarray(labels).reshape(len(labels), -1)


def _stacked(parts: list[Any]) -> Any:
    if not all(hasattr(part, "iloc") for part in parts):
        return np.concatenate([as_numbers(part, "X") for part in parts])
    import pandas

    names = column_names(parts[0])
    return pandas.concat(
        [in_column_order(p, names, "X_training") for p in parts], ignore_index=True
    )
