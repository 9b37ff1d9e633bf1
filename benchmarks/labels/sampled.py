"""Sampled against exact WAR, on the whole of each large table: six batches of 128."""

import numpy as np
from common import ALL_LARGE, over, ratio, rmse, split, table

from warfast import ActiveLearner
from warfast.strategies import WAR


class AlwaysDrawn(WAR):
    """Sees every table as it would see one of millions of rows."""

    @property
    def sampling(self):
        return super().sampling._replace(above=0)


def curve(strategy, seed, name):
    X, y, X_test, y_test = split(name, seed, most_rows=None)
    learner, errors = ActiveLearner(X, strategy=strategy, seed=seed), []
    learner.tell(range(128), y[:128])
    for _ in range(6):
        rows = learner.ask(128)
        learner.tell(rows, y[rows])
        errors.append(rmse(learner.predict(X_test), y_test))
    return errors


if __name__ == "__main__":
    sampled, exact = over(curve, [AlwaysDrawn(), WAR(exact=True)], range(5), ALL_LARGE)
    parts = {"all nine": np.s_[:], **{name: np.s_[:, i] for i, name in enumerate(ALL_LARGE)}}
    table(
        ["Table", "Sampled RMSE ÷ exact"],
        [[name, ratio(sampled[part], exact[part])] for name, part in parts.items()],
    )
