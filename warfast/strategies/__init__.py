"""Ways to pick rows. Each turns a round's state into positions."""

from collections.abc import Callable

from warfast import checks
from warfast.strategies.random import Random
from warfast.strategies.round import Round, Strategy
from warfast.strategies.war import WAR

__all__ = ["WAR", "Random", "Round", "Strategy", "resolve"]

_BY_NAME: dict[str, Callable[[], Strategy]] = {"war": WAR, "random": Random}


def resolve(strategy: str | Strategy) -> Strategy:
    """The strategy of that name with its defaults, or the object itself."""
    if isinstance(strategy, str):
        checks.one_of("strategy", strategy, tuple(_BY_NAME))
        return _BY_NAME[strategy]()
    if isinstance(strategy, type) or not isinstance(strategy, Strategy):
        raise TypeError(f"strategy must be a name or an object such as WAR(), not {strategy!r}")
    return strategy
