"""Layers for networks that are 1-Lipschitz in the Euclidean norm."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.utils import parametrize

from warfast import checks, ops

__all__ = ["BjorckLinear", "GroupSort", "LipschitzMLP", "Orthonormal"]


class GroupSort(nn.Module):
    """`warfast.ops.group_sort` as a layer. For convolutions, pass `dim=1`."""

    def __init__(
        self,
        group_size: int | None = 2,
        dim: int = -1,
        descending: bool = True,
        *,
        backend: str = "auto",
    ) -> None:
        super().__init__()
        if group_size is not None:
            checks.whole_number("group_size", group_size, 1)
        self.group_size, self.dim, self.descending = group_size, dim, descending
        self.backend = backend

    def forward(self, x: Tensor) -> Tensor:
        return ops.group_sort(x, self.group_size, self.dim, self.descending, backend=self.backend)

    def extra_repr(self) -> str:
        return f"group_size={self.group_size}, dim={self.dim}, descending={self.descending}"


class Orthonormal(nn.Module):
    """`warfast.ops.bjorck` as a parametrization, for `torch.nn.utils.parametrize`.

    In `eval()` mode or without gradients, it works again only when the weight has changed.
    """

    def __init__(self, iterations: int | None = None, *, backend: str = "auto") -> None:
        super().__init__()
        self.iterations, self.backend = iterations, backend

    def forward(self, weight: Tensor) -> Tensor:
        if weight.ndim != 2:
            raise ValueError(f"Orthonormal needs a matrix, not the shape {tuple(weight.shape)}")
        learning = self.training and torch.is_grad_enabled() and weight.requires_grad
        return ops.bjorck(weight, self.iterations, reuse=not learning, backend=self.backend)

    def right_inverse(self, weight: Tensor) -> Tensor:
        return weight.clone()


class BjorckLinear(nn.Linear):
    """A linear layer whose `weight` is always orthonormal.

    The parameter that trains is `parametrizations.weight.original`.
    """

    def __init__(
        self,
        in_features: int,
        out_features: int,
        bias: bool = True,
        device: Any = None,
        dtype: torch.dtype | None = None,
        *,
        iterations: int | None = None,
        backend: str = "auto",
    ) -> None:
        super().__init__(in_features, out_features, bias, device, dtype)
        parametrize.register_parametrization(
            self, "weight", Orthonormal(iterations, backend=backend)
        )

    @torch.no_grad()
    def reset_parameters(self) -> None:
        """A uniformly random orthonormal weight, and a bias of zero."""
        parametrized: Any = getattr(self, "parametrizations", {})
        weight = parametrized["weight"].original if "weight" in parametrized else self.weight
        weight.copy_(nn.init.orthogonal_(torch.empty_like(weight, dtype=torch.float32)))
        if self.bias is not None:
            self.bias.zero_()


class LipschitzMLP(nn.Module):
    """`BjorckLinear` layers with `GroupSort` between them. By default, shaped as WAR's critic."""

    def __init__(
        self,
        in_features: int,
        hidden_features: Sequence[int] = (16, 32),
        out_features: int = 1,
        *,
        group_size: int | None = 2,
        bias: bool = True,
        iterations: int | None = None,
        device: Any = None,
        dtype: torch.dtype | None = None,
        backend: str = "auto",
    ) -> None:
        super().__init__()
        if not isinstance(hidden_features, Sequence):
            raise TypeError(f"hidden_features must be a list of widths, not {hidden_features!r}")
        self.layers = nn.Sequential()
        for inputs, outputs in pairwise([in_features, *hidden_features, out_features]):
            if self.layers:
                self.layers.append(GroupSort(group_size, backend=backend))
                if group_size and inputs % group_size:
                    raise ValueError(f"the hidden width {inputs} is not groups of {group_size}")
            self.layers.append(
                BjorckLinear(
                    inputs, outputs, bias, device, dtype, iterations=iterations, backend=backend
                )
            )

    def forward(self, x: Tensor) -> Tensor:
        y: Tensor = self.layers(x)
        return y
