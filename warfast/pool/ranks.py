"""The processes that share a pool: those of a torch.distributed group, or this one alone."""

import pickle
from collections.abc import Callable
from typing import Any, TypeVar

import torch.distributed as dist

T = TypeVar("T")


class Ranks:
    def __init__(self, group: Any) -> None:
        if group is not None and not isinstance(group, dist.ProcessGroup):
            raise TypeError(
                f"group must be a torch.distributed group with this rank, not {group!r}"
            )
        self.group = group
        self.rank, self.count = (0, 1) if group is None else (group.rank(), group.size())

    def agree(self, step: str) -> None:
        self.gather(step, lambda: None)

    def gather(self, step: str, work: Callable[[], T]) -> list[T]:
        """Every rank's result of `work`. If it raises on one, it raises on all, so none waits.

        `step` describes what they are doing, on which they must agree.
        """
        if self.count == 1:
            return [work()]
        failure = None
        try:
            message = pickle.dumps(work())
        except (Exception, KeyboardInterrupt) as error:
            failure, message = error, b""
        answers: list[Any] = [None] * self.count
        dist.all_gather_object(answers, (step, _portable(failure), message), self.group)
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


def _portable(error: BaseException | None) -> tuple[type[BaseException], str] | None:
    """Not every exception can be pickled."""
    if error is None:
        return None
    for kind in (KeyboardInterrupt, ValueError, TypeError, OSError):
        if isinstance(error, kind):
            return kind, str(error)
    return RuntimeError, repr(error)
