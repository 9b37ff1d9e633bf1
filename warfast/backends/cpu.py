"""The fused CPU back end. Importing this raises ImportError if it was not compiled."""

import importlib
import os

import torch  # before the compiled module, so that both use torch's OpenMP threads

from warfast.backends.native import Native

_cpu = importlib.import_module("warfast._cpu")

# The kernels start torch's own OpenMP threads, for which a forked child would wait for ever.
os.register_at_fork(after_in_child=lambda: torch.set_num_threads(1))

INSTRUCTION_SETS = {kernels.name: Native("cpu", kernels) for kernels in _cpu.instruction_sets()}
"""Those that this processor runs, fastest first."""


def backend() -> Native:
    """The fastest instruction set, or the one that WARFAST_ISA names."""
    wanted = os.environ.get("WARFAST_ISA") or next(iter(INSTRUCTION_SETS))
    if wanted not in INSTRUCTION_SETS:
        raise ValueError(
            f"WARFAST_ISA is {wanted!r}, but this processor runs {', '.join(INSTRUCTION_SETS)}"
        )
    return INSTRUCTION_SETS[wanted]


def threads() -> int:
    """How many threads the kernels will use."""
    return int(_cpu.threads())
