"""Replays a labelling campaign on labels that are already known, to compare strategies."""

from warfast.simulation.curves import Curves, Estimate, simulate, simulate_paper
from warfast.simulation.problems import Problem, piston

__all__ = ["Curves", "Estimate", "Problem", "piston", "simulate", "simulate_paper"]
