"""The back ends, and the choice between them."""

import functools
import warnings
from contextlib import suppress
from typing import Any, NamedTuple, cast

import torch

from warfast import checks
from warfast.backends import gpu, reference
from warfast.backends.interface import Backend

__all__ = ["NAMES", "Backend", "cpu_backend", "find_device", "handle", "resolve"]

NAMES = ("cpu", "cuda", "triton", "reference")


def cpu_backend() -> Backend:
    try:
        from warfast.backends import cpu
    except ImportError as error:
        raise RuntimeError(f"the compiled kernels did not load: {error}") from error
    return cpu.backend()


def find_device(wanted: str | torch.device | None, data: object, backend: str) -> torch.device:
    """The device that is wanted, or else the data's, or else the one that the back end needs."""
    if wanted is None and isinstance(data, torch.Tensor) and not data.is_cpu:
        wanted = data.device
    elif wanted is None:
        wanted = "cuda" if backend in ("cuda", "triton") else "cpu"
    device = torch.device(wanted)
    if device.type == "cpu":
        return torch.device("cpu")
    if device.type == "mps":
        raise RuntimeError("warfast does not run on mps, which lacks float64: pass device='cpu'")
    found = torch.accelerator.is_available() and torch.accelerator.current_accelerator()
    count = torch.accelerator.device_count() if found and found.type == device.type else 0
    if (device.index or 0) >= count:
        raise RuntimeError(f"PyTorch finds no device {device} on this machine")
    return torch.empty(0, device=device).device


@functools.cache
def resolve(name: str, device: torch.device) -> Backend:
    """The back end of that name for tensors on `device`. Only "auto" ever falls back."""
    checks.one_of("back end", name, ("auto", *NAMES))
    match name:
        case "auto":
            return _fastest(device)
        case "cpu" if device.type != "cpu":
            raise RuntimeError(f"the CPU kernels cannot run on {device}")
        case "cpu":
            return cpu_backend()
        case "cuda":
            return gpu.Combined(name, gpu.cuda_kernels(device), _triton_or_reference(device))
        case "triton":
            points = gpu.triton_kernels(device)
            return gpu.Combined(name, resolve("auto", device), points)
    return reference


class _Handle(NamedTuple):
    wanted: str
    device: torch.device

    def __getattr__(self, operation: str) -> Any:
        if operation.startswith("_"):
            raise AttributeError(operation)
        return getattr(resolve(*self), operation)


def handle(name: str, device: torch.device) -> Backend:
    """The same as `resolve`, but it can be copied and pickled with whatever holds it."""
    resolve(name, device)
    return cast(Backend, _Handle(name, device))


def _fastest(device: torch.device) -> Backend:
    if device.type not in ("cpu", "cuda"):
        return reference
    try:
        return resolve(device.type, device)
    except RuntimeError as error:
        warnings.warn(f"warfast runs its far slower reference, as {error}", RuntimeWarning, 4)
    if device.type == "cpu":
        return reference
    return gpu.Combined("reference", reference, _triton_or_reference(device))


def _triton_or_reference(device: torch.device) -> Backend:
    with suppress(RuntimeError):
        return gpu.triton_kernels(device)
    return reference
