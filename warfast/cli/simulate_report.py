"""A simulation's results, for people and for scripts."""

from typing import Any

from rich import box
from rich.console import Group
from rich.table import Table
from rich.text import Text

from warfast.cli.console import to_three_digits
from warfast.simulation import Curves, Estimate

_BASELINE = "random"


def as_dict(curves: Curves) -> dict[str, Any]:
    def summary(name: str) -> dict[str, Any]:
        ratio = _ratio(curves, name)
        return {
            curves.measure.lower(): [estimate._asdict() for estimate in curves.curve(name)],
            f"{curves.measure.lower()}_by_seed": curves.levels(name).tolist(),
            "area": Estimate.of(curves.areas(name))._asdict(),
            "area_over_random": ratio and ratio._asdict(),
            "seconds": float(curves.seconds[name].mean()),
        }

    return {
        "problem": curves.problem.name,
        "unit": curves.problem.unit,
        "backend": curves.backend,
        "pool_rows": curves.pool_rows,
        "test_rows": curves.test_rows,
        "columns": curves.problem.inputs.shape[1],
        "seeds": list(curves.seeds),
        "labels": curves.labels,
        "strategies": {name: summary(name) for name in curves.errors},
    }


def as_table(curves: Curves) -> Group:
    names = list(curves.errors)
    table = Table("labels", *names, box=box.SIMPLE_HEAD)
    for column in table.columns:
        column.justify = "right"
    for spent, *estimates in zip(curves.labels, *map(curves.curve, names), strict=True):
        table.add_row(str(spent), *map(_format, estimates))
    table.add_row()
    area = "area above curve" if curves.problem.classes else "area under curve"
    table.add_row(area, *(_format(Estimate.of(curves.areas(n))) for n in names))
    if any(ratios := [_ratio(curves, name) for name in names]):
        table.add_row(f"area ÷ {_BASELINE}'s", *(_format(r) if r else "" for r in ratios))
    table.add_row("seconds a run", *(f"{curves.seconds[name].mean():.2f}" for name in names))
    heading = Text(
        f"{curves.problem.name}: a pool of {curves.pool_rows:,} x {curves.problem.inputs.shape[1]}"
        f", on the {curves.backend} back end\n"
        f"{curves.measure} ({curves.problem.unit}) on {curves.test_rows:,} held-out rows, "
        f"{describe_seeds(curves)}"
    )
    return Group(heading, table)


def describe_seeds(curves: Curves) -> str:
    count = len(curves.seeds)
    return f"mean ± standard error of {count} seeds" if count > 1 else "one seed"


def _ratio(curves: Curves, name: str) -> Estimate | None:
    compared = name != _BASELINE and _BASELINE in curves.errors
    return curves.area_ratio(name, _BASELINE) if compared else None


def _format(estimate: Estimate) -> str:
    return " ± ".join(to_three_digits(*(value for value in estimate if value is not None)))
