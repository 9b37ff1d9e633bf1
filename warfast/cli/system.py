"""What `warfast info` reports."""

import platform
from importlib.metadata import version
from typing import Any

import torch

from warfast import backends


def describe() -> dict[str, Any]:
    cpu = torch.device("cpu")
    gpus = [torch.cuda.get_device_name(i) for i in range(torch.cuda.device_count())]
    gpu = torch.device("cuda", 0) if gpus else cpu
    chosen = backends.resolve("auto", cpu)
    sets, in_use, threads = [], None, torch.get_num_threads()
    if chosen.name == "cpu":
        from warfast.backends import cpu as kernels

        sets, threads = list(kernels.INSTRUCTION_SETS), kernels.threads()
        in_use = next(name for name in sets if kernels.INSTRUCTION_SETS[name] is chosen)
    return {
        "warfast": version("warfast"),
        "python": platform.python_version(),
        "torch": str(torch.__version__),
        "backend": chosen.name,
        "instruction_set": in_use,
        "instruction_sets_available": sets,
        "threads": threads,
        "gpus": gpus,
        **{
            f"{name}_backend": _status(name, cpu if name == "cpu" else gpu)
            for name in backends.NAMES
        },
    }


def _status(name: str, device: torch.device) -> str:
    try:
        backends.resolve(name, device)
    except RuntimeError as error:
        return f"unavailable: {error}"
    return "ready"
