"""Makes a back end's kernel a PyTorch operator that eager code can call at little cost."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.autograd import forward_ad

_LIBRARY = torch.library.Library("warfast", "DEF")
_PLAIN_TYPES = (Tensor, torch.nn.Parameter)
_BATCHED_BACKWARD = torch._C._dispatch_key_parse("VmapMode")
_FLOATS = (torch.float32, torch.float64, torch.bfloat16, torch.float16)


def _refuse_derivative(ctx: Any, *gradients: Any) -> None:
    raise RuntimeError("this warfast operation has a first derivative, but no second")


class Operator:
    """`torch.ops.warfast.<name>`, whose first argument is a tensor.

    Tracers must see the registered operator. Eager calls go around the dispatcher, which would
    double the time that a small tensor takes.
    """

    def __init__(
        self,
        schema: str,
        kernel: Callable[..., Any],
        fake: Callable[..., Any],
        save: Callable[..., None] = lambda ctx, inputs, output: None,
        backward: Callable[..., Any] = _refuse_derivative,
    ) -> None:
        name = _LIBRARY.define(schema, tags=(torch.Tag.pt2_compliant_tag,))
        _LIBRARY.impl(name, kernel, "CompositeExplicitAutograd")
        self.registered = getattr(torch.ops.warfast, name).default
        torch.library.register_fake(self.registered, fake, lib=_LIBRARY)
        torch.library.register_autograd(self.registered, backward, setup_context=save, lib=_LIBRARY)

        def forward(ctx: Any, *inputs: Any) -> Any:
            output = kernel(*inputs)
            save(ctx, inputs, output)
            return output

        methods = {"forward": staticmethod(forward), "backward": staticmethod(backward)}
        function: Any = type(name.title().replace("_", ""), (torch.autograd.Function,), methods)
        # Function.apply only adds support for torch.func, which never comes here.
        self._recorded = super(torch.autograd.Function, function).apply  # type: ignore[misc]
        self._kernel = kernel

    def __call__(self, *inputs: Any) -> Any:
        if (
            torch.compiler.is_compiling()
            or type(inputs[0]) not in _PLAIN_TYPES
            or inputs[0].is_meta
            or torch._C._len_torch_dispatch_stack()
            or torch._C._is_tracing()
            or torch._C._dispatch_tls_is_dispatch_key_included(_BATCHED_BACKWARD)
        ):
            return self.registered(*inputs)
        return self._recorded(*inputs) if torch.is_grad_enabled() else self._kernel(*inputs)


def needs_plain_torch(backend: str) -> bool:
    """Whether `torch.func` or forward-mode AD is at work, which only the reference supports."""
    if forward_ad._current_level < 0 and not torch._C._are_functorch_transforms_active():
        return False
    if backend not in ("auto", "reference"):
        raise RuntimeError(
            f"the {backend!r} back end does not support torch.func or forward-mode AD: use 'auto'"
        )
    return True


def check_floats(name: str, value: object) -> None:
    if not isinstance(value, Tensor):
        raise TypeError(f"{name} must be a tensor, not {type(value).__name__}")
    if value.dtype not in _FLOATS or value.layout != torch.strided:
        raise TypeError(
            f"{name} must be a dense float32, float64, bfloat16 or float16 tensor, "
            f"not {value.dtype} with the layout {value.layout}"
        )


def widened(tensor: Tensor) -> Tensor:
    """As the arithmetic kernels take it: contiguous, and float32 or float64."""
    return (tensor if tensor.dtype == torch.float64 else tensor.float()).contiguous()
