"""Ways to pick rows. Each turns a round's state into positions."""

from warfast import checks
from warfast.strategies.covering import CoreSet, KMedian
from warfast.strategies.dbal import DBAL
from warfast.strategies.deepfool import DeepFool
from warfast.strategies.density import Density
from warfast.strategies.disagreement import Disagreement
from warfast.strategies.greedy import IGS, GSx
from warfast.strategies.ideal import IDEAL
from warfast.strategies.irdm import IRDM
from warfast.strategies.random import Random
from warfast.strategies.round import Beliefs, Round, Sampling, Strategy
from warfast.strategies.scored import Entropy, LeastConfidence, Margin
from warfast.strategies.transport import Transport
from warfast.strategies.waal import WAAL
from warfast.strategies.war import WAR

__all__ = [
    "BY_NAME",
    "DBAL",
    "FOR_AMOUNTS",
    "FOR_CLASSES",
    "IDEAL",
    "IGS",
    "IRDM",
    "WAAL",
    "WAR",
    "Beliefs",
    "CoreSet",
    "DeepFool",
    "Density",
    "Disagreement",
    "Entropy",
    "GSx",
    "KMedian",
    "LeastConfidence",
    "Margin",
    "Random",
    "Round",
    "Sampling",
    "Strategy",
    "Transport",
    "resolve",
]

FOR_AMOUNTS: dict[str, Strategy] = {
    "war": WAR(),
    "transport": Transport(),
    "random": Random(),
    "disagreement": Disagreement(),
    "gsx": GSx(),
    "igs": IGS(),
    "density-euclidean": Density("euclidean"),
    "density-cosine": Density("cosine"),
    "irdm": IRDM(),
    "ideal": IDEAL(),
}
FOR_CLASSES: dict[str, Strategy] = {
    "waal": WAAL(),
    "least-confidence": LeastConfidence(),
    "margin": Margin(),
    "entropy": Entropy(),
    "k-median": KMedian(),
    "core-set": CoreSet(),
    "dbal": DBAL(),
    "deepfool": DeepFool(),
}
BY_NAME = FOR_AMOUNTS | FOR_CLASSES


def resolve(strategy: str | Strategy) -> Strategy:
    """The strategy of that name with its defaults, or the object itself."""
    if isinstance(strategy, str):
        checks.one_of("strategy", strategy, tuple(BY_NAME))
        return BY_NAME[strategy]
    if isinstance(strategy, type) or not isinstance(strategy, Strategy):
        raise TypeError(f"strategy must be a name or an object such as WAR(), not {strategy!r}")
    return strategy
