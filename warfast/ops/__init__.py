"""The kernels as PyTorch operations: tensors in, tensors out, with autograd.

Each takes a `backend`: "auto", "cpu", "cuda", "triton" or "reference". A named one runs or raises.
"""

from warfast.ops.distances import mean_distance, nearest
from warfast.ops.polar import bjorck
from warfast.ops.sorting import group_sort

__all__ = ["bjorck", "group_sort", "mean_distance", "nearest"]
