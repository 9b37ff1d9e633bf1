import os
from pathlib import Path

import numpy as np
import pytest
import torch
from hypothesis import settings
from sites import NETWORK_SITES, open_site

settings.register_profile("quick", max_examples=30, derandomize=True, deadline=None, database=None)
settings.load_profile("quick")


@pytest.fixture(params=NETWORK_SITES)
def kernels(request):
    """The compiled networks, on each instruction set and GPU that this machine has."""
    return open_site(request)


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
