"""GroupSort, as in csrc/cpu/group_sort.h: a value's rank is how many of its group come first."""

import torch
import triton
import triton.language as tl
from torch import Tensor

from warfast.backends import reference
from warfast.backends.native import FROM_RANKS, SORT

BLOCK = 1024
_LARGEST_COUNTED = 256  # counting costs the group's size for each value
_BITS_AND_INFINITY = {
    torch.float32: (torch.int32, 0x7F80_0000),
    torch.float64: (torch.int64, 0x7FF0_0000_0000_0000),
    torch.float16: (torch.int16, 0x7C00),
    torch.bfloat16: (torch.int16, 0x7F80),
}


@triton.jit
def _key(bits, INFINITY: tl.constexpr):
    """Ascends with the value. As in torch.sort, NaN is the largest and -0 equals 0."""
    magnitude = bits & (INFINITY | (INFINITY - 1))
    return tl.where(magnitude > INFINITY, INFINITY + 1, tl.where(bits < 0, -magnitude, magnitude))


@triton.jit
def _places(count, inner, SIZE: tl.constexpr, BLOCK: tl.constexpr):
    """This program's positions, which of them exist, and each one's place in its group."""
    at = tl.program_id(0).to(tl.int64) * BLOCK + tl.arange(0, BLOCK)
    return at, at < count, (at // inner % SIZE).to(tl.int32)


@triton.jit
def sort_kernel(
    values, ranks, out, count, inner,
    SIZE: tl.constexpr, DESCENDING: tl.constexpr, INFINITY: tl.constexpr, BLOCK: tl.constexpr,
):  # fmt: skip
    at, inside, member = _places(count, inner, SIZE, BLOCK)
    start = at - member.to(tl.int64) * inner
    bits = tl.load(values + at, inside)
    key = _key(bits, INFINITY)
    rank = tl.zeros([BLOCK], tl.int32)
    for offset in range(1, SIZE):
        partner = (member + offset) % SIZE
        other = _key(tl.load(values + start + partner.to(tl.int64) * inner, inside), INFINITY)
        ahead = (other > key) if DESCENDING else (other < key)
        rank += (ahead | ((other == key) & (partner < member))).to(tl.int32)
    tl.store(ranks + at, rank, inside)
    tl.store(out + start + rank.to(tl.int64) * inner, bits, inside)


@triton.jit
def move_kernel(
    values, ranks, out, count, inner,
    SIZE: tl.constexpr, BACK: tl.constexpr, BLOCK: tl.constexpr,
):  # fmt: skip
    at, inside, member = _places(count, inner, SIZE, BLOCK)
    rank = tl.minimum(tl.maximum(tl.load(ranks + at, inside).to(tl.int64), 0), SIZE - 1)
    ranked = at + (rank - member) * inner
    if BACK:
        tl.store(out + at, tl.load(values + ranked, inside), inside)
    else:
        tl.store(out + ranked, tl.load(values + at, inside), inside)


def move_groups(
    move: int, values: Tensor, size: int, inner: int, descending: bool, ranks: Tensor, out: Tensor
) -> None:
    if values.numel() == 0:
        return
    if move == SORT and size > _LARGEST_COUNTED:
        results = reference.group_sort(values.detach().view(-1, size, inner), size, 1, descending)
        for target, result in zip((out, ranks), results, strict=True):
            target.view(result.shape).copy_(result)
        return
    bits, infinity = _BITS_AND_INFINITY[values.dtype]
    grid = (triton.cdiv(values.numel(), BLOCK),)
    arguments = values.view(bits), ranks, out.view(bits), values.numel(), inner, size
    with torch.cuda.device_of(values):
        if move == SORT:
            sort_kernel[grid](*arguments, descending, infinity, BLOCK)
        else:
            move_kernel[grid](*arguments, move == FROM_RANKS, BLOCK)
