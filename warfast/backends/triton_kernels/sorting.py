"""GroupSort by a bitonic network. A program holds a tile of whole groups."""

import torch
import triton
import triton.language as tl
from torch import Tensor

from warfast.backends import reference
from warfast.backends.native import FROM_RANKS, SORT

BLOCK = 1024
_WARPS = 4
_LARGEST_GROUP = 256
_BITS_AND_INFINITY = {
    torch.float32: (torch.int32, 0x7F80_0000),
    torch.float64: (torch.int64, 0x7FF0_0000_0000_0000),
    torch.float16: (torch.int16, 0x7C00),
    torch.bfloat16: (torch.int16, 0x7F80),
}


@triton.jit
def _tile(groups, inner, SIZE: tl.constexpr, LEVELS: tl.constexpr, BLOCK: tl.constexpr):
    """Where each group starts, each member's place in it, and which members exist."""
    GROUPS: tl.constexpr = BLOCK >> LEVELS
    group = tl.program_id(0).to(tl.int64) * GROUPS + tl.arange(0, GROUPS)[:, None]
    member = tl.arange(0, 1 << LEVELS)[None, :]
    return group * SIZE - group % inner * (SIZE - 1), member, (group < groups) & (member < SIZE)


@triton.jit
def _key(bits, INFINITY: tl.constexpr):
    """Ascends with the value. As in torch.sort, NaN is the largest and -0 equals 0."""
    bits = bits if bits.dtype == tl.int64 else bits.to(tl.int32)
    magnitude = bits & (INFINITY | (INFINITY - 1))
    return tl.where(magnitude > INFINITY, INFINITY + 1, tl.where(bits < 0, -magnitude, magnitude))


@triton.jit
def _partner(x, BIT: tl.constexpr):
    """What the member holds whose place differs in that bit."""
    pairs = tl.reshape(x, [x.numel >> (BIT + 1), 2, 1 << BIT])
    return tl.reshape(tl.sum(pairs, 1, keep_dims=True) - pairs, x.shape)


@triton.jit
def _order(key, member, LEVELS: tl.constexpr):
    """The member that comes in each place. Of equal keys, the earlier comes first."""
    source = tl.broadcast_to(member, key.shape)
    for level in tl.static_range(1, LEVELS + 1):
        for bit in tl.static_range(level - 1, -1, -1):
            other_key, other = _partner(key, bit), _partner(source, bit)
            ahead = (other_key < key) | ((other_key == key) & (other < source))
            swap = ahead != (((member >> bit) ^ (member >> level)) & 1 != 0)
            key, source = tl.where(swap, other_key, key), tl.where(swap, other, source)
    return source


@triton.jit
def sort_kernel(
    values, ranks, out, groups, inner,
    SIZE: tl.constexpr, LEVELS: tl.constexpr, BLOCK: tl.constexpr,
    DESCENDING: tl.constexpr, INFINITY: tl.constexpr,
):  # fmt: skip
    start, member, inside = _tile(groups, inner, SIZE, LEVELS, BLOCK)
    at = start + member.to(tl.int64) * inner
    key = _key(tl.load(values + at, inside), INFINITY)
    key = tl.where(member < SIZE, -key if DESCENDING else key, INFINITY + 2)
    source = start + _order(key, member, LEVELS).to(tl.int64) * inner
    tl.store(out + at, tl.load(values + source, inside), inside)
    tl.store(ranks + source, member, inside)


@triton.jit
def move_kernel(
    values, ranks, out, count, inner, SIZE: tl.constexpr, BLOCK: tl.constexpr, BACK: tl.constexpr
):
    at = tl.program_id(0).to(tl.int64) * BLOCK + tl.arange(0, BLOCK)
    inside = at < count
    rank = tl.minimum(tl.maximum(tl.load(ranks + at, inside).to(tl.int64), 0), SIZE - 1)
    ranked = at + (rank - at // inner % SIZE) * inner
    if BACK:
        tl.store(out + at, tl.load(values + ranked, inside), inside)
    else:
        tl.store(out + ranked, tl.load(values + at, inside), inside)


def move_groups(
    move: int, values: Tensor, size: int, inner: int, descending: bool, ranks: Tensor, out: Tensor
) -> None:
    if (count := values.numel()) == 0:
        return
    if move == SORT and size > _LARGEST_GROUP:
        results = reference.group_sort(values.detach().view(-1, size, inner), size, 1, descending)
        for target, result in zip((out, ranks), results, strict=True):
            target.view(result.shape).copy_(result)
        return
    bits, infinity = _BITS_AND_INFINITY[values.dtype]
    tensors = values.view(bits), ranks, out.view(bits)
    with torch.cuda.device_of(values):
        if move == SORT:
            groups, levels = count // size, (size - 1).bit_length()
            sort_kernel[(-(-groups // (BLOCK >> levels)),)](
                *tensors, groups, inner, size, levels, BLOCK, descending, infinity, num_warps=_WARPS
            )
        else:
            move_kernel[(-(-count // BLOCK),)](
                *tensors, count, inner, size, BLOCK, move == FROM_RANKS, num_warps=_WARPS
            )
