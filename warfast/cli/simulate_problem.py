"""A table whose labels are known, as a problem to simulate."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from warfast.campaign.candidates import Candidates, Roles
from warfast.pool.scaling import Scaling
from warfast.simulation import Problem


def read_problem(path: Path, roles: Roles, note: Callable[[str], None]) -> Problem:
    """`note` is told what was done with each column."""
    table = Candidates.read(path, roles, targets_exist=True)
    note(table.describe())
    known = table.labels()
    labels = known.values
    gaps = np.isnan(labels).any(1)
    if gaps.all():
        raise ValueError(f"{path} has no labelled row. To start a campaign, use warfast ask")
    if gaps.any():
        first = table.sheet.place(int(gaps.argmax()))
        note(f"{gaps.sum():,} row(s) left out for a missing label, the first in {first}")
    inputs, labels = table.features[~gaps], labels[~gaps]

    unit = ", ".join(table.targets)
    if len(table.targets) > 1:
        deviations = Scaling.standard(labels).unit
        labels = labels / np.where(deviations > 0, deviations, 1)
        unit += ", in standard deviations"
    return Problem(path.name, unit, inputs, labels.__getitem__, known.classes is not None)
