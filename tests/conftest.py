import os
from pathlib import Path

import numpy as np
import pytest
import torch
from hypothesis import settings

from warfast import backends
from warfast.backends import native

settings.register_profile("quick", max_examples=30, derandomize=True, deadline=None, database=None)
settings.load_profile("quick")


@pytest.fixture(params=native.INSTRUCTION_SETS, scope="session")
def kernels(request):
    """The compiled back end, on each instruction set that this processor has."""
    return native.INSTRUCTION_SETS[request.param]


@pytest.fixture(params=[*native.INSTRUCTION_SETS, "reference"])
def backend(request, monkeypatch):
    """A back end's name. "cpu" comes once for each instruction set."""
    if request.param == "reference":
        return "reference"
    kernels, resolve = native.INSTRUCTION_SETS[request.param], backends.resolve
    monkeypatch.setattr(
        backends,
        "resolve",
        lambda name, device: kernels if name == "cpu" else resolve(name, device),
    )
    return "cpu"


@pytest.fixture(autouse=True)
def _seed_torch():
    torch.manual_seed(0)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def on_threads():
    """on_threads(count, f) calls f with that many threads."""
    before = torch.get_num_threads()

    def call(count, function):
        torch.set_num_threads(count)
        return function()

    yield call
    torch.set_num_threads(before)


@pytest.fixture
def tables():
    if not (folder := os.environ.get("WARFAST_TABLES")):
        pytest.skip("WARFAST_TABLES does not name a folder of real tables")
    return Path(folder)
