"""Reading users' models: what confirming the reading costs. Needs torch."""

import time
from collections.abc import Iterator
from importlib.util import find_spec
from typing import Any
from unittest import mock

import verify
from benchmarks.harness import Ratio
from verify.runner import gate


def resnet18() -> Any:
    """With random weights."""
    from torch import manual_seed, nn

    def stage(inputs: int, outputs: int, kernel: int, stride: int = 1) -> list[Any]:
        return [nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, bias=False), nn.BatchNorm2d(outputs)]

    class Block(nn.Module):  # type: ignore[misc]
        def __init__(self, inputs: int, outputs: int) -> None:
            super().__init__()
            stride = outputs // inputs
            self.branch = nn.Sequential(*stage(inputs, outputs, 3, stride), nn.ReLU(), *stage(outputs, outputs, 3))
            self.shortcut = nn.Sequential(*stage(inputs, outputs, 1, stride)) if stride > 1 else nn.Identity()

        def forward(self, x: Any) -> Any:
            return (self.branch(x) + self.shortcut(x)).relu()

    manual_seed(0)
    blocks = [Block(inputs, width) for width in (64, 128, 256, 512) for inputs in (max(width // 2, 64), width)]
    head = nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(512, 1000)
    return nn.Sequential(*stage(3, 64, 7, 2), nn.ReLU(), nn.MaxPool2d(3, 2, 1), *blocks, *head)


def gate_cost(side: int) -> Ratio:
    confirmed, spent = gate.confirmed, []

    def timed(*arguments: Any) -> Any:
        start = time.process_time()
        found = confirmed(*arguments)
        spent.append(time.process_time() - start)
        return found

    network, start = resnet18(), time.process_time()
    with mock.patch.object(gate, "confirmed", timed):
        verdict = verify.check(network, domain="[0,1]", input_shape=(3, side, side))[0].verdict
    rest = time.process_time() - start - sum(spent)
    work, detail = f"Agreement gate on ResNet-18, {side} × {side}", f"{sum(spent):.1f} s and {rest:.1f} s; {verdict}"
    return Ratio(work, "the rest of `check`", sum(spent) / rest, must=0.2, detail=detail, at_most=True)


def measure() -> Iterator[Ratio]:
    if find_spec("torch") is None:
        return
    yield from map(gate_cost, (32, 224))
