"""The back ends, and the choice between them."""

import functools
import os
import warnings

import torch

from warfast.backends import reference
from warfast.backends.interface import Backend

__all__ = ["Backend", "cpu_backend", "resolve"]


@functools.cache
def cpu_backend() -> Backend:
    """The compiled kernels: the fastest instruction set, or the one that WARFAST_ISA names."""
    from warfast.backends.native import INSTRUCTION_SETS

    wanted = os.environ.get("WARFAST_ISA") or next(iter(INSTRUCTION_SETS))
    if wanted not in INSTRUCTION_SETS:
        raise ValueError(
            f"WARFAST_ISA is {wanted!r}, but this processor runs {', '.join(INSTRUCTION_SETS)}"
        )
    return INSTRUCTION_SETS[wanted]


def _fastest_on_cpu() -> Backend:
    try:
        return cpu_backend()
    except ImportError as error:
        warnings.warn(
            f"warfast's compiled kernels did not load ({error}), so the far slower reference back "
            "end runs. Reinstall warfast to build them.",
            RuntimeWarning,
            stacklevel=4,
        )
        return reference


@functools.cache
def resolve(name: str, device: torch.device) -> Backend:
    """The back end of that name for tensors on `device`. Only "auto" ever falls back."""
    if device.type != "cpu":
        found = torch.accelerator.current_accelerator()
        count = torch.accelerator.device_count() if found and found.type == device.type else 0
        if (device.index or 0) >= count:
            raise RuntimeError(f"PyTorch finds no device {device} on this machine")
    match name:
        case "auto":
            return _fastest_on_cpu() if device.type == "cpu" else reference
        case "reference":
            return reference
        case "cpu" if device.type == "cpu":
            return cpu_backend()
        case "cpu":
            raise ValueError(f"the 'cpu' back end cannot run on the device {device}")
        case "cuda" | "triton":
            raise RuntimeError(f"this build of warfast has no {name!r} back end")
    raise ValueError(f"unknown back end {name!r}: choose 'auto', 'cpu' or 'reference'")
