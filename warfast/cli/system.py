"""What `warfast info` reports."""

import platform
from importlib.metadata import version

import torch

from warfast import backends


def describe() -> dict[str, str | int | list[str] | None]:
    chosen = backends.resolve("auto", torch.device("cpu"))
    sets, in_use, threads = [], None, torch.get_num_threads()
    if chosen.name == "cpu":
        from warfast.backends import native

        sets, threads = list(native.INSTRUCTION_SETS), native.threads()
        in_use = next(name for name in sets if native.INSTRUCTION_SETS[name] is chosen)
    return {
        "warfast": version("warfast"),
        "python": platform.python_version(),
        "torch": str(torch.__version__),
        "backend": chosen.name,
        "backends_available": ["cpu", "reference"] if sets else ["reference"],
        "instruction_set": in_use,
        "instruction_sets_available": sets,
        "threads": threads,
        "gpus": [torch.cuda.get_device_name(i) for i in range(torch.cuda.device_count())],
    }
