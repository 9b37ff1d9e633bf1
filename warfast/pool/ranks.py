"""The processes that share a pool: those of a torch.distributed group, or this one alone."""

import math
import pickle
import weakref
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np
import torch.distributed as dist

from warfast import limits
from warfast.pool import frames
from warfast.pool.table import Table

T = TypeVar("T")


class Ranks:
    def __init__(self, group: Any) -> None:
        if group is not None and not isinstance(group, dist.ProcessGroup):
            raise TypeError(
                f"group must be a torch.distributed group with this rank, not {group!r}"
            )
        # A group that outlives destroy_process_group aborts the process as it ends.
        self._group = None if group is None else weakref.ref(group)
        self.rank, self.count = (0, 1) if group is None else (group.rank(), group.size())

    def agree(self, step: str) -> None:
        self.gather(step, lambda: None)

    def gather(self, step: str, work: Callable[[], T]) -> list[T]:
        """Every rank's result of `work`. If it raises on one, it raises on all, so none waits.

        `step` describes what they are doing, on which they must agree.
        """
        if self._group is None:
            return [work()]
        if (group := self._group()) is None:
            raise RuntimeError("this learner's process group has been destroyed")
        failure = None
        try:
            message = pickle.dumps(work())
        except (Exception, KeyboardInterrupt) as error:
            failure, message = error, b""
        answers: list[Any] = [None] * self.count
        dist.all_gather_object(answers, (step, _portable(failure), message), group)
        if failure is not None:
            raise failure
        for rank, (their_step, their_failure, _) in enumerate(answers):
            if their_failure is not None:
                kind, text = their_failure
                raise kind(f"rank {rank}: {text}")
            if their_step != step:
                raise RuntimeError(
                    f"every rank must make the same calls, but rank {self.rank} is at {step} "
                    f"and rank {rank} at {their_step}"
                )
        return [pickle.loads(message) for _, _, message in answers]


def open_shard(X: Any, ranks: Ranks, images: bool) -> Table:
    """This rank's rows, which know their place among all ranks' rows."""
    own: list[Table] = []

    def describe() -> list[tuple[int, tuple[int, ...], list[Any] | None]]:
        if ranks.count == 1:
            own.append(frames.as_pool(X, images))
        elif not (X is None or ((isinstance(X, list) or hasattr(X, "iloc")) and not len(X))):
            own.append(Table(X, "X", images))
        return [(table.rows, table.row_shape, table.names) for table in own]

    shards = ranks.gather("opening X", describe)
    sizes = [sum(rows for rows, _, _ in shard) for shard in shards]
    if not sum(sizes):
        raise ValueError("X is empty: it has no rows")
    (_, shape, names), *others = (each for shard in shards for each in shard if each[0])
    for _, other_shape, other_names in others:
        if (other_shape, other_names) != (shape, names):
            raise ValueError(
                f"the shards of X must have the same columns, but one has {names or shape} "
                f"and another {other_names or other_shape}"
            )
    limits.check(math.prod(shape), limits.COLUMNS, "columns", "reduce them first, or transpose X")
    table = own[0] if sizes[ranks.rank] else Table(np.empty((0, *shape), np.float32), "X", images)
    table.offset, table.pool_rows, table.names = sum(sizes[: ranks.rank]), sum(sizes), names
    return table


def _portable(error: BaseException | None) -> tuple[type[BaseException], str] | None:
    """Not every exception can be pickled."""
    if error is None:
        return None
    for kind in (KeyboardInterrupt, ValueError, TypeError, OSError):
        if isinstance(error, kind):
            return kind, str(error)
    return RuntimeError, repr(error)
