"""The defaults against plain networks with LCMD: 128 random labels, then six batches of 128."""

import time

import numpy as np
from common import ALL_LARGE, LARGE, over, ratio, rmse, split, table
from lcmd import LCMD, PLAIN_NETWORKS

from warfast import ActiveLearner
from warfast.strategies import WAR


def curve(contender, seed, name):
    """The RMSE at 128, 256, ... 896 labels, and then the processor seconds spent picking."""
    strategy, model = contender
    X, y, X_test, y_test = split(name, seed)
    strategy = {"lcmd": LCMD(), "exact war": WAR(exact=True)}.get(strategy, strategy)
    learner = ActiveLearner(X, strategy=strategy, model=MODELS[model], seed=seed)
    if isinstance(strategy, LCMD):
        strategy.learner = learner
    rows, errors, seconds = np.arange(128), [], 0
    while True:
        learner.tell(rows, y[rows])
        errors.append(rmse(learner.predict(X_test), y_test))
        if len(errors) == 7:
            return [*errors, seconds]
        start = time.process_time()
        rows = learner.ask(128)
        seconds += time.process_time() - start


MODELS = {"default": None, "plain": PLAIN_NETWORKS}

if __name__ == "__main__":
    names = ["war", "transport", "lcmd", "random", "exact war"]
    contenders = [("lcmd", "plain"), *((name, "default") for name in names)]
    results = over(curve, contenders, range(5), ALL_LARGE)
    (peer, *ours), seconds = results[..., :-1], results[1:, ..., -1]
    lcmd, random = ours[2:4]
    chosen = len(LARGE[0])
    for title, part in [
        ("All nine tables", slice(None)),
        ("Held-back tables", slice(chosen, None)),
    ]:
        table(
            [title, "448 ÷ peer's 896", "896 ÷ peer's 896", "÷ LCMD", "÷ random", "Time ÷ LCMD's"],
            [
                [
                    name,
                    ratio(np.sqrt(errors[:, part, 2] * errors[:, part, 3]), peer[:, part, -1]),
                    ratio(errors[:, part, -1], peer[:, part, -1]),
                    ratio(errors[:, part, 1:], lcmd[:, part, 1:]),
                    ratio(errors[:, part, 1:], random[:, part, 1:]),
                    f"{time_taken[:, part].sum() / seconds[2, :, part].sum():.3f}",
                ]
                for name, errors, time_taken in zip(names, ours, seconds, strict=True)
            ],
        )
    table(
        ["war", "896 ÷ peer's 896", "÷ random"],
        [
            [
                name,
                ratio(ours[0][:, i, -1], peer[:, i, -1]),
                ratio(ours[0][:, i, 1:], random[:, i, 1:]),
            ]
            for i, name in enumerate(ALL_LARGE)
        ],
    )
