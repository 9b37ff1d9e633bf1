"""The paper's Tables 1 and 2 and its learning curves. Usage: paper.py CURVES.png"""

import sys

import numpy as np
from common import PAPER, over, problem, ratio, table
from matplotlib.figure import Figure

from warfast.simulation import Estimate, simulate, simulate_paper
from warfast.strategies import IDEAL, WAR

SEEDS = range(20)
WAR_SETTINGS = dict(zip(PAPER, [(2, 3), (0, 2.5), (0, 2.5), (1, 3), (1, 6)], strict=True))
IDEAL_SETTINGS = dict(zip(PAPER, [(3, 3), (0.5, 3), (1, 3), (1, 0.3), (1, 0.1)], strict=True))
# Bobbia and Picard's figures: the RMSE at 25%, and the area under the curve.
PUBLISHED = {
    "random": ([4.33, 9.66, 2.69, 3.95, 6.58], [228, 625, 126, 143, 274]),
    "disagreement": ([4.45, 11.47, 2.83, 4.53, 6.87], [216, 675, 126, 150, 235]),
    "gsx": ([4.30, 16.26, 2.60, 2.17, 7.33], [212, 660, 121, 126, 233]),
    "igs": ([4.12, 9.06, 2.57, 2.10, 7.00], [208, 588, 126, 138, 237]),
    "density-euclidean": ([6.03, 19.68, 3.41, 4.22, 8.08], [262, 702, 144, 161, 263]),
    "density-cosine": ([5.60, 19.57, 3.83, 3.25, 8.32], [265, 754, 172, 142, 268]),
    "irdm": ([4.28, 10.21, 2.67, 4.33, 7.35], [210, 584, 121, 140, 229]),
    "ideal": ([4.54, 7.53, 2.62, 3.36, 7.50], [211, 558, 119, 135, 224]),
    "war": ([3.63, 8.67, 2.65, 2.71, 6.15], [194, 583, 114, 133, 213]),
}
SHARES = np.linspace(0.04, 1, 97)


def at(shares, curves):
    (errors,) = curves.errors.values()
    return np.interp(shares, np.array(curves.labels) / curves.pool_rows, errors[0])


def run(strategy, name, seed):
    """The RMSE at 25%, the area, and then the curve."""
    tuned = {"war": WAR.paper(*WAR_SETTINGS[name]), "ideal": IDEAL(*IDEAL_SETTINGS[name])}
    curves = simulate_paper(problem(name), {strategy: tuned.get(strategy, strategy)}, seeds=[seed])
    return [at(0.25, curves), *curves.areas(strategy), *at(SHARES, curves)]


def with_defaults(seed, name):
    batch = round(len(problem(name).inputs) * 0.8 * 0.02)
    return at(0.25, simulate(problem(name), {"war": "war"}, batch=batch, rounds=14, seeds=[seed]))


def draw(curves, path):
    figure = Figure(figsize=(11, 6), layout="constrained")
    *panels, key = figure.subplots(2, 3).flat
    for axes, name, of_table in zip(panels, PAPER, curves.swapaxes(0, 1), strict=True):
        for strategy, curve in zip(PUBLISHED, of_table, strict=True):
            style = {"color": "black", "linewidth": 2} if strategy == "war" else {"linewidth": 1}
            axes.plot(100 * SHARES, curve, label=strategy, **style)
        axes.set(title=name, xlabel="% labelled", ylabel="RMSE", yscale="log")
    key.legend(*panels[0].get_legend_handles_labels(), loc="center", frameon=False)
    key.axis("off")
    figure.savefig(path, dpi=90)


if __name__ == "__main__":
    results = over(run, list(PUBLISHED), PAPER, SEEDS)
    for index, (title, digits) in enumerate([("RMSE at 25%", 2), ("Area", 0)]):
        cell = f"{{:.{digits}f}} ± {{:.{digits}f}} ({{:.{digits}f}})".format
        rows = [
            [
                name,
                *(
                    cell(*Estimate.of(e), p)
                    for e, p in zip(ours, PUBLISHED[name][index], strict=True)
                ),
            ]
            for name, ours in zip(PUBLISHED, results[..., index], strict=True)
        ]
        table([f"{title} (published)", *PAPER], rows)
    draw(results[..., 2:].mean(2), sys.argv[1])
    errors, published = over(with_defaults, SEEDS, PAPER), np.array(PUBLISHED["war"][0])
    cells = ("{:.2f} ± {:.2f}".format(*Estimate.of(each)) for each in errors.T)
    table(
        ["RMSE at 25%", *PAPER, "÷ published WAR"],
        [["The defaults", *cells, ratio(errors, published)]],
    )
