"""The default feature networks of a classifier."""

from math import ceil

import torch
from torch import nn

_WIDTH = 64
_LARGEST_MAP = 8


def for_rows(shape: tuple[int, ...]) -> nn.Module:
    """For rows of a table, or for images as channels x height x width."""
    return _for_tables(*shape) if len(shape) == 1 else _for_images(*shape)


def _for_tables(columns: int) -> nn.Module:
    return nn.Sequential(nn.Linear(columns, 128), nn.ReLU(), nn.Linear(128, _WIDTH), nn.ReLU())


def _for_images(channels: int, height: int, width: int) -> nn.Module:
    """Halves the image at least twice, and until it is small."""
    layers, outputs = nn.Sequential(), 16
    while outputs <= 32 or max(height, width) > _LARGEST_MAP:
        convolution = nn.Conv2d(channels, channels := min(outputs, _WIDTH), 3, padding=1)
        convolution.weight.data = convolution.weight.data.to(memory_format=torch.channels_last)
        layers.extend([convolution, nn.MaxPool2d(2, ceil_mode=True), nn.ReLU()])
        height, width, outputs = ceil(height / 2), ceil(width / 2), 2 * outputs
    return layers.extend([nn.Flatten(), nn.Linear(channels * height * width, _WIDTH), nn.ReLU()])
