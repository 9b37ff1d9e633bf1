"""Sampled against exact WAR, on the whole of the two tables that are large enough to be sampled."""

import numpy as np
from common import over, ratio, rmse, split, table

from warfast import ActiveLearner
from warfast.strategies import WAR

TABLES = ["diamonds", "protein"]


def curve(exact, name, seed):
    """The RMSE after each of three batches of 128 that follow 128 random labels."""
    X, y, X_test, y_test = split(name, seed, most_rows=None)
    known = np.where(np.arange(len(y)) < 128, y, np.nan)
    learner, errors = ActiveLearner(X, known, WAR(exact=exact), seed=seed), []
    for _ in range(3):
        rows = learner.ask(128)
        learner.tell(rows, y[rows])
        errors.append(rmse(learner.predict(X_test), y_test))
    return errors


if __name__ == "__main__":
    table(
        ["", *TABLES],
        [["Sampled ÷ exact", *map(ratio, *over(curve, [False, True], TABLES, range(5)))]],
    )
