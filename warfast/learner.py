"""The query loop, for every strategy and back end."""

import copy
from typing import Any, Literal, Self, overload

import numpy as np
import torch

from warfast import backends, checks, models, strategies
from warfast.models import Fitted, PaperCommittee
from warfast.models.base import Task
from warfast.models.calibration import Calibration
from warfast.models.given import Given
from warfast.pool.arrays import (
    Floats,
    Mask,
    Positions,
    Table,
    as_positions,
    check_same_order,
    in_column_order,
)
from warfast.pool.copies import next_in_line
from warfast.pool.ledger import Ledger
from warfast.pool.pool import Inputs, Pool
from warfast.strategies import WAR, Beliefs, Round, Strategy

_MODEL_STREAM, _STRATEGY_STREAM, _CALIBRATION_STREAM = range(3)


class ActiveLearner:
    """Says which rows of a pool to label next, and predicts the labels of any row.

    A call that raises or is interrupted leaves the learner as it was.

    Args:
        X: The pool, rows x columns of numbers in any units: an array, a tensor or a DataFrame.
        y: Labels known so far, one (or one vector) for each row. NaN or None means unlabelled.
        strategy: A name such as "war", "transport" or "random", or one of `warfast.strategies`.
        model: A scikit-learn regressor, a function that makes a torch module, or one of
            `warfast.models`. The default is `Committee()`.
        seed: Decides every random draw.
        device: Where the work runs. The default is where `X` is.
        backend: "auto", "cpu", "cuda", "triton" or "reference". One that is named runs or raises.
    """

    def __init__(
        self,
        X: Any,
        y: Any = None,
        strategy: str | Strategy = "war",
        model: Any = None,
        seed: int = 0,
        device: str | torch.device | None = None,
        backend: str = "auto",
    ) -> None:
        self._strategy = strategies.resolve(strategy)
        self._model = models.resolve(model)
        self._seed = checks.whole_number("seed", seed, 0)
        self._device = backends.find_device(device, X, backend)
        kernels = backends.handle(backend, self._device)

        table = Table(X, "X").require_rows()
        self._names = table.names
        self._scaling = self._model.input_scaling(table)
        self._pool = Pool(self._inputs(X, table), kernels)
        self._ledger = Ledger(table.rows)
        self._rounds = 0
        self._memory: dict[str, Any] = {}
        self._fitted: Fitted | None = None  # on the current labels
        self._calibration: Calibration | None = None  # likewise
        self._carried: Fitted | None = None  # at the last ask, if the model carries over
        if y is not None:
            check_same_order(X, y)
            self.tell(np.arange(table.rows), y)

    @classmethod
    def paper(
        cls, X: Any, alpha: float = 2, beta: float = 3, seed: int = 0, backend: str = "auto"
    ) -> Self:
        """The paper's set-up: its scaling, its committee, and 100 critic steps for each pick."""
        strategy = WAR.paper(alpha, beta)
        return cls(X, strategy=strategy, model=PaperCommittee(), seed=seed, backend=backend)

    @property
    def backend(self) -> str:
        """The name of the back end that runs."""
        return self._pool.backend.name

    @property
    def labelled(self) -> Positions:
        """The rows that have a label, in ascending order."""
        return np.flatnonzero(self._ledger.labelled)

    @property
    def pending(self) -> Positions:
        """The rows that were asked for and are not yet told, released or excluded."""
        return np.flatnonzero(self._ledger.pending)

    def ask(self, count: int = 1) -> Positions:
        """The positions in `X` of `count` rows to label, or of all that are left if fewer.

        They are now pending: later batches keep away from them.
        """
        count = checks.whole_number("count", count, 0)
        ledger, memory = self._ledger, copy.deepcopy(self._memory)
        taken = ledger.taken
        rows, candidates = next_in_line(
            self._pool.originals, taken, ~taken & ~ledger.excluded, count
        )
        if len(rows) < count and candidates.any():
            taken[rows] = True
            state = Round(
                self._pool,
                labelled=torch.tensor(ledger.labelled, device=self._device),
                taken=torch.tensor(taken, device=self._device),
                candidates=torch.tensor(candidates, device=self._device),
                beliefs=self._beliefs,
                rng=self._rng(_STRATEGY_STREAM, self._rounds),
                memory=memory,
            )
            wanted = count - len(rows)
            picks = as_positions(self._strategy.pick(state, wanted), ledger.size)
            if len(picks) != wanted or candidates[np.unique(picks)].sum() != wanted:
                raise ValueError(
                    f"{self._strategy} must pick {wanted} distinct candidates, not {picks}"
                )
            rows = np.concatenate([rows, picks])
        if len(rows):
            if self._model.carries_over and ledger.labelled.any():
                self._carried = self._fit()
            self._memory, self._rounds = memory, self._rounds + 1
            ledger.pending[rows] = True
        return rows

    def tell(self, rows: Any, labels: Any, *, overwrite: bool = False) -> None:
        """Record the labels of any rows, asked for or not.

        Args:
            rows: Positions in `X`.
            labels: A number, or a vector of targets, for each row. NaN or None releases the row.
            overwrite: Allow a label to replace a different one.
        """
        if self._ledger.tell(rows, labels, overwrite):
            self._fitted = self._calibration = None

    def release(self, rows: Any) -> None:
        """Return pending rows to the pool, so that they may be asked for again."""
        self._ledger.release(rows)

    def exclude(self, rows: Any) -> None:
        """Never ask for these rows. Any labels that they have are kept."""
        self._ledger.exclude(rows)

    @overload
    def predict(self, X: Any, return_std: Literal[False] = False) -> Floats: ...
    @overload
    def predict(self, X: Any, return_std: Literal[True]) -> tuple[Floats, Floats]: ...
    def predict(self, X: Any, return_std: bool = False) -> Floats | tuple[Floats, Floats]:
        """Labels for the rows of `X`, in the labels' units and shape.

        `return_std` adds the error's standard deviation: about 95% of labels lie within two.
        """
        X = in_column_order(X, self._names, "X")
        table = Table(X, "X")
        if table.columns != (columns := self._pool.rows.shape[1]):
            raise ValueError(f"X has {table.columns} columns, but the pool has {columns}")
        mean, spread = self._fit().predict(self._inputs(X, table))
        shape = table.rows, *self._ledger.label_shape
        if return_std:
            return mean.reshape(shape), self._calibrate()(spread).reshape(shape)
        return mean.reshape(shape)

    def _inputs(self, X: Any, table: Table) -> Inputs:
        raw = None
        if self._model.takes_raw_inputs:
            raw = X.copy() if hasattr(X, "iloc") else table.read()
        return Inputs(self._scaling.apply(table, self._device), raw)

    def _train(self, kept: Mask | slice, rng: np.random.Generator) -> Fitted:
        rows, labels = self.labelled[kept], Table(self._ledger.labels[kept], "labels")
        fitted = self._model.fit(Task(self._pool, rows, labels, rng, self._carried))
        if not np.isfinite(fitted.predict(self._pool.inputs[rows[:256]])).all():
            raise RuntimeError(f"training diverged on these labels with {self._model}")
        return fitted

    def _fit(self) -> Fitted:
        if not self._ledger.labelled.any():
            raise RuntimeError("there are no labels to predict from: call tell first")
        if self._fitted is None:
            self._fitted = self._train(slice(None), self._rng(_MODEL_STREAM, len(self.labelled)))
        return self._fitted

    def _beliefs(self) -> Beliefs:
        fitted = self._fit()
        values, disagreement = fitted.beliefs(self._pool.inputs)
        labels = Table(self._ledger.labels, "labels")
        values[self.labelled] = fitted.label_scaling.apply(labels, self._device)
        return Beliefs(values, disagreement)

    def _calibrate(self) -> Calibration:
        if self._calibration is None:
            rows, rng = self.labelled, self._rng(_CALIBRATION_STREAM, 0)
            self._calibration = Calibration.cross_validated(
                self._ledger.labels,
                lambda held: self._train(~held, rng).predict(self._pool.inputs[rows[held]]),
                rng,
            )
        return self._calibration

    def _rng(self, stream: int, index: int) -> np.random.Generator:
        """A generator that no earlier call has drawn from, so `predict` never changes a pick."""
        return np.random.default_rng([stream, index, self._seed])


def select(
    X: Any,
    y: Any,
    count: int,
    strategy: str | Strategy = "war",
    seed: int = 0,
    *,
    model: Any = None,
    predictions: Any = None,
    device: str | torch.device | None = None,
    backend: str = "auto",
) -> Positions:
    """The positions of `count` rows of `X` to label next. NaN in `y` marks an unlabelled row.

    This is one `ask` of a new `ActiveLearner`, which describes the arguments. `predictions`, a
    committee's own for the pool as members x rows (x targets), can take the place of `model`.
    """
    if predictions is not None:
        if model is not None:
            raise ValueError("give a model or its predictions, not both")
        for member in predictions if isinstance(predictions, list | tuple) else []:
            check_same_order(X, member)
        model = Given(predictions, len(X))
    return ActiveLearner(X, y, strategy, model, seed, device, backend).ask(count)
