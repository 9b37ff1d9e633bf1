"""Imports point one way, and public names explain themselves."""

import ast
import inspect
from pathlib import Path

import pytest

import warfast

# A module may import from its own part, and from the layers before its own.
LAYERS = [
    ["atomic", "checks", "limits", "progress", "streams"],
    ["backends", "tables"],
    ["ops"],
    ["nn", "pool"],
    ["models"],
    ["strategies"],
    ["saving"],
    ["learner"],
    ["campaign", "integrations", "simulation"],
    ["cli"],
    ["__init__", "__main__"],
]
DEPTH = {part: depth for depth, layer in enumerate(LAYERS) for part in layer}
ROOT = Path(warfast.__file__).parent


def imported_parts(path):
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.Import | ast.ImportFrom):
            prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            names = (f"{prefix}{alias.name}".split(".") for alias in node.names)
            yield from (name[1] for name in names if name[0] == "warfast")


def test_imports_point_one_way():
    parts = {path: path.relative_to(ROOT).with_suffix("").parts[0] for path in ROOT.rglob("*.py")}
    edges = {(own, other) for path, own in parts.items() for other in imported_parts(path)}
    assert ("learner", "pool") in edges
    assert [(a, b) for a, b in edges if a != b and DEPTH[b] >= DEPTH[a]] == []


@pytest.mark.parametrize("name", ["", "models", "nn", "ops", "strategies"])
def test_public_names_have_docstrings(name):
    module = getattr(warfast, name) if name else warfast
    values = [getattr(module, each) for each in module.__all__]
    values += [getattr(warfast.ActiveLearner, n) for n in dir(warfast.ActiveLearner) if n[0] != "_"]
    named = [value for value in values if callable(value) or inspect.isdatadescriptor(value)]
    # A dataclass without one is given its signature.
    bare = [
        v for v in named if not v.__doc__ or v.__doc__.startswith(f"{getattr(v, '__name__', 0)}(")
    ]
    assert bare == []
