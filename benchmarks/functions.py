"""Audits of any function: how often they accuse and name the right line, and what they cost. Needs torch."""

import os
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path
from typing import Any
from unittest.mock import patch

import verify
from benchmarks._programs import trial
from benchmarks.harness import Ratio
from verify.audit import cells

PROGRAMS = 500
FIFTY_OPERATORS = """
import torch

def f(x):
    for _ in range(5):
        n = x.norm(dim=-1, keepdim=True).clamp_min(1e-12)
        x = torch.log(1 + n) * x / n + 0.1 * torch.sin(x) * x
    return x
"""


def _generated() -> Iterator[Ratio]:
    with tempfile.TemporaryDirectory() as folder:
        found = [trial(seed, Path(folder)) for seed in range(PROGRAMS)]
    false, named = sum(is_false for is_false, _ in found), sum(is_named for _, is_named in found[1::2])
    work = f"{PROGRAMS} generated programs"
    yield Ratio(f"{work}: falsely accused", "all", false / PROGRAMS, must=0, detail=f"{false}", at_most=True)
    yield Ratio(f"{work}: planted lines named", "all planted", named / (PROGRAMS // 2), must=0.95, detail=f"{named}")


def _fifty_operators() -> Iterator[Ratio]:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "layer.py").write_text(FIFTY_OPERATORS)
        command = [sys.executable, "-m", "verify", "audit", f"{folder}/layer.py:f", "--inputs", "[-3,3]^3"]
        start = time.perf_counter()
        subprocess.run([*command, "--out", f"{folder}/run"], capture_output=True, check=False)
        seconds, cell_count = time.perf_counter() - start, len(verify.read_run(f"{folder}/run"))
    memory = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 2**20
    work = "Audit of a function of 50 operators"
    yield Ratio(
        f"{work}, time", "10 s", seconds / 10, must=1, detail=f"{seconds:.1f} s; {cell_count} cells", at_most=True
    )
    yield Ratio(f"{work}, memory", "1 GB", memory, must=1, detail="the largest process so far", at_most=True)


def _geoopt() -> Iterator[Ratio]:
    spent = []

    def timed(function: Any) -> Any:
        def wrapper(*arguments: Any, **options: Any) -> Any:
            start = time.perf_counter()
            try:
                return function(*arguments, **options)
            finally:
                spent.append(time.perf_counter() - start)

        return wrapper

    start = time.perf_counter()
    with patch.object(cells, "find_blame", timed(cells.find_blame)), patch.object(cells, "repair", timed(cells.repair)):  # type: ignore[attr-defined]
        run = verify.run_audit("geoopt", jobs=1)
    rest = time.perf_counter() - start - sum(spent)
    detail = f"{sum(spent):.0f} s and {rest:.0f} s"
    yield Ratio("Blame and repairs in geoopt", "the rest of its audit", sum(spent) / rest, 0.5, None, detail, True)
    found = [cell for cell in run if "cause" in cell.fields and cell["aspect"] in ("value", "gradient")]
    named = sum("blame" in cell.fields for cell in found)
    work, detail = "geoopt's findings in values and gradients that name a line", f"{named} of {len(found)}"
    yield Ratio(work, "all of them", named / len(found), must=0.8, detail=detail)


def measure() -> Iterator[Ratio]:
    if find_spec("torch"):
        with patch.dict(os.environ, VERIFY_CACHE=""):
            yield from _fifty_operators()
            yield from _generated()
            yield from _geoopt() if find_spec("geoopt") else ()
