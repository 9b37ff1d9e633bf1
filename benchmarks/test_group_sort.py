"""GroupSort, forward and backward, through the public op."""

import math
from functools import partial

import peers
import pytest
import torch

from warfast import ops

CASES = [
    *[((256, 32), size, torch.float32) for size in (2, 4, 8, 32)],
    *[((4_096, 256), size, torch.float32) for size in (2, 4, 8, 256)],
    *[((65_536, 256), size, torch.float32) for size in (2, 4, 8, 256)],
    ((1_001, 90), 2, torch.float64),
    ((1_001, 90), 5, torch.float32),
    ((3_000, 138), 2, torch.bfloat16),
    ((37, 3_000), 3_000, torch.float32),
    ((32, 64, 27, 27), 2, torch.float32),
]
if peers.ON_GPU:  # where the host's part of a call outlasts all of the above
    CASES = [
        *[((rows, 256), 2, torch.float32) for rows in (4_096, 65_536)],
        *[((1_048_576, 256), size, torch.float32) for size in (2, 4, 8, 32, 256)],
        ((1_048_576, 256), 2, torch.bfloat16),
        ((1_048_576, 255), 5, torch.float32),
        ((4_096, 64, 27, 27), 2, torch.float32),
    ]


def pairs(x):
    return x.unflatten(1, (-1, 2)).unbind(2)


def max_min(x):
    a, b = pairs(x)
    return torch.stack([torch.minimum(a, b), torch.maximum(a, b)], 2).flatten(1, 2)


def mean_and_half(x):
    a, b = pairs(x)
    mean, half = (a + b) / 2, (a - b).abs() / 2
    return torch.stack([mean - half, mean + half], 2).flatten(1, 2)


CONTENDERS = {
    "warfast": lambda size: lambda x: ops.group_sort(x, size, 1, descending=False),
    "copy": lambda size: torch.clone,
    "torch.sort": lambda size: lambda x: x.unflatten(1, (-1, size)).sort(2).values.flatten(1, 2),
    "torchlip": lambda size: partial(
        pytest.importorskip("deel.torchlip.functional").group_sort, group_size=size
    ),
    "max/min": lambda size: max_min,
    "compiled max/min": lambda size: peers.compiled(max_min),
    "compiled abs": lambda size: peers.compiled(mean_and_half),
}


@pytest.mark.parametrize(
    ("shape", "size", "dtype", "contender"),
    [
        (*case, name)
        for case in CASES
        for name in list(CONTENDERS)[: None if case[1] == 2 else 4]  # the others only sort pairs
    ],
    ids=str,
)
def test_group_sort(race, shape, size, dtype, contender):
    x, gradient = torch.randn(2, *shape, dtype=dtype, device=peers.DEVICE)
    function = CONTENDERS[contender](size)
    x.requires_grad_()

    def run():
        y = function(x)
        (slope,) = torch.autograd.grad(y, x, gradient)
        return y, slope.clone() if contender == "copy" else slope  # a clone's backward is free

    if contender != "copy":
        expected = CONTENDERS["torch.sort"](size)(x)
        torch.testing.assert_close(run()[0], expected, rtol=0, atol=8 * torch.finfo(dtype).eps)
    group = f"group_sort, {' x '.join(map(str, shape))} {str(dtype)[6:]}, groups of {size}"
    race(group, contender, run, target=math.inf if peers.ON_GPU else 2)
