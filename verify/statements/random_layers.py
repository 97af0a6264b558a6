"""Claims about stacks of random layers."""

import math
from decimal import MIN_EMIN, ROUND_CEILING, ROUND_FLOOR, ROUND_HALF_EVEN, Decimal
from decimal import Context as Rounding
from fractions import Fraction
from typing import Any

from flint import fmpq

from verify.kernel import laws
from verify.kernel.core import Context, Statement
from verify.kernel.rules import random_layers as rules
from verify.statements.phrases import euclidean, formula, fraction, short, widths
from verify.statements.table import Certificate, words

MAX_SHOWN_LENGTH = 48
# The laws that have names, by their equally likely values.
FINITE = {"rademacher": (-1, 1), "binary": (0, 1), "ternary": (-1, 0, 1)}


def _exact(value: Fraction) -> str:
    """FLINT prints integers of any length, which `str(int)` refuses to do."""
    return str(fmpq(value.numerator, value.denominator))


def probability(low: object, high: object) -> dict[str, object]:
    """A result's `probability`. Its floats are rounded outwards."""
    low, high = fraction(low), fraction(high)
    return {
        "exact": _exact(low) if low == high else None,
        "low": float(low) if float(low) <= low else math.nextafter(float(low), 0),
        "high": float(high) if float(high) >= high else math.nextafter(float(high), 1),
    }


def decimal(value: Fraction, rounding: str = ROUND_HALF_EVEN) -> str:
    """Four significant digits of a probability, or of its distance from 1 where they would not show that."""
    if 0 < 1 - value < 1e-4:
        opposite = {ROUND_FLOOR: ROUND_CEILING, ROUND_CEILING: ROUND_FLOOR}.get(rounding, rounding)
        return f"1 − {decimal(1 - value, opposite)}"
    digits = Rounding(prec=4, rounding=rounding, Emin=MIN_EMIN).divide(*map(Decimal, value.as_integer_ratio()))
    return f"{digits:f}" if digits == 0 or digits >= Decimal("1e-4") else f"{digits:e}"


def chance(low: object, high: object) -> str:
    """What follows "with probability"."""
    low, high = fraction(low), fraction(high)
    if low != high:
        return f"from {decimal(low, ROUND_FLOOR)} to {decimal(high, ROUND_CEILING)}"
    if low.denominator == 1:
        return str(low)
    return f"{_exact(low)} (about {decimal(low)})" if len(_exact(low)) <= MAX_SHOWN_LENGTH else f"about {decimal(low)}"


def _weights(law: Any) -> str:
    if isinstance(law, str):
        return f"{law} weights"
    atoms = {fraction(value): fraction(mass) for value, mass in law}
    for name, values in FINITE.items():
        if atoms == dict.fromkeys(values, Fraction(1, len(values))):
            return f"{name} weights"
    listed = ", ".join(f"{value}: {mass}" for value, mass in law)
    return f"weights from {{{listed}}}" if len(listed) <= 80 else f"weights from a law of {len(law)} values"


def _stack(s: Statement) -> str:
    layers = "a layer" if len(s["widths"]) == 2 else f"a stack of {len(s['widths']) - 1} layers"
    return f"{layers} {widths(s['widths'])} with {_weights(s['law'])}"


def _loss(certificate: Certificate) -> dict[str, object]:
    s = certificate["statement"]
    stated = probability(s["low"], s["high"])
    return {"probability": stated, "risk": stated, "metrics": {"width": s["widths"][-1]}}


@words(rules.RANK_LOSS, _loss)
def rank_loss(s: Statement) -> str:
    matrix = "the matrix" if len(s["widths"]) == 2 else "some matrix"
    return f"In {_stack(s)}, {matrix} lacks full column rank with probability {chance(s['low'], s['high'])}."


def _success(certificate: Certificate) -> dict[str, object]:
    """A refutation by rank shows the true probability, which is not the stated one. One by a draw shows two inputs."""
    s, evidence = certificate["statement"], certificate["evidence"]
    if certificate["rule"] == "injective-by-rank":
        return {"probability": probability(s["low"], s["high"])}
    if certificate["rule"] == "other-probability-by-rank":
        found = rules.injectivity_range(laws.read_law(s["law"]), s["widths"], evidence["counted"], Context())
        return {"probability": probability(*found)}
    if certificate["rule"] == "colliding-draw" and evidence["collision"]["rule"] == "collision":
        return {"witness": {name: evidence["collision"]["evidence"][name] for name in "xy"}}
    return {}


@words(rules.RANDOM_INJECTIVE, _success)
def random_injective(s: Statement) -> str:
    activation = "any continuous, strictly monotone activation"
    if s["activation"] is not None:
        activation = f"the activation {formula([s['activation']], 1)}"
    stated = chance(s["low"], s["high"])
    return f"With {activation}, the probability that {_stack(s)} is injective «is|is not» {stated}."


def _risk(certificate: Certificate) -> dict[str, object]:
    s, counted = certificate["statement"], certificate["evidence"]["counted"]
    found = laws.stack_loss(laws.read_law(s["law"]), [s["inputs"], s["width"]], counted, Context())
    return {"risk": probability(*found), "metrics": {"width": s["width"], "risk_below": float(fraction(s["level"]))}}


@words(rules.LEAST_WIDTH, _risk)
def least_width(s: Statement) -> str:
    return (
        f"Width {s['width']} «is|is not» the least that brings the risk of losing rank below {short(s['level'])}, for "
        f"one layer on {euclidean(s['inputs'])} with {_weights(s['law'])}."
    )


@words(rules.STANDARD_LAYERS)
def standard_layers(s: Statement) -> str:
    return (
        f"In {_stack(s)} and the activation {formula([s['activation']], 1)}, «all of these hold|one of these fails»: "
        "the widths never fall, the activation is continuous and strictly increasing, and the law has mean 0, "
        "variance 1 and finite moments."
    )
