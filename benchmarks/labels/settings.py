"""What WAR's alpha, beta and batch size do, on clean and on damaged tables."""

import numpy as np
from common import LARGE, over, ratio, rmse, split, table

from warfast import ActiveLearner
from warfast.strategies import WAR, Transport

TABLES = ["airfoil", "energy", *LARGE[1]]  # none was used to choose alpha and beta


def clean(X, y, rng):
    return X, y


def noisy(X, y, rng):
    return X, y + rng.normal(0, 0.5 * y.std(), len(y))


def heavy_tailed(X, y, rng):
    return X, y + 0.2 * y.std() * rng.standard_t(2, len(y))


def outliers(X, y, rng):
    """One row in 20 is a bad record: its inputs are far off, and its label belongs to another."""
    bad = rng.random(len(y)) < 0.05
    far = X + 4 * X.std(0) * rng.normal(size=X.shape)
    return np.where(bad[:, None], far, X), np.where(bad, rng.permutation(y), y)


def final_error(strategy, damage, batch, seed, name):
    """After 32 random labels and 128 picks. Only the pool is damaged."""
    X, y, X_test, y_test = split(name, seed, most_rows=3000)
    X, y = damage(X, y, np.random.default_rng(seed))
    learner = ActiveLearner(X, strategy=strategy, seed=seed)
    learner.tell(range(32), y[:32])
    for _ in range(128 // batch):
        rows = learner.ask(batch)
        learner.tell(rows, y[rows])
    return rmse(learner.predict(X_test), y_test)


if __name__ == "__main__":
    damages = [clean, noisy, heavy_tailed, outliers]
    strategies = {f"α {a}, β {b}": WAR(a, b) for a, b in [(0, 2), (2, 1), (2, 2)]}
    strategies |= {f"transport, α {a}": Transport(a) for a in (0, 2)}
    random, *errors = over(
        final_error, ["random", *strategies.values()], damages, [32], range(5), TABLES
    )
    table(
        ["RMSE ÷ random's", *(damage.__name__.replace("_", "-") for damage in damages)],
        [
            [name, *map(ratio, each[:, 0], random[:, 0])]
            for name, each in zip(strategies, errors, strict=True)
        ],
    )
    errors = over(final_error, ["war"], [clean], [1, 16, 128], range(5), TABLES)[0, 0]
    table(
        ["Batch", "1", "16", "128"],
        [["RMSE ÷ random's", *(ratio(e, random[0, 0]) for e in errors)]],
    )
