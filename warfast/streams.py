"""A learner's random numbers. No call draws from another's, so `predict` never changes a pick."""

from enum import IntEnum

import numpy as np


class Stream(IntEnum):
    MODEL = 0
    STRATEGY = 1
    CALIBRATION = 2
    UNLABELLED = 3

    def generator(self, index: int, seed: int) -> np.random.Generator:
        return np.random.default_rng([int(self), index, seed])
