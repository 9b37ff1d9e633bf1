"""Björck orthonormalisation."""

from typing import Any
from weakref import WeakKeyDictionary

import torch
from torch import Tensor

from warfast import backends, checks
from warfast.backends import reference
from warfast.ops.operator import Operator, check_floats, needs_plain_torch, widened


def bjorck(
    w: Tensor, iterations: int | None = None, *, reuse: bool = False, backend: str = "auto"
) -> Tensor:
    """The polar factor of each matrix in `w`: the orthonormal matrix that is nearest to it.

    Args:
        w: (..., m, n), tall or wide, of any scale. Half precision is computed in float32.
        iterations: None iterates until only rounding is left. A number takes that many plain
            steps from w / sqrt(|wᵀw|). Either way, no singular value ends above 1.
        reuse: Remember the result while `w` lives, and return it again if `w` is unchanged.
        backend: "auto", "cpu", "cuda", "triton" or "reference".
    """
    check_floats("w", w)
    if w.ndim < 2:
        raise ValueError(
            f"w must be a matrix or a batch of them, not of the shape {tuple(w.shape)}"
        )
    if iterations is not None:
        iterations = checks.whole_number("iterations", iterations, 1)
    if needs_plain_torch(backend):
        return reference.bjorck(
            w, iterations or 60
        )  # under vmap, no test of the values can stop it
    factor: Tensor = _bjorck(w, iterations, reuse, backend)
    return factor


# By storage, because compiled code may pass another view of a parameter. The values themselves are
# compared, because an edit through `.data` leaves no other trace.
_remembered: WeakKeyDictionary[Any, dict[Any, tuple[Tensor, Tensor]]] = WeakKeyDictionary()


def _orthonormalise(w: Tensor, iterations: int | None, reuse: bool, backend: str) -> Tensor:
    if not reuse:
        return backends.resolve(backend, w.device).bjorck(widened(w), iterations).to(w.dtype)
    results = _remembered.setdefault(w.untyped_storage(), {})
    key = w.storage_offset(), w.dtype, iterations, backend
    if key not in results or not torch.equal(results[key][0], w):
        results[key] = w.detach().clone(), _orthonormalise(w, iterations, False, backend)
    return results[key][1].clone()


def _gradient(w: Tensor, gradient: Tensor, iterations: int | None, backend: str) -> Tensor:
    kernels = backends.resolve(backend, w.device)
    return kernels.bjorck_gradient(widened(w), widened(gradient), iterations).to(w.dtype)


def _save(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
    w, ctx.iterations, _, ctx.backend = inputs
    ctx.save_for_backward(w)


def _backward(ctx: Any, gradient: Tensor) -> Any:
    (w,) = ctx.saved_tensors
    if torch.is_grad_enabled():  # create_graph=True: higher derivatives come from plain PyTorch
        factor = reference.bjorck(w, ctx.iterations)
        return *torch.autograd.grad(factor, w, gradient, create_graph=True), None, None, None
    return _bjorck_gradient(w, gradient, ctx.iterations, ctx.backend), None, None, None


_bjorck = Operator(
    "bjorck(Tensor w, int? iterations, bool reuse, str backend) -> Tensor",
    kernel=_orthonormalise,
    fake=lambda w, *_: w.new_empty(w.shape),
    save=_save,
    backward=_backward,
)

_bjorck_gradient = Operator(
    "bjorck_gradient(Tensor w, Tensor gradient, int? iterations, str backend) -> Tensor",
    kernel=_gradient,
    fake=lambda w, *_: w.new_empty(w.shape),
)
