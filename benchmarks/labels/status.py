"""How far the error that `warfast status` estimates is from the error on held-out rows."""

import common
import numpy as np
import pandas as pd

from warfast import ActiveLearner
from warfast.campaign.campaign import Campaign
from warfast.campaign.candidates import Candidates
from warfast.campaign.error_curves import FALLING, LEVEL, UNCLEAR, error_curves
from warfast.campaign.labels import Entries, Labels, read_entries
from warfast.simulation import Estimate
from warfast.tables.sheet import Sheet

TABLES = [*common.ALL_LARGE, "airfoil", "concrete", "energy", "yacht"]
SEEDS = range(10, 15)  # the estimate was designed on 0 to 3
BATCH, COUNTS = 20, [40, 80, 160]
TRENDS = [FALLING, UNCLEAR, LEVEL]


def run(seed, name):
    """At each count: the true error now and at half the labels, and what status says."""
    X, y, test, truth = common.split(name, seed, most_rows=5000)
    pool = Candidates(Sheet(name, pd.DataFrame(index=range(len(X)))), ["y"], None, {}, X)
    learner, batches, true, results = ActiveLearner(X, seed=seed), [], {}, []
    for spent in range(BATCH, max(COUNTS) + 1, BATCH):
        learner.tell(rows := learner.ask(BATCH), y[rows])
        batches.append(Entries(pool.sheet, rows, y[rows, None], np.zeros(BATCH, bool)))
        true[spent] = common.rmse(learner.predict(test), truth)
        if spent in COUNTS:
            labels = Labels.merge(
                read_entries(pool.sheet, np.arange(len(X)), ["y"], None), batches, ["y"]
            )
            [curve] = error_curves(Campaign(pool, labels, seed))
            plain = common.rmse(curve.held_out, curve.measured)
            trend = TRENDS.index(curve.trend)
            results.append([true[spent], true[spent // 2], plain, *curve.errors[-1], trend])
    return results


def typical(ratios):
    return f"{np.exp(np.median(abs(np.log(ratios)))) - 1:.0%}"


if __name__ == "__main__":
    true, before, plain, estimate, low, high, trend = np.moveaxis(
        common.over(run, SEEDS, TABLES), -1, 0
    )
    covered = (low <= true) & (true <= high)
    common.table(
        ["Labels", "Estimate ÷ truth", "Median miss", "Truth in range", "Uncorrected ÷ truth"],
        [
            [
                count,
                common.ratio(estimate[..., i], true[..., i]),
                typical(estimate[..., i] / true[..., i]),
                f"{covered[..., i].mean():.0%}",
                common.ratio(plain[..., i], true[..., i]),
            ]
            for i, count in enumerate(COUNTS)
        ],
    )
    common.table(
        ["Table", f"Estimate ÷ truth at {COUNTS[-1]}"],
        [[name, common.ratio(estimate[:, i, -1], true[:, i, -1])] for i, name in enumerate(TABLES)],
    )
    change = true / before
    common.table(
        ["Verdict", "Runs", "True error ÷ that at half the labels", "It fell by over 15%"],
        [
            [
                verdict,
                len(of := change[trend == i]),
                "{:.2f} ± {:.2f}".format(*Estimate.of(of)) if len(of) > 1 else "",
                f"{(of < 0.85).sum()}",
            ]
            for i, verdict in enumerate(TRENDS)
        ],
    )
