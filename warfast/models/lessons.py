"""What a model makes of one set of labels. Each part is worked out when it is first needed."""

from dataclasses import dataclass

import numpy as np

from warfast.backends import Backend
from warfast.backends.networks import Members
from warfast.models.base import Fitted, Model, Task
from warfast.models.calibration import Calibration
from warfast.pool.arrays import Mask
from warfast.pool.ledger import Ledger
from warfast.pool.pool import Inputs, Pool
from warfast.streams import Stream

_UNLABELLED_ROWS, _UNLABELLED_CELLS = 1 << 14, 1 << 25


@dataclass
class Lessons:
    model: Model
    pool: Pool
    backend: Backend
    seed: int
    ledger: Ledger
    carried: Members | None
    batch: int

    def __post_init__(self) -> None:
        self._inputs: tuple[Inputs, Inputs] | None = None
        self._fitted: Fitted | None = None
        self._calibration: Calibration | None = None
        if self.pool.ranks.count > 1 and len(self.ledger.labelled):
            self._read()  # together and now, so that one rank can predict alone

    def fitted(self) -> Fitted:
        if self._fitted is None:
            rng = Stream.MODEL.generator(len(self.ledger.labelled), self.seed)
            self._fitted = self._train(slice(None), rng)
        return self._fitted

    def calibration(self) -> Calibration:
        if self._calibration is None:
            inputs, rng = self._read()[0], Stream.CALIBRATION.generator(0, self.seed)
            self._calibration = Calibration.cross_validated(
                self.ledger.targets, lambda held: self._train(~held, rng).predict(inputs[held]), rng
            )
        return self._calibration

    def _read(self) -> tuple[Inputs, Inputs]:
        """The labelled rows, and some unlabelled ones if the model learns from those."""
        pool, labelled = self.pool, self.ledger.labelled
        if not len(labelled):
            raise RuntimeError("there are no labels to predict from: call tell first")
        if self._inputs is None:
            own = pool.take(labelled)
            self._inputs = own, self._unlabelled() if self.model.learns_from_pool else own[:0]
        return self._inputs

    def _unlabelled(self) -> Inputs:
        pool, labelled = self.pool, self.ledger.labelled
        most = min(pool.size, _UNLABELLED_ROWS, _UNLABELLED_CELLS // pool.columns)
        rng = Stream.UNLABELLED.generator(len(labelled), self.seed)
        return pool.take(np.setdiff1d(rng.choice(pool.size, most, replace=False), labelled))

    def _train(self, kept: Mask | slice, rng: np.random.Generator) -> Fitted:
        inputs, unlabelled = self._read()
        inputs, labels = inputs[kept], self.ledger.targets[kept]
        batch, classes = self.batch or len(labels), self.ledger.present_classes
        task = Task(
            self.pool, inputs, labels, self.backend, rng, self.carried, unlabelled, batch, classes
        )
        fitted = self.model.fit(task)
        if not np.isfinite(fitted.predict(inputs[:256])).all():
            raise RuntimeError(f"training diverged on these labels with {self.model}")
        return fitted
