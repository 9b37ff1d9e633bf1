"""How far the accuracy that `warfast status` estimates is from that on held-out rows.

python benchmarks/labels/status_of_classes.py /usr/lib/R/site-library
"""

import numpy as np
import pandas as pd
from classes import CHOSEN, HELD_BACK, load
from common import over, table

from warfast import ActiveLearner
from warfast.campaign.campaign import Campaign
from warfast.campaign.candidates import Candidates
from warfast.campaign.error_curves import error_curves
from warfast.simulation import Estimate
from warfast.tables.sheet import Sheet


def run(seed, name):
    """After four batches of 40: the true share of mistakes, and what status makes of it."""
    X, y = load(name)
    test, pool = np.split(np.random.default_rng(seed).permutation(len(X)), [len(X) // 3])
    learner, batches = ActiveLearner(X[pool], strategy="waal", seed=seed), []
    for _ in range(4):
        learner.tell(rows := learner.ask(40), y[pool[rows]])
        batches.append((Sheet("batch", pd.DataFrame({"y": y[pool[rows]]})), rows))
    cells = Sheet(name, pd.DataFrame(index=pool))
    candidates = Candidates(cells, ["y"], None, {}, X[pool], declares_classes=True)
    [curve] = error_curves(Campaign(candidates, candidates.labels(batches), seed))
    true = np.mean(learner.predict(X[test]) != y[test])
    return true, np.mean(curve.held_out != curve.measured), *curve.errors[-1]


if __name__ == "__main__":
    true, plain, estimate, low, high = np.moveaxis(over(run, range(3), CHOSEN + HELD_BACK), -1, 0)

    def bias(guess):
        return "{:+.1f} ± {:.1f}".format(*Estimate.of(100 * (true - guess).mean(1)))

    covered, miss = ((low <= true) & (true <= high)).mean(), 100 * np.median(abs(estimate - true))
    table(
        ["Estimate less truth", "Median miss", "Truth in range", "Uncorrected less truth"],
        [[bias(estimate), f"{miss:.1f}", f"{covered:.0%}", bias(plain)]],
    )
