"""Learning curves: their statistics, and what they say about WAR and the back ends."""

import numpy as np
import pytest

from warfast.campaign.candidates import Roles
from warfast.cli.simulate_problem import read_problem
from warfast.simulation import Curves, Estimate, Problem, piston, simulate
from warfast.simulation.problems import piston_cycle_time


def test_statistics_by_hand():
    errors = {"a": np.array([[4.0, 2, 1], [6, 2, 1]]), "b": np.array([[8.0, 4, 2], [6, 2, 1]])}
    curves = Curves(piston(20), "cpu", 16, [0, 1], [4, 8, 10], errors, {})
    assert curves.curve("a") == [(5, 1), (2, 0), (1, 0)]
    assert curves.areas("a").tolist() == [3.75, 4.75]  # the last round is half a batch
    assert curves.area_ratio("a", "b") == pytest.approx((0.75, 0.25))


def test_the_piston_by_hand():
    # energy 418.571, force 882.9, volume 0.00287217, stiffness 2000 + 5074.0
    inputs = np.array([[45, 0.01, 0.005, 2000, 100_000, 293, 350]])
    assert piston_cycle_time(inputs) == pytest.approx(2 * np.pi * (45 / 7074.0) ** 0.5, rel=1e-4)


def test_only_picked_and_held_out_rows_are_labelled():
    source, asked = piston(100), []

    def label(rows):
        asked.extend(rows)
        return source.label(rows)

    simulate(Problem("", "", source.inputs, label), {"war": "war"}, batch=5, rounds=3, seeds=[0])
    assert len(asked) == len(set(asked)) == 20 + 15


def test_back_ends_learn_alike():
    problem = piston(250)
    cpu, reference = (
        simulate(problem, {"war": "war"}, batch=10, rounds=2, seeds=range(4), backend=name).curve(
            "war"
        )
        for name in ("cpu", "reference")
    )
    for ours, expected in zip(cpu, reference, strict=True):
        assert abs(ours.mean - expected.mean) < 2 * np.hypot(ours[1], expected[1])


def test_war_beats_random_on_airfoil(tables):
    problem = read_problem(tables / "airfoil.csv.gz", Roles(["sound_pressure"]), print)
    curves = simulate(problem, {"war": "war", "random": "random"}, seeds=range(20))
    assert curves.area_ratio("war", "random").mean < 1
    # The first rounds are mostly noise.
    late = Estimate.of((curves.errors["war"] / curves.errors["random"])[:, 4:].mean(1))
    assert late.mean + 2 * late.standard_error < 1
