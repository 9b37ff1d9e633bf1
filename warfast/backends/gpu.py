"""The GPU back ends: CUDA runs the networks and Björck, and Triton the sorting and distances."""

import importlib
import importlib.util
from typing import Any

import torch

from warfast.backends.native import Native

TRITON_OPERATIONS = ("group_sort", "group_move", "mean_distance", "mean_direction", "nearest")


class Combined:
    """A back end that takes Triton's operations from `points`, and the rest from `networks`."""

    def __init__(self, name: str, networks: Any, points: Any) -> None:
        self.name, self.networks, self.points = name, networks, points

    def __getattr__(self, operation: str) -> Any:
        source = "points" if operation in TRITON_OPERATIONS else "networks"
        return getattr(object.__getattribute__(self, source), operation)


class _OnDevice:
    """The kernels make their device current, and PyTorch goes back without waking another."""

    def __init__(self, kernels: Any, device: torch.device) -> None:
        self.kernels, self.device = kernels, device

    def __getattr__(self, name: str) -> Any:
        kernel, index = getattr(self.kernels, name), self.device.index

        def call(*arguments: Any) -> Any:
            if torch.cuda.current_device() == index:
                return kernel(*arguments)
            with torch.cuda.device(index):
                return kernel(*arguments)

        setattr(self, name, call)
        return call


def cuda_kernels(device: torch.device) -> Native:
    """Raises RuntimeError with the reason if they cannot run on this device."""
    if importlib.util.find_spec("warfast._cuda") is None:
        raise RuntimeError("warfast was built without CUDA: reinstall it with WARFAST_CUDA=ON")
    if device.type != "cuda":
        raise RuntimeError(f"the CUDA kernels need a CUDA device, not {device}")
    module = importlib.import_module("warfast._cuda")
    with torch.cuda.device(device if torch.cuda.is_available() else -1):
        if obstacle := module.obstacle(device.index):
            raise RuntimeError(f"the CUDA kernels cannot run on {device}. {obstacle}")
    kernels = module.Gpu(
        device.index,
        # As Triton does: torch.cuda.current_stream() takes longer than a launch.
        lambda: torch._C._cuda_getCurrentRawStream(device.index),
        lambda size: torch.empty(size, dtype=torch.uint8, device=device),
    )
    return Native("cuda", _OnDevice(kernels, device))


def triton_kernels(device: torch.device) -> Native:
    """Raises RuntimeError with the reason if they cannot run on this device."""
    try:
        kernels = importlib.import_module("warfast.backends.triton_kernels")
    except ImportError as error:
        raise RuntimeError(f"Triton is missing: install warfast[triton] ({error})") from error
    if not kernels.INTERPRETED:
        if device.type != "cuda":
            raise RuntimeError(f"the Triton kernels need a CUDA device, not {device}")
        try:  # this builds Triton's launcher, for which it needs a C compiler
            importlib.import_module("triton").runtime.driver.active.get_current_target()
        except Exception as error:
            raise RuntimeError(f"Triton cannot start: {error}") from error
    return Native("triton", kernels)
