"""The picture of a simulation's learning curves."""

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from warfast.cli.simulate_report import describe_seeds
from warfast.simulation import Curves


def draw(curves: Curves) -> Figure:
    figure = Figure(figsize=(6.4, 4), layout="constrained")
    axes = figure.subplots()
    for name in curves.errors:
        mean, error = np.array(curves.curve(name), dtype=float).T
        axes.plot(curves.labels, mean, marker="o", markersize=4, label=name)
        axes.fill_between(curves.labels, mean - error, mean + error, alpha=0.2)
    # parse_math=False keeps a dollar sign in a file's or a column's name as it is.
    axes.set_title(f"{curves.problem.name} ({describe_seeds(curves)})", parse_math=False)
    axes.set_ylabel(f"{curves.measure} ({curves.problem.unit})", parse_math=False)
    axes.set_xlabel("labels spent")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(alpha=0.3)
    axes.legend(frameon=False)
    return figure
