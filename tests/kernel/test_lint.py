"""A lint rule for the kernel: a `zip` that stops at its shortest argument would let evidence leave out a piece."""

import ast
from pathlib import Path

import pytest

KERNEL = Path(__file__).parents[2] / "verify" / "kernel"


def lenient_zips(source):
    calls = [node for node in ast.walk(ast.parse(source)) if isinstance(node, ast.Call)]
    zips = [call for call in calls if ast.unparse(call.func) == "zip"]
    return [call.lineno for call in zips if "strict=True" not in map(ast.unparse, call.keywords)]


def test_every_zip_in_the_kernel_is_strict():
    sources = {path: path.read_text(encoding="utf-8") for path in KERNEL.rglob("*.py")}
    assert [f"{path}:{line}" for path, source in sources.items() for line in lenient_zips(source)] == []


@pytest.mark.parametrize("source", ["zip(a, b)", "f(zip(a, b, strict=False))", "zip(a, b, strict=flag)"])
def test_a_lenient_zip_is_noticed(source):
    assert lenient_zips(source) == [1]
