"""A campaign's status, for people and for scripts."""

from typing import Any

from rich import box
from rich.console import Group, RenderableType
from rich.table import Table

from warfast.campaign.campaign import Campaign
from warfast.campaign.errors import FEWEST_LABELS, ErrorCurve
from warfast.cli.console import to_three_digits


def as_dict(campaign: Campaign, curves: list[ErrorCurve]) -> dict[str, Any]:
    errors = {
        curve.target: {
            "labels": curve.labels,
            "rmse": [each._asdict() for each in curve.rmse],
            "share_of_rmse_at_half_the_labels": curve.change._asdict(),
            "trend": curve.trend,
        }
        for curve in curves
    }
    return {"rows": len(campaign.pool.sheet), **campaign.counts(), "errors": errors}


def as_text(campaign: Campaign, curves: list[ErrorCurve]) -> Group:
    parts: list[RenderableType] = [campaign.describe()]
    if not curves:
        parts.append(f"An estimate of the error needs {FEWEST_LABELS} labels.")
    for curve in curves:
        table = Table("labels", "RMSE", "likely range", box=box.SIMPLE_HEAD)
        for column in table.columns:
            column.justify = "right"
        for count, rmse in zip(curve.labels, curve.rmse, strict=True):
            estimate, low, high = to_three_digits(*rmse)
            table.add_row(f"{count:,}", estimate, f"{low} to {high}")
        change, low, high = (f"{share - 1:+.0%}" for share in curve.change)
        verdict = f"Since half as many labels: {change} ({low} to {high}), {curve.trend}."
        parts += [f"\nEstimated error of {curve.target} over the pool:", table, verdict]
    return Group(*parts)
