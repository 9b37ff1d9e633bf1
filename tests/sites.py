"""Every place where kernels can run, each as a back end that takes CPU tensors."""

import dataclasses
import importlib.util
import os

import pytest
import torch

HAS_GPU = torch.cuda.is_available()
if not HAS_GPU:
    os.environ["TRITON_INTERPRET"] = "1"  # before anything imports Triton

from warfast import backends  # noqa: E402
from warfast.backends import cpu, gpu, reference  # noqa: E402
from warfast.backends.native import Native  # noqa: E402

needs_gpu = pytest.mark.skipif(not HAS_GPU, reason="needs a GPU")
needs_triton = pytest.mark.skipif(not importlib.util.find_spec("triton"), reason="needs Triton")

INSTRUCTION_SETS = list(cpu.INSTRUCTION_SETS)
# These stand-ins are thousands of times slower than a GPU, so they skip the tests marked `long`.
EMULATED = ["cuda-on-host", "triton-interpreted"]
# The sites of the networks and Björck, and of sorting and distances.
NETWORK_SITES = [*INSTRUCTION_SETS, pytest.param("cuda", marks=needs_gpu)]
if importlib.util.find_spec("warfast._cuda_on_host"):
    NETWORK_SITES.append("cuda-on-host")
POINT_SITES = [
    *INSTRUCTION_SETS,
    pytest.param("triton", marks=[needs_gpu, needs_triton]),
    *([] if HAS_GPU else [pytest.param("triton-interpreted", marks=needs_triton)]),
]


class OnGpu:
    """Copies each call's arguments to the GPU, and its results back."""

    def __init__(self, backend):
        self.backend = backend

    def __getattr__(self, operation):
        def call(*arguments, **options):
            results = getattr(self.backend, operation)(*_move(arguments, "cuda"), **options)
            _move(arguments, "cpu")  # the networks' states
            return _move(results, "cpu")

        return call


def _move(value, device):
    if dataclasses.is_dataclass(value):
        value.state = value.state.to(device)
    if isinstance(value, tuple):
        moved = [_move(item, device) for item in value]
        return value._make(moved) if hasattr(value, "_make") else tuple(moved)
    return value.to(device) if torch.is_tensor(value) else value


def _cuda_on_host():
    module = importlib.import_module("warfast._cuda_on_host")
    # All bits set, so that a number read too early is NaN.
    return Native("cuda", module.Gpu(-1, lambda: 0, lambda n: torch.full((n,), 255).byte()))


def open_site(request):
    if request.param in EMULATED and request.node.get_closest_marker("long"):
        pytest.skip("too long to emulate")
    match request.param:
        case "cuda" | "triton" as name:
            return OnGpu(backends.resolve(name, torch.device("cuda", 0)))
        case "cuda-on-host":
            return _cuda_on_host()
        case "triton-interpreted":
            return gpu.triton_kernels(torch.device("cpu"))
        case "reference":
            return reference
    return cpu.INSTRUCTION_SETS[request.param]


def backend_fixture(sites):
    """A fixture that gives the name to pass to an op, for each site and for the reference."""

    @pytest.fixture(params=[*sites, "reference"])
    def backend(request, monkeypatch):
        site, resolve = open_site(request), backends.resolve
        monkeypatch.setattr(
            backends,
            "resolve",
            lambda name, device: site if name == "site" else resolve(name, device),
        )
        return "site"

    return backend
