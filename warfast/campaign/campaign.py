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
from warfast.models import Classifier
from warfast.pool.arrays import Floats, Positions, fixed_sample
from warfast.strategies import FOR_CLASSES
from warfast.tables.columns import Numbers
from warfast.tables.numbers import holds_numbers, read_numbers

_SAMPLE_ROWS = 4096


@dataclass(frozen=True)
class Campaign:
    pool: Candidates
    labels: Labels
    seed: int = 0
    backend: str = "auto"

    @classmethod
    def read(cls, pool: Candidates, batches: Batches, seed: int = 0, backend: str = "auto") -> Self:
        return cls(pool, pool.labels(batches.read(pool)), seed, backend)

    def counts(self) -> dict[str, int]:
        labels, size = self.labels, len(self.pool.sheet)
        masks = {"labelled": labels.labelled, "pending": labels.pending, "skipped": labels.skipped}
        counts = {name: int(mask.sum()) for name, mask in masks.items()}
        return counts | {"free": size - sum(counts.values())}

    def describe(self) -> str:
        line = ", ".join(f"{count:,} {name}" for name, count in self.counts().items())
        if partial := int((~np.isnan(self.labels.values[~self.labels.labelled])).any(1).sum()):
            line += f"\n{partial:,} row(s) have only some of the targets, and are not learnt from"
        if not (self.labels.classes and self.labels.labelled.any()):
            return line
        # A misspelt class shows here as a rare one.
        codes, counts = np.unique(self.labels.values[self.labels.labelled], return_counts=True)
        each = map("{} ({:,})".format, self.labels.classes.spelt(codes), counts)
        return f"{line}\nClasses: {', '.join(each)}"

    def sample(self) -> Positions:
        """Rows that stand for the pool."""
        return fixed_sample(len(self.pool.sheet), _SAMPLE_ROWS)

    def next_batch(self, count: int, strategy: str | None = None) -> pd.DataFrame:
        """Up to `count` rows, with empty targets to fill in."""
        features, labels = self.pool.features, self.labels
        learner = self._learner(strategy or ("waal" if labels.classes else "war"))
        learner.reserve(np.flatnonzero(labels.pending))
        learner.exclude(np.flatnonzero(labels.skipped))
        rows = learner.ask(count)

        count, seen = len(rows), features[np.concatenate([rows, self.sample()])]
        outputs, spread = self._predict(learner, seen)
        batch = self._own_cells().iloc[rows].reset_index(drop=True).rename(columns=name_in_batch)
        parts = [
            pd.DataFrame({ROW: rows}),
            batch,
            outputs[:count],
            pd.DataFrame({WHY: reasons(seen, spread, features[labels.labelled], count)}),
            pd.DataFrame("", batch.index, self.pool.targets),
        ]
        return pd.concat(parts, axis=1)

    def predictions(self, typed: bool = False) -> pd.DataFrame:
        """The pool in its order, with the labels so far, the predictions and their spreads.

        With `typed`, columns of numbers hold numbers and not their text.
        """
        if not self.labels.labelled.any():
            raise ValueError("there are no labels to predict from: fill in a batch first")
        outputs, _ = self._predict(self._learner(), self.pool.features)
        values, classes = self.labels.values, self.labels.classes
        measured = pd.DataFrame(
            classes.spelt(values) if classes else values, columns=self.pool.targets
        )
        own = self._own_cells()
        for name, column in self.pool.columns.items():
            if typed and isinstance(column, Numbers) and not holds_numbers(own[name]):
                own = own.assign(**{name: read_numbers(own[name], column.decimal_comma)})
        return pd.concat([own, measured, outputs], axis=1)

    def new_learner(self, rows: Floats, seed: int, strategy: str | None = None) -> ActiveLearner:
        """Without a strategy, it is only for predicting, for which a classifier needs no critic."""
        model = None
        if self.labels.classes and strategy not in FOR_CLASSES:
            model = Classifier(critic=None)
        return ActiveLearner(rows, None, strategy or "random", model, seed, backend=self.backend)

    def _learner(self, strategy: str | None = None) -> ActiveLearner:
        rows = np.flatnonzero(self.labels.labelled)
        # Each run is a first round to its learner, and would otherwise repeat the last one's draws.
        learner = self.new_learner(self.pool.features, self.seed + len(rows), strategy)
        learner.tell(rows, self.labels.values[rows])
        return learner

    def _predict(self, learner: ActiveLearner, rows: Floats) -> tuple[pd.DataFrame, Floats]:
        """The columns to write, and how unsure each prediction is, as rows x targets."""
        classes, known = self.labels.classes, self.labels.labelled.any()
        mean, spread = np.full((2, len(rows), len(self.pool.targets)), np.nan)
        if not classes:
            mean, spread = learner.predict(rows, return_std=True) if known else (mean, spread)
            return self._outputs(mean, spread), spread
        if known:
            chances = learner.predict_proba(rows)
            mean, spread = learner.classes[chances.argmax(1)], 1 - chances.max(1, keepdims=True)
        predicted, _, probability = output_names(self.pool.targets[0])
        columns = {predicted: classes.spelt(mean), probability: (1 - spread[:, 0]).round(3)}
        return pd.DataFrame(columns), spread

    def _own_cells(self) -> pd.DataFrame:
        outputs = [name for target in self.pool.targets for name in output_names(target)]
        return self.pool.sheet.cells[[name for name in self.pool.columns if name not in outputs]]

    def _outputs(self, mean: Floats, spread: Floats) -> pd.DataFrame:
        """Rounded to the third digit of the smallest spread, as further digits mean nothing."""
        columns: dict[str, Floats] = {}
        for target, *values in zip(self.pool.targets, mean.T, spread.T, strict=True):
            if 0 < (smallest := values[1].min(initial=np.inf)) < np.inf:
                values = list(np.round(values, 2 - int(np.floor(np.log10(smallest)))))
            columns |= dict(zip(output_names(target)[:2], values, strict=True))
        return pd.DataFrame(columns)
