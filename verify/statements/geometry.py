"""Claims about the operations of manifolds."""

from typing import Any

from verify.kernel.core import Statement
from verify.kernel.rules.geometry.agreement import AGREEMENT
from verify.kernel.rules.geometry.mobius import BALL_DISTANCE, TANGENT_FORM
from verify.kernel.rules.geometry.round_trips import ROUND_TRIP
from verify.names import counted, shortened
from verify.statements.phrases import formula, short
from verify.statements.table import words

EQUATIONS = {
    "log-exp": "Log_x(Exp_x v) = v",
    "exp-log": "Exp_x(Log_x y) = y",
    "both": "Log_x(Exp_x v) = v and Exp_x(Log_x y) = y",
}
TITLES = {
    "poincare": "the Poincaré ball",
    "spd": "SPD matrices, affine-invariant",
    "spd_log_euclidean": "SPD matrices, log-Euclidean",
    "spd_bures_wasserstein": "SPD matrices, Bures–Wasserstein",
}
MAX_TERM = 140


def _term(term: Any) -> str:
    """Inputs are x1, x2, ..., and a constant that is an array is a dot."""
    name, *arguments = term
    if name == "input":
        return f"x{arguments[0] + 1}"
    if name == "constant":
        return "·" if isinstance(arguments[0], list) else short(arguments[0])
    return shortened(f"{name}({', '.join(map(_term, arguments))})", MAX_TERM)


@words(AGREEMENT)
def agreement(s: Statement) -> str:
    first, *others = s["equations"]
    samples = counted(sum(len(equation["samples"]) for equation in s["equations"]), "listed sample")
    more = f" and {counted(len(others), 'more equation')}" * bool(others)
    return (
        f"{_term(first['left'])} = {_term(first['right'])}{more} «{'hold' if others else 'holds'}|"
        f"{'do not all' if others else 'does not'} hold» to a relative error of {short(s['tolerance'])} at {samples}."
    )


@words(ROUND_TRIP)
def round_trip(s: Statement) -> str:
    within = "" if s["radius"] == "inf" else f" at distances below {str(s['radius']).replace('pi', 'π')}"
    defined = ", wherever Log is defined" * (s["order"] == "exp-log")
    manifold = TITLES.get(s["manifold"], f"the {s['manifold']}")
    return f"On {manifold}, {EQUATIONS[s['order']]} «at every|fails at some» base point{within}{defined}."


@words(BALL_DISTANCE)
def ball_distance(s: Statement) -> str:
    return (
        "The distance d of the Poincaré ball «satisfies|does not satisfy» "
        f"tanh²(√c d(x, y)/2) = {formula([s['expression']], 4)} at every c > 0 and in every dimension, wherever that "
        "is defined, with (x1, x2, x3, x4) = (c, x·x, x·y, y·y)."
    )


@words(TANGENT_FORM)
def tangent_form(s: Statement) -> str:
    return (
        f"A network of {counted(len(s['layers']), 'Möbius layer')} at c = {short(s['c'])} equals Exp₀ ∘ f ∘ Log₀ on "
        f"the whole ball for «some|no» feed-forward network f with the activation {s['activation']}."
    )
