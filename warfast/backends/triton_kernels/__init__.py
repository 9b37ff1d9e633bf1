"""The Triton kernels, with the same calls as the compiled modules."""

import os

from warfast.backends.triton_kernels.distances import mean_direction, mean_distance, nearest
from warfast.backends.triton_kernels.sorting import move_groups

__all__ = ["INTERPRETED", "mean_direction", "mean_distance", "move_groups", "nearest"]

INTERPRETED = os.environ.get("TRITON_INTERPRET") == "1"
