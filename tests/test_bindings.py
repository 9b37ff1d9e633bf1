"""The compiled module refuses any tensor that it could not safely use."""

import pytest
import torch

from warfast.backends import cpu

ones = torch.ones
CRITIC, MEMBER = 624, 352  # the parameters for 2 columns


@pytest.fixture(params=cpu.INSTRUCTION_SETS)
def kernels(request):
    return cpu.INSTRUCTION_SETS[request.param]


def calls():
    rows, vector, index = ones(6, 2), ones(6), torch.zeros(6, dtype=torch.int64)
    critic, members = ones(3, CRITIC), ones(2, 3, MEMBER)
    each = ones(3, MEMBER)
    return {
        "train_critic": [critic, 0, True, rows, vector, ones(1)],
        "critic_values": [critic, rows, vector],
        "best_row": [critic, rows, vector, vector.bool(), 1.0, index[:1]],
        "train_committee": [
            members,
            0,
            (16, 16),
            rows,
            ones(6, 1),
            index[None],
            ones(1),
            *each,
            True,
        ],
        "predict_committee": [members, (16, 16), rows, ones(6, 1), ones(6, 1)],
        "mean_distance": [rows, ones(3, 2), False, vector],
        "mean_direction": [rows, ones(3, 2), ones(3), ones(6, 2)],
        "nearest": [rows, ones(3, 2), vector, index],
        "bjorck": [ones(2, 3, 4), ones(2, 3, 4), 0, ones(2, 3, 4)],
        "move_groups": [0, vector, 2, 1, True, vector.byte(), ones(6)],
    }


def without_memory(tensor):
    tensor = tensor.clone()
    tensor.untyped_storage().resize_(0)
    return tensor


SPOILERS = [
    lambda t: t.tolist(),
    lambda t: t.to(torch.int8),
    lambda t: t.to("meta"),
    lambda t: torch.stack([t, t], -1)[..., 0] if t.numel() > 1 else None,
    without_memory,
]


@pytest.mark.parametrize("name", calls())
def test_wrong_tensors_are_refused(kernels, name):
    function, arguments = getattr(kernels.kernels, name), calls()[name]
    function(*arguments)
    for place, argument in enumerate(arguments):
        for spoil in SPOILERS if torch.is_tensor(argument) else []:
            with pytest.raises(ValueError, match="must"):
                function(*arguments[:place], spoil(argument), *arguments[place + 1 :])


@pytest.mark.parametrize("name", calls())
def test_wrong_sizes_and_numbers_never_crash(kernels, name):
    """A few of these calls are valid. Under the sanitizers, this also shows that those are safe."""
    refused = 0
    for place, argument in enumerate(calls()[name]):
        if torch.is_tensor(argument):
            spoiled = [argument[:0], argument[:1], argument[..., :1].contiguous(), argument[None]]
        else:
            spoiled = [-1, 0, 5] if type(argument) is int else []
        for value in spoiled:
            arguments = calls()[name]
            arguments[place] = value
            try:
                getattr(kernels.kernels, name)(*arguments)
            except ValueError:
                refused += 1
    assert refused >= 6


def test_positions_and_ranks_stay_within_bounds(kernels):
    wild, tame = calls()["train_committee"], calls()["train_committee"]
    wild[5], tame[5] = torch.tensor([[0, 6, -1, 2**50]]), torch.tensor([[0, 5, 5, 5]])
    for arguments in (wild, tame):
        kernels.kernels.train_committee(*arguments)
    assert torch.equal(wild[0], tame[0])
    for size, wild in [(3, 255), (300, -(2**40))]:
        x = torch.arange(600.0)
        ranks = torch.full((600,), wild, dtype=torch.uint8 if size == 3 else torch.int64)
        assert torch.equal(kernels.group_move(x, ranks, size, 0, False) // size, x // size)
