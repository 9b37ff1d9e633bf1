"""The query loop, for every strategy and back end."""

import math
import os
from collections.abc import Callable
from copy import deepcopy
from dataclasses import replace
from functools import partial
from typing import Any, Literal, Self, overload

import numpy as np
import torch
from numpy.typing import NDArray

from warfast import backends, checks, limits, models, strategies
from warfast.models import PaperCommittee
from warfast.models.given import Given
from warfast.models.lessons import Lessons
from warfast.pool import view as views
from warfast.pool.arrays import Floats, Positions, as_positions, check_same_order
from warfast.pool.copies import next_in_line
from warfast.pool.ledger import Ledger
from warfast.pool.pool import SMALL_ROWS, Pool
from warfast.pool.ranks import Ranks, open_shard
from warfast.pool.table import row_count
from warfast.saving import Saved, State
from warfast.strategies import WAR, Beliefs, Round, Sampling, Strategy
from warfast.streams import Stream


class ActiveLearner:
    """Says which rows of a pool to label next, and predicts the labels of any row.

    A call that raises or is interrupted leaves the learner as it was.

    Args:
        X: The pool, rows x columns of numbers in any units: an array, a memory map, a tensor, a
            DataFrame, or a path to a .npy file or to Parquet files. A large one is never copied.
            A DataFrame may also hold text, dates and gaps: see `columns`.
        y: Labels known so far, one (or one vector) for each row. NaN or None means unlabelled.
        strategy: A name such as "war", "transport" or "waal", or one of `warfast.strategies`.
        model: A scikit-learn estimator, a function that makes a torch module, or one of
            `warfast.models`. The default is `Committee()`, or `Classifier()` for "waal".
        seed: Decides every random draw.
        device: Where the work runs. The default is where `X` is.
        backend: "auto", "cpu", "cuda", "triton" or "reference". One that is named runs or raises.
        group: A torch.distributed process group. `X` and `y` are then this rank's shard, rows are
            positions in all shards end to end, and every rank makes every call, but for
            `predict` and `save`.
    """

    _state: State
    _lessons: Lessons

    def __init__(
        self,
        X: Any,
        y: Any = None,
        strategy: str | Strategy = "war",
        model: Any = None,
        seed: int = 0,
        device: str | torch.device | None = None,
        backend: str = "auto",
        *,
        group: Any = None,
    ) -> None:
        self._strategy = strategies.resolve(strategy)
        default_model = getattr(self._strategy, "default_model", None)
        self._model = models.resolve(default_model if model is None else model)
        if check := getattr(self._strategy, "check", None):
            check(self._model)
        self._seed = checks.whole_number("seed", seed, 0)
        device = backends.find_device(device, X, backend)
        self._backend, self._ranks = backends.handle(backend, device), Ranks(group)
        kinds = type(self._strategy).__name__, type(self._model).__name__
        self._ranks.agree(f"a new learner with {kinds} and the seed {seed}")
        scaling, with_raw = self._model.input_scaling, self._model.takes_raw_inputs
        shard = open_shard(X, self._ranks, self._model.takes_images)
        self._check_size(shard.pool_rows)
        self._pool = Pool(shard, self._ranks, device, scaling, with_raw)
        self._whole: views.View | None = None
        if self._ranks.count > 1 and not isinstance(self, _SingleRound):
            self._pool.fingerprint()  # together and now, so that a rank can save alone

        def own_labels() -> Ledger:
            check_same_order(X, y)
            classes = () if self._model.classifies else None
            shard, ledger = self._pool.shard, Ledger(self._pool.size, classes=classes)
            return ledger if y is None else ledger.tell_all(y, shard.offset, shard.rows)

        self._start_from(State(Ledger.joined(self._ranks.gather("reading y", own_labels))))

    @classmethod
    def paper(
        cls, X: Any, alpha: float = 2, beta: float = 3, seed: int = 0, backend: str = "auto"
    ) -> Self:
        """The paper's set-up: its scaling, its committee, and 100 critic steps for each pick."""
        strategy = WAR.paper(alpha, beta)
        return cls(X, strategy=strategy, model=PaperCommittee(), seed=seed, backend=backend)

    @classmethod
    def load(
        cls,
        path: str | os.PathLike[str],
        X: Any,
        *,
        strategy: str | Strategy | None = None,
        model: Any = None,
        device: str | torch.device | None = None,
        backend: str = "auto",
        group: Any = None,
    ) -> Self:
        """A saved learner, on the same pool. It picks what the saved one would have.

        The file holds no code, so a strategy or model of your own must be passed again. One that
        is passed replaces the saved one.
        """
        saved = Ranks(group).gather("load", partial(Saved.read, path))[0]
        chosen = saved.setting("strategy", strategy), saved.setting("model", model)
        X, seed = saved.in_column_order(X), saved.header["seed"]
        learner = cls(X, None, *chosen, seed, device, backend, group=group)
        learner._start_from(saved.state(learner._pool, learner._strategy, learner._model))
        return learner

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write all but the pool to one file, which is replaced whole or not at all."""
        Saved.of(self._pool, self._strategy, self._model, self._seed, self._state).write(path)

    @property
    def backend(self) -> str:
        """The name of the back end that runs."""
        return self._backend.name

    @property
    def labelled(self) -> Positions:
        """The rows that have a label, in ascending order."""
        return self._ledger.labelled.copy()

    @property
    def pending(self) -> Positions:
        """The rows that were asked for and are not yet told, released or excluded."""
        return self._ledger.pending.copy()

    @property
    def columns(self) -> dict[Any, str]:
        """What was made of each column of a DataFrame, such as "dates" or "left out: an id"."""
        if encoder := self._pool.encoder:
            return {name: str(column) for name, column in encoder.columns.items()}
        return dict.fromkeys(self._pool.names or range(self._pool.columns), "numbers")

    @property
    def classifies(self) -> bool:
        """Whether its labels are classes, and not amounts."""
        return self._model.classifies

    @property
    def classes(self) -> NDArray[Any]:
        """The classes among the labels so far, in ascending order."""
        self._require_classes()
        return self._ledger.present_classes.copy()

    @property
    def shard(self) -> range:
        """The positions of this rank's rows, which without a group are all."""
        return range(self._pool.shard.offset, self._pool.shard.offset + self._pool.shard.rows)

    def ask(self, count: int = 1) -> Positions:
        """The positions in `X` of `count` rows to label, or of all that are left if fewer.

        They are now pending: later batches keep away from them.
        """
        self._ranks.agree(f"ask({count})")
        state, left = self._state, self._pool.size - len(self._ledger.closed)
        if (count := min(checks.whole_number("count", count, 0), left)) == 0:
            return np.empty(0, np.int64)
        limits.check_batch(count)
        rng, memory = Stream.STRATEGY.generator(state.rounds, self._seed), deepcopy(state.memory)
        pick = partial(self._pick, self._view(count, rng), count, rng, memory)
        # Processors of different kinds round differently, so the first rank's picks stand.
        rows = self._ranks.gather("picking", pick)[0]
        ledger = state.ledger.reserve(rows)
        self._state = replace(
            state, ledger=ledger, rounds=state.rounds + 1, memory=memory, asked=count
        )
        return rows

    def tell(self, rows: Any, labels: Any, *, overwrite: bool = False) -> None:
        """Record the labels of any rows, asked for or not.

        Args:
            rows: Positions in `X`.
            labels: A number, or a vector of targets, for each row. NaN or None releases the row.
            overwrite: Allow a label to replace a different one.
        """
        self._change("tell", rows, labels, overwrite)

    def reserve(self, rows: Any) -> None:
        """Make rows pending without asking for them, as when they are already being measured."""
        self._change("reserve", rows)

    def release(self, rows: Any) -> None:
        """Return pending rows to the pool, so that they may be asked for again."""
        self._change("release", rows)

    def exclude(self, rows: Any) -> None:
        """Never ask for these rows. Any labels that they have are kept."""
        self._change("exclude", rows)

    @overload
    def predict(self, X: Any, return_std: Literal[False] = False) -> NDArray[Any]: ...
    @overload
    def predict(self, X: Any, return_std: Literal[True]) -> tuple[Floats, Floats]: ...
    def predict(self, X: Any, return_std: bool = False) -> NDArray[Any] | tuple[Floats, Floats]:
        """Labels for the rows of `X`: amounts in the labels' units and shape, or classes.

        `return_std` adds the error's standard deviation: about 95% of amounts lie within two.
        """
        if self._model.classifies:
            if return_std:
                raise ValueError("classes have no standard deviation: use predict_proba")
            return self._predict(X, lambda mean, _: self.classes[mean.argmax(1)])
        shape = -1, *self._ledger.label_shape
        if not return_std:
            return self._predict(X, lambda mean, _: mean.reshape(shape))
        deviation = self._lessons.calibration()
        both = self._predict(X, lambda mean, spread: np.stack([mean, deviation(spread)], 1))
        return both[:, 0].reshape(shape), both[:, 1].reshape(shape)

    def predict_proba(self, X: Any) -> Floats:
        """The probability of each of `classes`, for each row of `X`."""
        self._require_classes()
        return self._predict(X, lambda mean, _: mean)

    def held_out(self) -> tuple[Floats, Floats]:
        """For each row of `labelled`, the prediction and deviation of a fit that did not see it.

        For classes, these are the probabilities of `classes` and their spreads.
        """
        calibration, shape = self._lessons.calibration(), self._ledger.label_shape
        mean, spread = calibration.held_out
        if self._model.classifies:
            return mean.copy(), spread.copy()
        return mean.reshape(-1, *shape).copy(), calibration(spread).reshape(-1, *shape)

    def _predict(self, X: Any, result: Callable[[Floats, Floats], NDArray[Any]]) -> NDArray[Any]:
        """result(mean, spread) for each block of rows, in one array."""
        table, fitted = self._pool.like(X), self._lessons.fitted()
        none = result(self._ledger.targets[:0], self._ledger.targets[:0])
        results = np.empty((table.rows, *none.shape[1:]), none.dtype)
        for block in self._pool.blocks("Predicting", self._ledger.targets.shape[1], table):
            results[block.positions[0] : block.positions[-1] + 1] = result(*fitted.predict(block))
        return results

    def _require_classes(self) -> None:
        if not self._model.classifies:
            raise ValueError("this learner's labels are amounts. For classes, use strategy='waal'")

    @property
    def _ledger(self) -> Ledger:
        return self._state.ledger

    @property
    def _sampling(self) -> Sampling:
        return getattr(self._strategy, "sampling", Sampling())

    def _check_size(self, rows: int) -> None:
        """A strategy that never samples needs the whole pool in one process's memory."""
        if self._sampling.above == math.inf:
            most = limits.EXACT_ROWS if self._ranks.count == 1 else SMALL_ROWS
            limits.check(rows, most, "rows for an exact strategy", "drop exact=True")

    def _change(self, name: str, *arguments: Any) -> None:
        """Ranks may give the same rows, or each its own."""
        ledger = self._ledger
        for given in self._ranks.gather(name, lambda: arguments):
            ledger = getattr(ledger, name)(*given)
        self._adopt(ledger)

    def _adopt(self, ledger: Ledger) -> None:
        state = replace(self._state, ledger=ledger)
        if ledger.has_labels_of(self._ledger):
            self._state = state
            return
        if self._model.carries_over and state.asked and len(self._ledger.labelled):
            state = replace(state, carried=self._lessons.fitted().carried)
        self._start_from(replace(state, batch=state.asked or state.batch, asked=0))

    def _start_from(self, state: State) -> None:
        settings = self._model, self._pool, self._backend, self._seed
        lessons = Lessons(*settings, state.ledger, state.carried, state.batch)
        self._state, self._lessons = state, lessons

    def _view(self, count: int, rng: np.random.Generator) -> views.View:
        _, weigh, fewest_labels = sampling = self._sampling
        if sampling.sees_whole(self._pool.size, self._pool.columns):
            self._whole = self._whole or views.whole(self._pool)
            return self._whole
        if weigh is None or len(self._ledger.labelled) < fewest_labels:
            return views.drawn(self._pool, self._ledger, count, None, rng)
        fitted = self._lessons.fitted  # it trains within the pass, whose errors reach every rank
        return views.drawn(self._pool, self._ledger, count, lambda rows: weigh(fitted(), rows), rng)

    def _pick(
        self, view: views.View, count: int, rng: np.random.Generator, memory: dict[str, Any]
    ) -> Positions:
        ledger = self._ledger
        labelled, taken = view.holds(ledger.labelled), view.holds(ledger.taken)
        free = (view.stands_for > 0).cpu().numpy() & ~view.holds(ledger.closed)
        rows, candidates = next_in_line(view.originals, taken, free, count)
        if wanted := count - len(rows):
            taken[rows] = True
            on_device = partial(torch.tensor, device=view.rows.device)
            masks = on_device(labelled), on_device(taken), on_device(candidates)
            fitted, beliefs = self._lessons.fitted, partial(self._beliefs, view, masks[0].clone())
            classes = len(self.classes) if self._model.classifies else 0
            state = Round(view, self._backend, *masks, beliefs, fitted, classes, rng, memory)
            picks = as_positions(self._strategy.pick(state, wanted), len(free))
            if len(picks) != wanted or candidates[np.unique(picks)].sum() != wanted:
                raise ValueError(
                    f"{self._strategy} must pick {wanted} distinct candidates, not {picks}"
                )
            rows = np.concatenate([rows, picks])
        return view.inputs.positions[rows]

    def _beliefs(self, view: views.View, labelled: torch.Tensor) -> Beliefs:
        fitted = self._lessons.fitted()
        values, disagreement = fitted.beliefs(view.inputs)
        values[labelled] = fitted.label_scaling.apply(self._ledger.targets, values.device)
        return Beliefs(values, disagreement)


class _SingleRound(ActiveLearner):
    """The learner of `select`, which is never saved."""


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
    group: Any = None,
) -> Positions:
    """The positions of `count` rows of `X` to label next. NaN in `y` marks an unlabelled row.

    This is one `ask` of a new `ActiveLearner`, which describes the arguments. `predictions`, a
    committee's own for the pool as members x rows (x targets), can take the place of `model`.
    """
    if checks.whole_number("count", count, 0) > limits.BATCH and group is None:
        limits.check_batch(min(count, row_count(X)))
    if predictions is not None:
        if model is not None:
            raise ValueError("give a model or its predictions, not both")
        if group is not None:
            raise ValueError("with a group, give a model and not its predictions")
        for member in predictions if isinstance(predictions, list | tuple) else []:
            check_same_order(X, member)
        model = Given(predictions, row_count(X))
    learner = _SingleRound(X, y, strategy, model, seed, device, backend, group=group)
    if learner._model.learns_from_pool:
        learner._start_from(replace(learner._state, batch=count))
    return learner.ask(count)
