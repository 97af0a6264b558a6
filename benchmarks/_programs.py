"""Generated torch programs, of which half have one lossy line, and a judge that uses mpmath alone."""

import random
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any, NamedTuple

import mpmath

# Each takes y to y, keeps a small y small and a bounded one bounded, and loses no digits.
STABLE = [
    ["y = t.tanh(y)"],
    ["y = t.atan(1.7 * y)"],
    ["y = t.expm1(t.tanh(y))"],
    ["y = t.log1p(0.5 * t.tanh(y))"],
    ["y = y * (2 + t.cos(x))"],
    ["y = y / t.sqrt(1 + y * y)"],
    ["y = t.asinh(y) * t.exp(-x * x / 4)"],
    ["y = y * t.sigmoid(y)"],
    ["y = t.erf(y)"],
    # Correctly rounded, by way of float64.
    ["y = t.narrow(t.sinh(t.tanh(t.wide(y))), x)"],
    # Kahan's log1p, whose lossy line is compensated.
    ["v = 0.5 * t.tanh(y)", "u = 1 + v", "d = u - 1", "y = t.where(d == 0, v, t.log(u) * v / t.where(d == 0, u, d))"],
    # Knuth's exact sum, which recovers what 1 + y rounds away.
    ["s = 1 + y", "b = s - 1", "e = (1 - (s - b)) + (y - b)", "y = (s - 1) + e"],
    # A lossy arm that is taken only where it is harmless, and one that is never taken.
    ["v = t.tanh(y)", "far = t.exp(v) - 1", "y = t.where(abs(v) > 0.5, far, t.expm1(v))"],
    ["lossy = t.log(1 + y * y)", "y = t.where(abs(x) > 50, lossy, y)"],
]
LOSSY = [
    "y = t.log(1 + 0.5 * t.tanh(y))",
    "y = t.exp(t.tanh(y)) - 1",
    "y = 1 - t.cos(t.tanh(y))",
    "y = (y + 512) - 512",
    "y = t.sqrt(1 + y * y) - 1",
    "y = t.log((2 + t.tanh(y)) / (2 - t.tanh(y)))",
    "y = t.sigmoid(y) - 0.5",
    "y = t.log(t.cosh(t.tanh(y)))",
    "y = y - t.sin(y)",
    "y = t.acos(t.cos(t.tanh(y)))",
]
DOMAIN = "[-2,2]"


class Program(NamedTuple):
    """`source` defines f(x, t), for a module t of functions. `planted` is the number of its lossy line."""

    source: str
    planted: int | None


def program(seed: int) -> Program:
    """Odd seeds have a lossy line."""
    chance = random.Random(seed)
    blocks = chance.choices(STABLE, k=chance.randint(2, 6))
    lossy = chance.choice(LOSSY) if seed % 2 else ""
    if lossy:
        blocks.insert(chance.randint(0, len(blocks)), [lossy])
    lines = ["def f(x, t):", "    y = x", *(f"    {line}" for block in blocks for line in block), "    return y", ""]
    return Program("\n".join(lines), lines.index(f"    {lossy}") + 1 if lossy else None)


def in_torch() -> Any:
    import torch

    casts = {"wide": torch.Tensor.double, "narrow": lambda y, like: y.to(like.dtype)}
    return SimpleNamespace(**{name: getattr(torch, name) for name in (*NAMES, "sigmoid", "where")}, **casts)


NAMES = "tanh", "atan", "expm1", "log1p", "cos", "sin", "sqrt", "asinh", "exp", "erf", "sinh", "cosh", "log", "acos"
IN_MPMATH = SimpleNamespace(
    **{name: getattr(mpmath, name) for name in NAMES},
    sigmoid=lambda y: 1 / (1 + mpmath.exp(-y)),
    where=lambda condition, first, second: first if condition else second,
    wide=lambda y: y,
    narrow=lambda y, like: y,
)


def allowances(f: Callable[..., Any], x: float, got: float, eps: float) -> float:
    """The error of `got`, over eps times the right value plus how far that moves when x moves by eps of itself."""
    with mpmath.workprec(3000):
        point = mpmath.mpf(x)
        right, *moved = (f(point * (1 + step * mpmath.mpf(eps)), IN_MPMATH) for step in (0, 1, -1))
        allowance = eps * abs(right) + max(abs(each - right) for each in moved) + mpmath.mpf(2) ** -1100
        return float(abs(got - right) / allowance) if mpmath.isfinite(got) else float("inf")


def trial(seed: int, folder: Any) -> tuple[bool, bool]:
    """Whether the audit of this program accuses it falsely, and whether it names the planted line and no other."""
    import runpy

    import verify

    source, planted = program(seed)
    path = folder / f"program_{seed}.py"
    path.write_text(source)
    f, module = runpy.run_path(str(path))["f"], in_torch()
    dtype, eps = [("float32", 2.0**-23), ("float64", 2.0**-52)][seed // 2 % 2]
    run = verify.run_audit(lambda x: f(x, module), inputs=[DOMAIN], dtype=dtype, aspects="value", framework="torch")
    wrong = [cell for cell in run if cell.verdict == "wrong"]
    is_false = any(allowances(f, cell["inputs"]["x"], float(cell["got"]), eps) < 30 for cell in wrong)
    lines = {cell["blame"]["line"] for cell in wrong if "blame" in cell.fields}
    return is_false or bool(wrong and not planted), lines == {planted}
