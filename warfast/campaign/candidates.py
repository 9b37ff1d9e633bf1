"""The pool's file, with the part that each of its columns plays."""

from collections.abc import Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path
from typing import Self

import numpy as np

from warfast.campaign.classes import Classes
from warfast.campaign.labels import Labels, read_entries, refuse_mixed_percentages
from warfast.tables.columns import ID, Column, LeftOut
from warfast.tables.encoder import Encoder
from warfast.tables.reading import read_sheet
from warfast.tables.sheet import GAPS, Floats, Positions, Sheet, as_text, plain

_IGNORED, _OUTPUT = LeftOut("ignored"), LeftOut("an earlier prediction")


@dataclass(frozen=True)
class Roles:
    """Columns as the user named them."""

    targets: Sequence[str]
    key: str | None = None
    ignore: Sequence[str] = ()
    keep: Sequence[str] = ()
    classes: bool = False
    """Whether the target holds classes, even if they are numbers."""


@dataclass(frozen=True)
class Candidates:
    sheet: Sheet
    targets: list[str]
    """These need not be columns of the sheet."""
    key: str | None
    columns: dict[str, Column]
    """All but the targets, in the file's order."""
    features: Floats
    declares_classes: bool = False

    @classmethod
    def read(cls, path: Path, roles: Roles, targets_exist: bool = False) -> Self:
        named = [*roles.targets, *roles.ignore, *roles.keep, *filter(None, [roles.key])]
        sheet = read_sheet(path, named)
        ignore, keep = (list(map(sheet.find, names)) for names in (roles.ignore, roles.keep))
        key = sheet.find(roles.key) if roles.key else None
        if targets_exist:
            targets = [sheet.find(name) for name in roles.targets]
        else:
            targets = [_target(sheet, name, roles, [*ignore, *keep]) for name in roles.targets]
        targets = list(dict.fromkeys(targets))
        if key in targets:
            raise ValueError(f"{key!r} cannot be both the id and a target")

        settled: dict[str, Column] = {
            **{name: _OUTPUT for target in targets for name in output_names(target)},
            **dict.fromkeys(ignore, _IGNORED),
            **dict.fromkeys(filter(None, [key]), ID),
        }
        own = [name for name in sheet.columns if name not in targets]
        # By name, so that the order of the file's columns does not change the picks.
        inputs = sorted((name for name in own if name not in settled), key=plain)
        advice = ". Correct it, or pass --ignore {0!r}, or --keep {0!r} for categories"
        encoder, features = Encoder.fit(sheet, inputs, keep, advice)
        columns = encoder.columns | settled
        return cls(
            sheet, targets, key, {name: columns[name] for name in own}, features, roles.classes
        )

    def labels(self, batches: Sequence[tuple[Sheet, Positions]] = ()) -> Labels:
        """From its own target columns, and from these batches."""
        files = [(self.sheet, np.arange(len(self.sheet))), *batches]
        classes = Classes.find([sheet for sheet, _ in files], self.targets, self.declares_classes)
        own, *others = (read_entries(*file, self.targets, classes) for file in files)
        refuse_mixed_percentages([own, *others], self.targets)
        return Labels.merge(own, others, self.targets)

    def describe(self) -> str:
        """What was done with each column."""
        groups: dict[str, list[str]] = {}
        for target in self.targets:
            new = "" if target in self.sheet.cells else ", not yet a column of the pool"
            groups.setdefault(f"target{new}", []).append(target)
        for name, column in self.columns.items():
            groups.setdefault(str(column), []).append(name)
        lines = [f"  {', '.join(names)}: {what}" for what, names in groups.items()]
        return "\n".join(
            [*self.sheet.notes, f"{self.sheet.name}: {len(self.sheet):,} rows", *lines]
        )


def output_names(target: str) -> tuple[str, str, str]:
    return f"{target}_predicted", f"{target}_spread", f"{target}_probability"


def _target(sheet: Sheet, name: str, roles: Roles, accounted_for: list[str]) -> str:
    """A new name starts a new column, so a misspelt one would make an input of the labels."""
    if sheet.get(name) or name.isdecimal():
        return sheet.find(name)
    if not (name := name.strip()):
        raise ValueError("a target needs a name")
    named = {*accounted_for, *map(sheet.get, roles.targets), *output_names(name)}
    others = {plain(column): column for column in sheet.columns if column not in named}
    with_unit = [other for other in others if other.partition("(")[0].strip() == plain(name)]
    for column in map(others.get, with_unit or get_close_matches(plain(name), others, cutoff=0.8)):
        if with_unit or as_text(sheet.cells[column]).isin(GAPS).any():
            raise ValueError(
                f"{sheet.name} has no column named {name!r}. Did you mean {column!r}? "
                f"If {name!r} is a new one, pass --keep {column!r} or --ignore {column!r}"
            )
    return name
