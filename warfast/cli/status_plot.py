"""The picture of a campaign: its error, where its rows lie, and how well it predicts."""

import numpy as np
import torch
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from warfast.campaign.campaign import Campaign
from warfast.campaign.classes import Classes
from warfast.campaign.error_curves import ErrorCurve
from warfast.pool.scaling import Scaling

_MOST_NAMED = 20


def draw(campaign: Campaign, curves: list[ErrorCurve]) -> Figure:
    """A row for each target, beside one map."""
    panels = [[f"curve {i}", "map", f"fit {i}"] for i in range(len(curves))] or [["map"]]
    figure = Figure(figsize=(4 * len(panels[0]), 3.6 * len(panels)), layout="constrained")
    axes = figure.subplot_mosaic(panels)  # type: ignore[arg-type]
    _draw_map(axes["map"], campaign)
    for index, curve in enumerate(curves):
        if classes := campaign.labels.classes:
            _draw_curve(axes[f"curve {index}"], curve, "share of wrong classes")
            _draw_confusion(axes[f"fit {index}"], curve, classes)
        else:
            _draw_curve(axes[f"curve {index}"], curve, "RMSE")
            _draw_fit(axes[f"fit {index}"], curve)
    for each in axes.values():
        each.spines[["top", "right"]].set_visible(False)
    return figure


def _draw_curve(axes: Axes, curve: ErrorCurve, measure: str) -> None:
    estimate, low, high = np.transpose(curve.errors)
    axes.plot(curve.labels, estimate, marker="o", markersize=4)
    axes.fill_between(curve.labels, low, high, alpha=0.2)
    axes.set(title=f"Estimated error: {curve.trend}", xlabel="labels spent", ylim=(0, None))
    axes.set_ylabel(f"{measure} ({curve.target})", parse_math=False)


def _draw_map(axes: Axes, campaign: Campaign) -> None:
    features, labels = campaign.pool.features, campaign.labels
    groups = features[campaign.sample()], features[labels.labelled], features[labels.pending]
    scaling = Scaling.robust(groups[0])
    # At full weight, indicators take both axes and draw each category as a dot.
    weights = np.where(np.isin(groups[0], (0, 1)).all(0), scaling.unit, 1)
    scaled = [weights * scaling.apply(rows, torch.device("cpu")).numpy() for rows in groups]
    widest = np.linalg.svd(scaled[0], full_matrices=False).Vh[:2]
    widest = np.pad(widest, [(0, 2 - len(widest)), (0, 0)])  # one input gives a line
    pool, labelled, pending = (widest @ rows.T for rows in scaled)
    axes.scatter(pool[0], pool[1], s=5, color="0.8", label="pool", rasterized=True)
    axes.scatter(labelled[0], labelled[1], s=14, color="C0", label="labelled")
    axes.scatter(pending[0], pending[1], s=26, color="C1", marker="x", label="pending")
    axes.set(title="The pool, on its two principal axes", xticks=[], yticks=[])
    axes.legend(frameon=False, ncols=3, loc="upper center", bbox_to_anchor=(0.5, 0))


def _draw_fit(axes: Axes, curve: ErrorCurve) -> None:
    axes.scatter(curve.measured, curve.held_out, s=14)
    axes.axline((curve.measured.mean(),) * 2, slope=1, color="0.6", linewidth=1, zorder=0)
    axes.set(title="Each label, held out", ylabel="predicted")
    axes.set_xlabel(f"measured {curve.target}", parse_math=False)


def _draw_confusion(axes: Axes, curve: ErrorCurve, classes: Classes) -> None:
    counts = np.zeros([len(names := list(classes.names.values()))] * 2)
    np.add.at(counts, (curve.held_out.astype(int), curve.measured.astype(int)), 1)
    axes.figure.colorbar(axes.imshow(counts, cmap="Blues", origin="lower"), label="rows")
    if len(names) <= _MOST_NAMED:
        names = [name[:20] for name in names]
        axes.set_xticks(range(len(names)), names, rotation=90, parse_math=False)
        axes.set_yticks(range(len(names)), names, parse_math=False)
    axes.set(title="Each label, held out", ylabel="predicted")
    axes.set_xlabel(f"measured {curve.target}", parse_math=False)
