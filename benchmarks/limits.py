"""How soon a model beyond the limits is refused."""

import time
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

import verify
from benchmarks.harness import Ratio
from verify.reference import Activation, Affine, FeedForward
from verify.runner.commands.check import check

PAIRS = 55_000  # of a linear layer and an activation


def _refusal(form: str, subject: object) -> Ratio:
    start = time.process_time()
    try:
        check(subject)
    except verify.InputError:
        seconds = time.process_time() - start
        return Ratio(f"110,000 layers refused, {form}", "2 s", seconds / 2, 1, detail=f"{seconds:.2f} s", at_most=True)
    raise RuntimeError("the model was not refused")


def measure() -> Iterator[Ratio]:
    with TemporaryDirectory() as folder:
        path = Path(folder, "deep.toml")
        path.write_text("layers = [\n" + '{op = "affine", weight = [[2]]}, {op = "tanh"},\n' * PAIRS + "]")
        yield _refusal("TOML", path)
    layer = Affine(np.ones((1, 1)), np.zeros(1))
    yield _refusal("NumPy", FeedForward((layer,) * PAIRS, layer, Activation("tanh")))
    if find_spec("torch"):
        from torch import nn

        yield _refusal("torch", nn.Sequential(*[nn.Linear(1, 1), nn.Tanh()] * PAIRS))
