"""Says why a row was picked."""

import numpy as np
import torch

from warfast import ops
from warfast.pool.arrays import Floats
from warfast.pool.scaling import Scaling
from warfast.strategies.round import FEWEST_LABELS

UNCERTAIN, UNLIKE = "uncertain", "unlike what is labelled"


def reasons(rows: Floats, spread: Floats, labelled: Floats, picks: int) -> list[str]:
    """For the first `picks` rows, which ranks higher among the others: spread or distance."""
    if len(labelled) < FEWEST_LABELS:
        return [UNLIKE] * picks
    scaling, cpu = Scaling.robust(rows), torch.device("cpu")
    distance, _ = ops.nearest(scaling.apply(rows, cpu), scaling.apply(labelled, cpu))

    def standing(values: Floats) -> Floats:
        return np.searchsorted(np.sort(values[picks:]), values[:picks]) / len(values)

    doubt = np.max([standing(of_target) for of_target in spread.T], axis=0)
    return [UNCERTAIN if more else UNLIKE for more in doubt > standing(distance.numpy())]
