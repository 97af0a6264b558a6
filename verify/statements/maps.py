"""Claims about one map or formula on a box."""

from verify.kernel import claims
from verify.kernel.core import Statement
from verify.kernel.layers import claims as layer_claims
from verify.kernel.rules.fitting import FITS, TOO_NARROW
from verify.kernel.rules.readouts.circles import LIFTS, WINDING
from verify.kernel.rules.readouts.reductions import RETRACTION
from verify.kernel.rules.readouts.sections import GIVEN_SECTION
from verify.statements.phrases import box, euclidean, formula, is_formula, shape, short, the_map
from verify.statements.table import Certificate, words


def _domain(s: Statement) -> str:
    return box(s["domain"], s["map"]["inputs"])


def _on_domain(s: Statement, predicate: str) -> str:
    return f"{the_map(s['map'])}, on {_domain(s)}, {predicate}."


def stated_bound(certificate: Certificate) -> dict[str, object]:
    return {"bound": certificate["statement"]["bound"]} if certificate["verdict"] == "proved" else {}


def refuted_error(certificate: Certificate) -> dict[str, object]:
    """Nothing comes nearer than the statement's `error`, so that is a floor."""
    return {"floor": certificate["statement"]["error"]} if certificate["verdict"] == "refuted" else {}


@words(claims.INJECTIVE)
def injective(s: Statement) -> str:
    holds = "is continuous and" if is_formula(s["map"]) else "is"
    return f"{the_map(s['map'])} «{holds}|is not» injective on {_domain(s)}."


@words(claims.CONTINUOUS)
def continuous(s: Statement) -> str:
    return f"{the_map(s['map'])} «is|is not» defined and continuous on all of {_domain(s)}."


@words(claims.EMBEDDING)
def embedding(s: Statement) -> str:
    return _on_domain(s, "«is|is not» an embedding: injective, with a continuous inverse")


@words(claims.LOCALLY_INJECTIVE)
def locally_injective(s: Statement) -> str:
    return _on_domain(s, "«is|is not» locally injective, as a local homeomorphism is")


@words(claims.SECTION)
def section(s: Statement) -> str:
    return _on_domain(s, "has «a|no» continuous right inverse on its image")


@words(GIVEN_SECTION)
def given_section(s: Statement) -> str:
    return _on_domain(s, f"«has|does not have» the section {formula(s['section'])}")


@words(claims.COVERING)
def covering(s: Statement) -> str:
    return _on_domain(s, "«is|is not» a covering of its image")


@words(RETRACTION)
def retraction(s: Statement) -> str:
    return f"{the_map(s['map'])} «is|is not» onto with a continuous section, on {euclidean(s['map']['inputs'])}."


@words(layer_claims.HOMEOMORPHISM)
def homeomorphism(s: Statement) -> str:
    return f"{the_map(s['map'])} «is|is not» a homeomorphism of {euclidean(s['map']['inputs'])} onto itself."


@words(layer_claims.STABLE, stated_bound)
def stable(s: Statement) -> str:
    inequality = f"|f(x) − f(y)| ≥ {short(s['bound'])} |x − y|"
    return f"{inequality} «holds|fails somewhere» on {_domain(s)}, where f is {the_map(s['map'], 'the')}."


@words(layer_claims.LIPSCHITZ, stated_bound)
def lipschitz(s: Statement) -> str:
    inequality = f"|f(x) − f(y)| ≤ {short(s['bound'])} |x − y|"
    return f"{inequality} «holds|fails somewhere» on {_domain(s)}, where f is {the_map(s['map'], 'the')}."


@words(layer_claims.ROUNDED_INJECTIVE)
def rounded_injective(s: Statement) -> str:
    dtype = s["dtype"]
    return (
        f"«Distinct|Two distinct» {dtype} inputs in {_domain(s)} have «distinct outputs|the same output» when each "
        f"layer of {the_map(s['map'], 'the')} rounds its output to {dtype}."
    )


@words(claims.MONOTONE)
def monotone(s: Statement) -> str:
    """On an interval, a continuous function is strictly monotone exactly when it is injective."""
    return f"{formula([s['expression']], 1)} «is|is not» injective on {box([s['interval']])}."


@words(claims.NONNEGATIVE)
def nonnegative(s: Statement) -> str:
    match s["expression"]:
        case ["+", larger, ["*", "-1", smaller]]:
            inequality = f"{formula([smaller], 1)} ≤ {formula([larger], 1)}"
        case expression:
            inequality = f"{formula([expression], 1)} ≥ 0"
    return f"{inequality} «on|fails somewhere on» {box([s['interval']])}."


@words(claims.ONTO_LINE)
def onto_line(s: Statement) -> str:
    return f"{formula([s['expression']], 1)} «is|is not» a homeomorphism of R onto itself."


@words(layer_claims.SLOPES)
def slopes(s: Statement) -> str:
    where = f"{formula([s['expression']], 1)} on {box([s['interval']])}"
    return f"«Every|Not every» difference quotient of {where} lies in {s['slopes']}."


@words(claims.IDENTITY)
def identity(s: Statement) -> str:
    left, right = (formula(s[side], len(s["domain"])) for side in ("left", "right"))
    return f"{left} = {right} «on|fails somewhere on» {box(s['domain'])}."


@words(WINDING, lambda certificate: {"metrics": {"winding_number": certificate["statement"]["turns"]}})
def winding(s: Statement) -> str:
    loop = formula(s["loop"], 1)
    return f"The loop {loop}, 0 ≤ x ≤ 1, «has|does not have» the winding number {s['turns']} around the origin."


@words(LIFTS, refuted_error)
def lifts(s: Statement) -> str:
    return (
        f"«Some|No» continuous f on the circle brings (cos f, sin f) nearer than {short(s['error'])} to "
        f"{formula(s['loop'], 1)}, where x = 0 is x = 1."
    )


@words(FITS)
def fits(s: Statement) -> str:
    return (
        f"A ReLU network of width {s['width']} and depth {len(s['map']['layers']) // 2} «takes|does not take» each of "
        f"{shape(s['points'])[0]} listed points to exactly its label."
    )


@words(TOO_NARROW)
def too_narrow(s: Statement) -> str:
    count = shape(s["points"])[0]
    return f"«No|Some» ReLU network of width {s['width']} takes each of {count} listed points to its label."
