"""Pools whose labels can be had on request."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from warfast.pool.arrays import Floats, Positions


@dataclass(frozen=True)
class Problem:
    name: str
    unit: str
    """What the error is measured in."""
    inputs: Floats
    label: Callable[[Positions], Floats]
    classes: bool = False
    """Whether the labels stand for classes. The error is then the share of wrong ones."""


_PISTON_RANGES = {
    "mass": (30, 60),
    "area": (0.005, 0.020),
    "gas_volume": (0.002, 0.010),
    "spring": (1000, 5000),
    "pressure": (90_000, 110_000),
    "ambient_temperature": (290, 296),
    "gas_temperature": (340, 360),
}


def piston_cycle_time(inputs: Floats) -> Floats:
    """Kenett and Zacks's piston simulator: the seconds that one cycle takes, from SI inputs."""
    mass, area, gas_volume, spring, pressure, ambient_temperature, gas_temperature = inputs.T
    energy = pressure * gas_volume * ambient_temperature / gas_temperature
    force = pressure * area + 19.62 * mass - spring * gas_volume / area
    volume = area / (2 * spring) * (np.sqrt(force**2 + 4 * spring * energy) - force)
    return np.asarray(2 * np.pi * np.sqrt(mass / (spring + area**2 * energy / volume**2)))


def piston(rows: int = 25_000) -> Problem:
    """Random piston designs, labelled by running the simulator."""
    low, high = np.transpose(list(_PISTON_RANGES.values()))
    inputs = np.random.default_rng(0).uniform(low, high, (rows, len(low)))
    return Problem("piston simulator", "seconds", inputs, lambda at: piston_cycle_time(inputs[at]))
