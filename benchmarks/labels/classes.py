"""WAAL's defaults on tables of classes, with 250 labels, against scikit-learn's MLP.

python benchmarks/labels/classes.py /usr/lib/R/site-library    # r-cran-mlbench and r-cran-kernlab
"""

import functools
import sys
import warnings
from pathlib import Path

import numpy as np
import rdata
from common import over, ratio, table
from sklearn.datasets import load_digits
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from warfast import ActiveLearner
from warfast.models import Classifier

# The defaults were chosen on the first list, and confirmed on the second.
CHOSEN, HELD_BACK = (
    ["digits", "Satellite", "spam", "DNA"],
    ["LetterRecognition", "Shuttle", "Vehicle", "Vowel", "musk"],
)
TARGETS = {"Satellite": "classes", "spam": "type", "LetterRecognition": "lettr"}


@functools.cache
def load(name):
    if name == "digits":
        return load_digits(return_X_y=True)
    [path] = Path(sys.argv[1]).glob(f"*/data/{name}.rda")
    frame = rdata.read_rda(path, default_encoding="ascii")[name]
    y = frame.pop(TARGETS.get(name, "Class")).cat.codes.to_numpy()
    return frame.astype(float).to_numpy(), y


def error_rate(contender, seed, name):
    """After five batches of 50, on a held-out third."""
    X, y = load(name)
    test, pool = np.split(np.random.default_rng(seed).permutation(len(X)), [len(X) // 3])
    if contender == "MLP":
        warnings.simplefilter("ignore")
        model = make_pipeline(StandardScaler(), MLPClassifier(max_iter=1000, random_state=seed))
        model.fit(X[pool[:250]], y[pool[:250]])
    else:
        model = ActiveLearner(X[pool], seed=seed, **CONTENDERS[contender])
        for _ in range(5):
            rows = model.ask(50)
            model.tell(rows, y[pool[rows]])
    return np.mean(model.predict(X[test]) != y[test])


CONTENDERS = {
    "waal": {"strategy": "waal"},
    "margin": {"strategy": "margin"},
    "random": {"strategy": "random", "model": Classifier()},
}

if __name__ == "__main__":
    names = CHOSEN + HELD_BACK
    peer, *errors = over(error_rate, ["MLP", *CONTENDERS], range(5), names)
    parts = {"all nine": np.s_[:], "held back": np.s_[:, len(CHOSEN) :]}
    parts |= {name: np.s_[:, index] for index, name in enumerate(names)}
    table(
        ["Errors ÷ the MLP's", *CONTENDERS, "The MLP's"],
        [
            [name, *(ratio(each[part], peer[part]) for each in errors), f"{peer[part].mean():.1%}"]
            for name, part in parts.items()
        ],
    )
