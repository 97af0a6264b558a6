"""Small torch models from which the questions build their subjects."""

from collections.abc import Callable
from itertools import pairwise

import torch
from torch import nn

Stage = Callable[[torch.Tensor], torch.Tensor]


class Chain(nn.Module):  # type: ignore[misc]
    """Functions and modules, one after the other."""

    def __init__(self, *stages: Stage) -> None:
        super().__init__()
        self.stages = stages
        self.parts = nn.ModuleList([stage for stage in stages if isinstance(stage, nn.Module)])

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        for stage in self.stages:
            x = stage(x)
        return x


def dense(*widths: int, activation: type[nn.Module] = nn.ReLU) -> nn.Module:
    layers = [part for pair in pairwise(widths) for part in (nn.Linear(*pair), activation())]
    return nn.Sequential(*layers[:-1])
