"""A learner's file: a zip of plain arrays and one JSON header. docs/formats.md describes it."""

import json
import os
import zipfile
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
from numpy.typing import NDArray

from warfast import models, strategies
from warfast.atomic import replacing
from warfast.backends.networks import Critic, Members
from warfast.pool.arrays import column_names
from warfast.pool.ledger import Ledger
from warfast.pool.pool import Pool

_FORMAT, _VERSION = "warfast learner", 1
_SETTINGS: dict[str, type] = {
    kind.__name__: kind
    for kind in (
        *map(type, strategies.BY_NAME.values()),
        models.Classifier,
        models.Committee,
        models.PaperCommittee,
    )
}
_NETWORKS: dict[str, type] = {"critic": Critic, "members": Members}
_LEDGER_ARRAYS = ("labelled", "pending", "excluded", "labels")


@dataclass(frozen=True)
class State:
    """All that changes in a learner. It is replaced whole, so an error leaves it as it was."""

    ledger: Ledger
    rounds: int = 0
    memory: dict[str, Any] = field(default_factory=dict)
    """The strategy's."""
    carried: Members | None = None
    """What a model that carries over starts from."""
    batch: int = 0
    """The size of the last batch that was picked before the present labels, or 0."""
    asked: int = 0
    """The size of the last batch that was picked with them, or 0."""


@dataclass(frozen=True)
class Saved:
    header: dict[str, Any]
    arrays: dict[str, NDArray[Any]]

    @classmethod
    def of(cls, pool: Pool, strategy: object, model: object, seed: int, state: State) -> Self:
        ledger = state.ledger
        arrays = {name: getattr(ledger, name) for name in _LEDGER_ARRAYS}
        header = {
            "format": _FORMAT,
            "version": _VERSION,
            "pool": _describe_pool(pool) | {"fingerprint": pool.fingerprint()},
            "strategy": _describe_settings(strategy),
            "model": _describe_settings(model),
            "seed": seed,
            "label_shape": ledger.label_shape,
            "label_names": ledger.label_names and _pack(ledger.label_names, arrays),
            "classes": _pack(ledger.classes, arrays),
            "rounds": state.rounds,
            "batch": state.batch,
            "asked": state.asked,
            "memory": _pack(state.memory, arrays),
            "carried": _pack(state.carried, arrays),
        }
        return cls(header | {"arrays": len(arrays)}, arrays)

    def write(self, path: str | os.PathLike[str]) -> None:
        header = np.frombuffer(json.dumps(self.header).encode(), np.uint8)
        with replacing(path) as file:
            np.savez(file, header=header, **self.arrays)  # type: ignore[arg-type]

    @classmethod
    def read(cls, path: str | os.PathLike[str]) -> Self:
        with Path(path).open("rb") as file:
            try:
                with zipfile.ZipFile(file) as archive:
                    if damaged := archive.testzip():
                        raise zipfile.BadZipFile(f"{damaged} fails its checksum")
                    arrays = {
                        Path(name).stem: np.lib.format.read_array(archive.open(name))
                        for name in archive.namelist()
                    }
                header = json.loads(arrays.pop("header").tobytes())
                kind, version = header["format"], header["version"]
                if kind != _FORMAT or (version == _VERSION and len(arrays) != header["arrays"]):
                    raise ValueError("parts of it are missing")
            except Exception as error:  # a damaged zip can raise almost anything
                raise ValueError(f"{path} is damaged, or is no saved learner ({error})") from error
        if version > _VERSION:
            raise ValueError(
                f"{path} has the newer format {version}, and this warfast reads up to {_VERSION}: "
                "upgrade warfast"
            )
        return cls(header, arrays)

    def setting(self, role: str, given: Any) -> Any:
        """The saved "strategy" or "model", unless another is given."""
        name, options = self.header[role]["name"], self.header[role]["options"]
        if given is not None:
            return given
        if options is None:
            raise ValueError(f"the saved {role} was your own {name}: pass it again as {role}=")
        return _SETTINGS[name](**{key: _tupled(value) for key, value in options.items()})

    def in_column_order(self, X: Any) -> Any:
        names, own = self.header["pool"]["column names"], column_names(X) or []
        by_text = {str(name): name for name in own}
        return (
            X[[by_text[name] for name in names]]
            if hasattr(X, "iloc") and names and set(names) <= set(by_text)
            else X
        )

    def state(self, pool: Pool, strategy: object, model: models.Model) -> State:
        header = self.header
        for what, found in _describe_pool(pool).items():
            # An array has no names, and goes by position.
            if (saved := header["pool"][what]) != found and None not in (saved, found):
                raise ValueError(f"X is a different pool: its {what} are {found}, not {saved}")
        if header["pool"]["fingerprint"] != pool.fingerprint():
            raise ValueError("X is a different pool: some values, or the order of the rows, differ")

        def unpack(name: str) -> Any:
            return _unpack(header[name], self.arrays, pool.device)

        labelled, pending, excluded, labels = (self.arrays[name] for name in _LEDGER_ARRAYS)
        shape, names = tuple(header["label_shape"]), unpack("label_names")
        if ((classes := unpack("classes")) is not None) != model.classifies:
            kind = "amounts" if classes is None else "classes"
            raise ValueError(f"the saved labels are {kind}, which {model} does not learn")
        same_strategy = _describe_settings(strategy) == header["strategy"]
        return State(
            Ledger(pool.size, labelled, pending, excluded, labels, shape, names, classes),
            header["rounds"],
            unpack("memory") if same_strategy else {},
            unpack("carried"),
            header["batch"],
            header["asked"],
        )


def _describe_pool(pool: Pool) -> dict[str, Any]:
    names = pool.names and list(map(str, pool.names))
    return {
        "rows": pool.size,
        "columns": pool.columns,
        "row shapes": list(pool.row_shape),
        "column names": names,
    }


def _describe_settings(value: Any) -> dict[str, Any]:
    name = type(value).__name__
    if _SETTINGS.get(name) is not type(value) or any(map(callable, vars(value).values())):
        return {"name": name, "options": None}
    options = json.dumps(vars(value), default=lambda number: number.item())
    return {"name": name, "options": json.loads(options)}


def _tupled(value: Any) -> Any:
    return tuple(value) if isinstance(value, list) else value


def _pack(value: Any, arrays: dict[str, NDArray[Any]]) -> Any:
    """JSON, in which an object is {kind: contents}. Arrays are added to `arrays`."""
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, np.generic):
        return _pack(value.item(), arrays)
    if isinstance(value, torch.Tensor):
        return {"tensor": _pack(value.detach().cpu().numpy(), arrays)}
    if isinstance(value, np.ndarray) and not value.dtype.hasobject:
        arrays[name := f"array{len(arrays)}"] = value
        return {"array": name}
    if type(value) in (list, tuple):
        return {type(value).__name__: [_pack(item, arrays) for item in value]}
    if type(value) is dict:
        return {"dict": [[_pack(part, arrays) for part in item] for item in value.items()]}
    for kind, network in _NETWORKS.items():
        if isinstance(value, network):
            return {kind: {name: _pack(part, arrays) for name, part in vars(value).items()}}
    raise TypeError(
        f"a {type(value).__name__} cannot be saved: a strategy's memory may hold numbers, text, "
        "arrays and tensors, and lists, tuples and dicts of those"
    )


def _unpack(packed: Any, arrays: dict[str, NDArray[Any]], device: torch.device) -> Any:
    if not isinstance(packed, dict):
        return packed

    def unpack(part: Any) -> Any:
        return _unpack(part, arrays, device)

    [(kind, contents)] = packed.items()
    match kind:
        case "array":
            return arrays[contents]
        case "tensor":
            return torch.tensor(unpack(contents), device=device)
        case "list":
            return list(map(unpack, contents))
        case "tuple":
            return tuple(map(unpack, contents))
        case "dict":
            return {unpack(key): unpack(value) for key, value in contents}
    return _NETWORKS[kind](**{name: unpack(part) for name, part in contents.items()})
