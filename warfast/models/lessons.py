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


@dataclass
class Lessons:
    model: Model
    pool: Pool
    backend: Backend
    seed: int
    ledger: Ledger
    carried: Members | None

    def __post_init__(self) -> None:
        self._inputs: Inputs | None = None
        self._fitted: Fitted | None = None
        self._calibration: Calibration | None = None
        if self.pool.ranks.count > 1:  # together and now, so that one rank can predict alone
            self._inputs = self.pool.take(self.ledger.labelled)

    def fitted(self) -> Fitted:
        if self._fitted is None:
            rng = Stream.MODEL.generator(len(self.ledger.labelled), self.seed)
            self._fitted = self._train(slice(None), rng)
        return self._fitted

    def calibration(self) -> Calibration:
        if self._calibration is None:
            inputs, rng = self._labelled_inputs(), Stream.CALIBRATION.generator(0, self.seed)
            self._calibration = Calibration.cross_validated(
                self.ledger.labels, lambda held: self._train(~held, rng).predict(inputs[held]), rng
            )
        return self._calibration

    def _labelled_inputs(self) -> Inputs:
        if not len(self.ledger.labelled):
            raise RuntimeError("there are no labels to predict from: call tell first")
        if self._inputs is None:
            self._inputs = self.pool.take(self.ledger.labelled)
        return self._inputs

    def _train(self, kept: Mask | slice, rng: np.random.Generator) -> Fitted:
        inputs, labels = self._labelled_inputs()[kept], self.ledger.labels[kept]
        fitted = self.model.fit(Task(self.pool, inputs, labels, self.backend, rng, self.carried))
        if not np.isfinite(fitted.predict(inputs[:256])).all():
            raise RuntimeError(f"training diverged on these labels with {self.model}")
        return fitted
