"""The default model against scikit-learn's on random labels, and what its spread covers."""

import warnings

import numpy as np
from common import ALL_LARGE, LARGE, PAPER, over, ratio, rmse, split, table
from sklearn.ensemble import ExtraTreesRegressor, GradientBoostingRegressor
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import Matern, WhiteKernel
from sklearn.preprocessing import StandardScaler

from warfast import ActiveLearner
from warfast.simulation import Estimate

PEERS = {
    "Extra trees": lambda columns: ExtraTreesRegressor(random_state=0),
    "Gradient boosting": lambda columns: GradientBoostingRegressor(random_state=0),
    "Gaussian process": lambda columns: GaussianProcessRegressor(
        1.0 * Matern(np.full(columns, 3.0), nu=2.5) + WhiteKernel(0.1), normalize_y=True
    ),
}


def error(model, labels, seed, name):
    X, y, X_test, y_test = split(name, seed)
    if model in PEERS:
        warnings.simplefilter("ignore")  # about length scales at their bounds
        scale = StandardScaler().fit(X).transform
        fitted = PEERS[model](X.shape[1]).fit(scale(X[:labels]), y[:labels])
        return rmse(fitted.predict(scale(X_test)), y_test)
    known = np.where(np.arange(len(y)) < labels, y, np.nan)
    return rmse(ActiveLearner(X, known, seed=seed).predict(X_test), y_test)


def coverage(strategy, batch, seed, name):
    X, y, X_test, y_test = split(name, seed, most_rows=3000)
    learner = ActiveLearner(X, strategy=strategy, seed=seed)
    for _ in range(3):
        rows = learner.ask(batch)
        learner.tell(rows, y[rows])
    mean, deviation = learner.predict(X_test, return_std=True)
    return np.mean(np.abs(mean - y_test) <= 2 * deviation)


if __name__ == "__main__":
    ours, *others = over(error, ["warfast", *PEERS], [128, 448], range(5), ALL_LARGE)
    held_back = slice(len(LARGE[0]), None)
    table(
        ["Our RMSE ÷ theirs", "128 labels", "448 labels", "448, held-back tables"],
        [
            [name, *map(ratio, ours, theirs), ratio(ours[1, :, held_back], theirs[1, :, held_back])]
            for name, theirs in zip(PEERS, others, strict=True)
        ],
    )
    strategies = ["war", "random"]
    covered = over(coverage, strategies, [16, 64], range(3), [*PAPER[:3], *ALL_LARGE])

    def describe(shares):
        mean, of_tables = Estimate.of(shares.mean(1)), shares.mean(0)
        return (
            "{:.1%} ± {:.1%}".format(*mean) + f" ({of_tables.min():.0%} to {of_tables.max():.0%})"
        )

    table(
        ["Within two deviations (range over tables)", "48 labels", "192 labels"],
        [[name, *map(describe, each)] for name, each in zip(strategies, covered, strict=True)],
    )
