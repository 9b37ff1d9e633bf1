"""A campaign's status, for people and for scripts."""

from typing import Any

from rich import box
from rich.console import Group, RenderableType
from rich.table import Table

from warfast.campaign.campaign import Campaign
from warfast.campaign.error_curves import FEWEST_LABELS, ErrorCurve
from warfast.cli.console import to_three_digits


def as_dict(campaign: Campaign, curves: list[ErrorCurve]) -> dict[str, Any]:
    classes = campaign.labels.classes
    level, error = ("accuracy", "errors") if classes else ("rmse", "rmse")
    errors = {
        curve.target: {
            "labels": curve.labels,
            level: [each._asdict() for each in (curve.accuracies if classes else curve.errors)],
            f"share_of_{error}_at_half_the_labels": curve.change._asdict(),
            "trend": curve.trend,
        }
        for curve in curves
    }
    return {"rows": len(campaign.pool.sheet), **campaign.counts(), "errors": errors}


def as_text(campaign: Campaign, curves: list[ErrorCurve]) -> Group:
    parts: list[RenderableType] = [campaign.describe()]
    if not curves:
        parts.append(f"An estimate of the error needs {FEWEST_LABELS} labels.")
    classes = campaign.labels.classes
    for curve in curves:
        table = Table(
            "labels", "accuracy" if classes else "RMSE", "likely range", box=box.SIMPLE_HEAD
        )
        for column in table.columns:
            column.justify = "right"
        levels = curve.accuracies if classes else curve.errors
        for count, level in zip(curve.labels, levels, strict=True):
            estimate, low, high = (
                map("{:.1%}".format, level) if classes else to_three_digits(*level)
            )
            table.add_row(f"{count:,}", estimate, f"{low} to {high}")
        change, low, high = (f"{share - 1:+.0%}" for share in curve.change)
        since = "Mistakes since" if classes else "Since"
        verdict = f"{since} half as many labels: {change} ({low} to {high}), {curve.trend}."
        heading = (
            f"\nEstimated {'accuracy' if classes else 'error'} of {curve.target} over the pool:"
        )
        parts += [heading, table, verdict]
    return Group(*parts)
