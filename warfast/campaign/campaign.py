"""Rebuilds a learner from a campaign's files, and turns its answers into tables."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from warfast.campaign.batches import Batches
from warfast.campaign.candidates import Candidates, output_names
from warfast.campaign.labels import Labels
from warfast.campaign.matching import ROW, WHY, name_in_batch
from warfast.campaign.reasons import reasons
from warfast.learner import ActiveLearner
from warfast.pool.arrays import Floats, Positions

_SAMPLE_ROWS = 4096


@dataclass(frozen=True)
class Campaign:
    pool: Candidates
    labels: Labels
    seed: int = 0
    backend: str = "auto"

    @classmethod
    def read(cls, pool: Candidates, batches: Batches, seed: int = 0, backend: str = "auto") -> Self:
        labels = Labels.merge(pool.entries(), batches.read(pool), pool.targets)
        return cls(pool, labels, seed, backend)

    def counts(self) -> dict[str, int]:
        labels, size = self.labels, len(self.pool.sheet)
        masks = {"labelled": labels.labelled, "pending": labels.pending, "skipped": labels.skipped}
        counts = {name: int(mask.sum()) for name, mask in masks.items()}
        return counts | {"free": size - sum(counts.values())}

    def describe(self) -> str:
        return ", ".join(f"{count:,} {name}" for name, count in self.counts().items())

    def sample(self) -> Positions:
        """Rows that stand for the pool."""
        size = len(self.pool.sheet)
        return np.sort(np.random.default_rng(0).choice(size, min(size, _SAMPLE_ROWS), False))

    def next_batch(self, count: int, strategy: str = "war") -> pd.DataFrame:
        """Up to `count` rows, with empty targets to fill in."""
        features, labels = self.pool.features, self.labels
        learner = self._learner(strategy)
        learner.reserve(np.flatnonzero(labels.pending))
        learner.exclude(np.flatnonzero(labels.skipped))
        rows = learner.ask(count)

        count, seen = len(rows), features[np.concatenate([rows, self.sample()])]
        if labels.labelled.any():
            mean, spread = learner.predict(seen, return_std=True)
        else:
            mean, spread = np.full((2, len(seen), len(self.pool.targets)), np.nan)
        batch = self._own_cells().iloc[rows].reset_index(drop=True).rename(columns=name_in_batch)
        parts = [
            pd.DataFrame({ROW: rows}),
            batch,
            self._outputs(mean[:count], spread[:count]),
            pd.DataFrame({WHY: reasons(seen, spread, features[labels.labelled], count)}),
            pd.DataFrame("", batch.index, self.pool.targets),
        ]
        return pd.concat(parts, axis=1)

    def predictions(self) -> pd.DataFrame:
        """The pool in its order, with the labels so far, the predictions and their spreads."""
        if not self.labels.labelled.any():
            raise ValueError("there are no labels to predict from: fill in a batch first")
        outputs = self._outputs(*self._learner().predict(self.pool.features, return_std=True))
        measured = pd.DataFrame(self.labels.values, columns=self.pool.targets)
        return pd.concat([self._own_cells(), measured, outputs], axis=1)

    def _learner(self, strategy: str = "war") -> ActiveLearner:
        rows = np.flatnonzero(self.labels.labelled)
        # Each run is a first round to its learner, and would otherwise repeat the last one's draws.
        seed = self.seed + len(rows)
        learner = ActiveLearner(self.pool.features, None, strategy, seed=seed, backend=self.backend)
        learner.tell(rows, self.labels.values[rows])
        return learner

    def _own_cells(self) -> pd.DataFrame:
        outputs = [name for target in self.pool.targets for name in output_names(target)]
        return self.pool.sheet.cells[[name for name in self.pool.columns if name not in outputs]]

    def _outputs(self, mean: Floats, spread: Floats) -> pd.DataFrame:
        """Rounded to the third digit of the smallest spread, as further digits mean nothing."""
        columns: dict[str, Floats] = {}
        for target, *values in zip(self.pool.targets, mean.T, spread.T, strict=True):
            if 0 < (smallest := values[1].min(initial=np.inf)) < np.inf:
                values = list(np.round(values, 2 - int(np.floor(np.log10(smallest)))))
            columns |= dict(zip(output_names(target), values, strict=True))
        return pd.DataFrame(columns)
