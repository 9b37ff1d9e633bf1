"""warfast as a scikit-activeml query strategy."""

from typing import Any

import numpy as np
from skactiveml.base import SingleAnnotatorPoolQueryStrategy
from skactiveml.utils import MISSING_LABEL, is_labeled

from warfast.learner import ActiveLearner
from warfast.pool.arrays import Floats, Positions
from warfast.strategies import Strategy


class WarfastStrategy(SingleAnnotatorPoolQueryStrategy):  # type: ignore[misc]
    """Picks a batch, for amounts or for classes.

    Args:
        strategy: A name such as "war" or "transport", or one of `warfast.strategies`.
        backend: As in `warfast.ActiveLearner`.
        missing_label: What marks an unlabelled row in `y`.
        random_state: An integer or a RandomState makes the picks repeatable.
    """

    def __init__(
        self,
        strategy: str | Strategy = "war",
        backend: str = "auto",
        missing_label: Any = MISSING_LABEL,
        random_state: int | np.random.RandomState | None = None,
    ) -> None:
        super().__init__(missing_label=missing_label, random_state=random_state)
        self.strategy = strategy
        self.backend = backend

    def query(
        self,
        X: Any,
        y: Any,
        reg: Any = None,
        candidates: Any = None,
        batch_size: int = 1,
        return_utilities: bool = False,
    ) -> Positions | tuple[Positions, Floats]:
        """The indices of the picks: in `candidates` if those are rows, and otherwise in `X`.

        Args:
            reg: A regressor, of which clones are fitted. The default is warfast's committee.
            candidates: Indices of unlabelled rows of `X`, or rows. The default is all unlabelled.
            return_utilities: Also return picks x rows. A batch is chosen as a whole, so its rows
                score above 1 in their order, and the others 0 to 1 by the model's uncertainty.
        """
        X, y, candidates, batch_size, return_utilities = self._validate_data(
            X, y, candidates, batch_size, return_utilities
        )
        known = np.flatnonzero(is_labeled(y, self.missing_label_))
        first = 0
        if candidates is not None and candidates.ndim == 2:
            first, X = len(X), np.concatenate([X, candidates])
            candidates = np.arange(first, len(X))
        closed = np.full(len(X), candidates is not None)
        if candidates is not None:
            closed[candidates] = False
            if not closed[known].all():
                raise ValueError("candidates must not contain labelled rows")
        closed[known] = True

        seed = int(self.random_state_.randint(2**31))
        learner = ActiveLearner(X, None, self.strategy, reg, seed, backend=self.backend)
        learner.tell(known, y[known])
        learner.exclude(np.flatnonzero(closed))
        picks = learner.ask(batch_size)
        if not return_utilities:
            return picks - first
        doubt = np.zeros(len(X))
        if len(known) > 1 and learner.classifies:
            doubt = 1 - learner.predict_proba(X).max(1)
        elif len(known) > 1:
            doubt = learner.predict(X, return_std=True)[1]
        return picks - first, _utilities(np.where(closed, np.nan, doubt)[first:], picks - first)


def _utilities(doubt: Floats, picks: Positions) -> Floats:
    scores = doubt / np.nanmax(doubt, initial=np.finfo(float).tiny)
    scores[picks] = 1 + np.linspace(1, 0, len(picks), endpoint=False)
    utilities = np.tile(scores, (len(picks), 1))
    for done, pick in enumerate(picks, 1):
        utilities[done:, pick] = np.nan
    return utilities
