"""A second audit beside the first, and an audit of ten times the cells."""

import importlib.util
import os
import tempfile
from collections.abc import Iterator
from typing import Any
from unittest.mock import patch

from benchmarks.harness import Ratio, peak_bytes
from verify.reference import layer
from verify.runner.commands.audit import run_audit

COMPILED = {"hyperbolix": ["poincare.dist", "poincare.log"], "jax": ["layer.gelu", "layer.softmax", "so3.exp"]}


def _cpu_seconds(target: Any, **options: Any) -> tuple[float, float]:
    """In all, and in the worker that runs the library."""
    before = os.times()
    run_audit(target, **options)
    after = os.times()
    return sum(after[:4]) - sum(before[:4]), sum(after[2:4]) - sum(before[2:4])


def _second_audit(library: str, must: float | None) -> Ratio:
    with tempfile.TemporaryDirectory() as folder, patch.dict(os.environ, VERIFY_CACHE=folder):
        (first, _), (second, own) = (_cpu_seconds(library, dtype="float32") for _ in range(2))
    detail = f"{second:.1f} s, of which {own:.1f} s in the library's process, against {first:.1f} s; float32"
    return Ratio(f"Second audit of {library}", "the first", first / second, must, aim=10, detail=detail)


def _compiled(library: str, ops: list[str]) -> Ratio:
    with tempfile.TemporaryDirectory() as folder, patch.dict(os.environ, VERIFY_CACHE=folder):
        (first, _), (second, _) = (_cpu_seconds(library, ops=ops, dtype="float32") for _ in range(2))
    detail = f"{second:.1f} s against {first:.1f} s; {', '.join(ops)} in float32"
    return Ratio(f"Audit of {library}, once compiled", "an empty cache", first / second, must=3, aim=10, detail=detail)


def _growth() -> Iterator[Ratio]:
    names = ("relu", "leaky_relu", "elu", "selu", "softplus", "softsign", "sigmoid", "tanh", "silu", "hardtanh")
    ten = {f"layer.{name}": getattr(layer, name) for name in names}
    one = {"layer.softplus": layer.softplus}
    with patch.dict(os.environ, VERIFY_CACHE=""):
        run_audit(one)
        seconds = [_cpu_seconds(ops)[0] for ops in (one, ten)]
        memory = peak_bytes(lambda: run_audit(one)), peak_bytes(lambda: run_audit(ten))
    for what, (small, large) in (("time", seconds), ("memory", memory)):
        yield Ratio(f"Audit of ten times the cells, {what}", "a tenth of them", large / small, must=12, at_most=True)


def measure() -> Iterator[Ratio]:
    yield _second_audit("reference", must=3)
    # Every call is made again, and SciPy's own time is over a third of a first audit. So it cannot reach 3.
    yield _second_audit("scipy", must=None)
    for library, ops in COMPILED.items():
        if importlib.util.find_spec(library):
            yield _compiled(library, ops)
    yield from _growth()
