"""GroupSort. Sorting gives each value's rank, and every derivative only moves values by rank."""

from typing import Any

import torch
from torch import Tensor

from warfast import backends, checks
from warfast.backends import reference
from warfast.backends.interface import rank_type
from warfast.ops.operator import Operator, check_floats, needs_plain_torch


def group_sort(
    x: Tensor,
    group_size: int | None = 2,
    dim: int = -1,
    descending: bool = True,
    *,
    backend: str = "auto",
) -> Tensor:
    """Sort each run of `group_size` values along `dim`, or all of them if it is None.

    Ties and NaN are treated as by a stable `torch.sort`. The result keeps `x`'s memory format.
    """
    check_floats("x", x)
    if not -x.ndim <= dim < x.ndim:
        raise IndexError(f"dim {dim} is out of range for x of the shape {tuple(x.shape)}")
    width = x.shape[dim]
    size = max(width, 1) if group_size is None else checks.whole_number("group_size", group_size, 1)
    if width % size:
        raise ValueError(f"x has {width} values along dim {dim}, which are not groups of {size}")
    if needs_plain_torch(backend):
        return reference.sorted_groups(x, size, dim % x.ndim, descending)
    values: Tensor = _group_sort(x, size, dim % x.ndim, descending, backend)[0]
    return values


def _save_sort(ctx: Any, inputs: tuple[Any, ...], output: tuple[Tensor, Tensor]) -> None:
    _, size, dim, _, backend = inputs
    ctx.settings = size, dim, False, backend
    ctx.set_materialize_grads(False)
    ctx.save_for_backward(output[1])


def _save_move(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
    _, ranks, size, dim, to_ranks, backend = inputs
    ctx.settings = size, dim, not to_ranks, backend
    ctx.save_for_backward(ranks)


def _move_back(ctx: Any, gradient: Tensor | None) -> Any:
    return None if gradient is None else _group_move(gradient, *ctx.saved_tensors, *ctx.settings)


_group_sort = Operator(
    "group_sort(Tensor x, SymInt size, int dim, bool descending, str backend) -> (Tensor, Tensor)",
    kernel=lambda x, size, dim, descending, backend: backends.resolve(backend, x.device).group_sort(
        x, size, dim, descending
    ),
    fake=lambda x, size, *_: (torch.empty_like(x), torch.empty_like(x, dtype=rank_type(size))),
    save=_save_sort,
    backward=lambda ctx, gradient, _: (_move_back(ctx, gradient), None, None, None, None),
)

_group_move = Operator(
    "group_move(Tensor x, Tensor ranks, SymInt size, int dim, bool to_ranks, str backend)"
    " -> Tensor",
    kernel=lambda x, ranks, size, dim, to_ranks, backend: backends.resolve(
        backend, x.device
    ).group_move(x, ranks, size, dim, to_ranks),
    fake=lambda x, ranks, *_: torch.empty_like(ranks, dtype=x.dtype),
    save=_save_move,
    backward=lambda ctx, gradient: (_move_back(ctx, gradient), None, None, None, None, None),
)
