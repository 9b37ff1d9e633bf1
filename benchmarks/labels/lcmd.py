"""The peer: LCMD from the real bmdal_reg, on the gradient kernel of a whole committee."""

import contextlib
import io
import warnings

import numpy as np
import torch
from torch import nn

from warfast.models import Modules
from warfast.models.committee import Networks

np.Inf = np.inf  # noqa: NPY201 (bmdal_reg 3.0 predates NumPy 2)
from bmdal_reg.bmdal.algorithms import select_batch  # noqa: E402
from bmdal_reg.bmdal.feature_data import TensorFeatureData  # noqa: E402


def network(*sizes):
    first, second, third = map(nn.Linear, sizes, sizes[1:])
    return nn.Sequential(first, nn.ReLU(), second, nn.ReLU(), third)


PLAIN_NETWORKS = Modules(lambda columns: network(columns, 64, 64, 1), members=3, steps=600)


class Scale(nn.Module):
    def __init__(self, scales):
        super().__init__()
        self.scales = scales

    def forward(self, x):
        return x * self.scales


@torch.no_grad()
def as_modules(members):
    for w1, b1, w2, b2, w3, b3, scales in zip(*members.layers(), strict=True):
        layers = network(members.columns, *members.widths, members.targets)
        values = w1.T, b1[0], w2.T, b2[0], w3, b3[0]
        for parameter, value in zip(layers.parameters(), values, strict=True):
            parameter.copy_(value)
        yield nn.Sequential(Scale(scales), *layers)


def select(modules, taken, free, count):
    with contextlib.redirect_stdout(io.StringIO()), warnings.catch_warnings(action="ignore"):
        picks, _ = select_batch(
            count,
            modules,
            {"train": TensorFeatureData(taken), "pool": TensorFeatureData(free)},
            y_train=None,
            base_kernel="grad",
            kernel_transforms=[("ens", []), ("rp", [512])],
            selection_method="lcmd",
            sel_with_train=True,
        )
    return picks


class LCMD:
    learner = None
    """Set by the caller: LCMD looks inside the model, which no strategy of the package does."""

    def pick(self, state, count):
        torch.manual_seed(state.rng.integers(2**31))
        predictor, rows = self.learner._lessons.fitted().predictor, state.view.rows
        if isinstance(predictor, Networks):
            modules, rows = list(as_modules(predictor.members)), predictor.ramps(rows)
        else:
            modules = predictor.modules
        free = state.candidates.nonzero()[:, 0]
        return free[select(modules, rows[state.taken], rows[free], count)]
