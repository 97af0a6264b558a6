"""The rules about switches accept true statements, and reject the false ones that lie nearest to them."""

from fractions import Fraction

import numpy as np
import pytest
from support.space_certificates import at, space
from support.switches import BACKWARD, ULP, conditional, piecewise, program, stated

from verify import kernel
from verify.certificates import certificate, encode, proof
from verify.checks.spaces.images import undefined_at
from verify.checks.switches.settling import settle
from verify.kernel.core import Context
from verify.kernel.graph import SWITCHES, read_any_map, read_map, read_switched_map
from verify.kernel.spaces.claims import INVERSE_ON
from verify.kernel.switches import settling
from verify.maps.graph import Graph, ModelLayer

STRIP = "R x [0,1]"


def check(certificate):
    return kernel.check(encode(certificate)[0])


def stage(graph, **changes):
    inputs = list(range(graph.inputs))
    return {"stop": len(graph.layers), "order": inputs, "outputs": inputs, "glued": [], **changes}


def injection(graph, domain="R", **changes):
    whole = stated("proved", graph, domain, "glued-injection")
    return {**whole, "evidence": {"stages": [stage(graph, **{"domain": whole["statement"]["domain"], **changes})]}}


def onto(graph, domain="R", space="R"):
    return stated("proved", graph, domain, "glued-homeomorphism", "homeomorphism", space, stages=[stage(graph)])


def inverse_of(graph, domain, name, space=None):
    true = onto(graph, domain, space) if space else injection(graph, domain)
    return stated("proved", graph, domain, f"glued-{name}", name, space, proof=proof(true["rule"], **true["evidence"]))


def round_trip(graph, inverse, domain="R", middle="R", swapped=False, **changes):
    ways = {"there": stage(graph), "back": stage(inverse), "swapped": swapped, "recovered": []}
    step = {"stop": len(graph.layers), "start": 0, "domain": at(domain), "middle": at(middle), **ways, **changes}
    return certificate(
        INVERSE_ON(graph.statement(), at(domain), inverse.statement()), "proved", proof("glued-inverse", stages=[step])
    )


def no_round_trip(graph, inverse, point, domain="R"):
    statement = INVERSE_ON(graph.statement(), at(domain), inverse.statement())
    return certificate(statement, "refuted", proof("switched-no-inverse", point=[point]))


def shifted(sign, by="sin", first="x1"):
    """A coupling whose conditioner reads the first input before it is stretched, or after that is undone."""
    if sign == "+":
        return program(2, f"s = {by}(x1)", "b = x2 + s", f"y = concat({first}, b)")
    return program(2, f"a = {first}", f"s = {by}(a)", "b = x2 - s", "y = concat(a, b)")


def settled(graph, domain, by_algebra=()):
    """By a lemma that holds of any triangular map, so that only the settling is tried."""
    plain = settle(graph, space(domain))
    box = [str(side) for side in space(domain).enclosing_box()]
    lemma = proof("glued-injection", stages=[stage(plain.graph if plain else graph, domain=box)])
    return stated("proved", graph, domain, "settled-injection", by_algebra=list(by_algebra), proof=lemma)


def jump(graph, x="1", y="1025/1024", level="3/2", domain="R"):
    return stated("refuted", graph, domain, "jump-no-injection", x=[x], y=[y], output=0, level=level)


def overlap(graph, x, y, radius, domain="R"):
    return stated("refuted", graph, domain, "overlapping-pieces", layer=len(graph.layers), x=x, y=y, radius=radius)


def flat(graph, box, x, y, domain="R"):
    lemma = proof("collision", x=[x], y=[y], layer=1)
    return stated("refuted", graph, domain, "colliding-piece", layer=len(graph.layers), box=[box], proof=lemma)


def steps_in(graph):
    return [k for k, layer in enumerate(graph.layers, 1) if layer.op == "step"]


BENT, UP, DOWN = (piecewise("x1", "1", right) for right in ("2*x1 - 1", "x1 + 1", "x1 - 1"))
UNBENT, MISBENT = (piecewise("x1", "1", right) for right in ("(x1 + 1)/2", "(x1 + 2)/3"))
HINGE = piecewise("x1", "1", "0*x1 + 1")
STAIRS = program(1, "n = floor(x1)", "y = n + (x1 - n)^2")
LOOKED_UP = program(1, "n = floor(x1)", "y = choose(n, x1, 2*x1 - 1)")
GUARDED = program(1, "bad = step(x1 - 1)", "y = guard(x1, bad)")
SPARED = program(1, "a = step(x1)", "b = step(-x1)", "bad = a*b", "y = guard(x1, bad)")
ON_SPHERE = program(2, "k = step(x1^2 + x2^2 - 1/2)", "a = choose(k, 0, x1)", "y = concat(a, x2)")
OFF_SPHERE = program(2, "k = step(x1^2 + x2^2 - 1)", "a = choose(k, x1, 0)", "y = concat(a, x2)")
HALF_SPHERE = program(2, "k = step(x1^2)", "a = choose(k, 1, x1)", "y = concat(a, x2)")
NESTED = program(2, "j = step(x1)", "k = step(1/2 - j)", "a = choose(k, 0, x1)", "y = concat(a, x2)")
FED = program(2, "k = step(x1)", "a = choose(k, x1, 2*x1)", "b = x2 + a", "y = concat(x1, b)")
FED_A_JUMP = program(2, "k = step(x1)", "a = choose(k, x1, x1 + 1)", "b = x2 + a", "y = concat(x1, b)")
CHOICE = [k for k, layer in enumerate(FED.layers, 1) if layer.op == "choose"]


def moving(knot, slope="2"):
    return program(
        2, f"c = {knot}", f"d = {slope}", "k = step(x2 - c)", "b = choose(k, x2, c + d*(x2 - c))", "y = concat(x1, b)"
    )


def vector_choice():
    """Two coordinates in one layer, each with its own index: (x₁, 2x₂) for positive x₁ and negative x₂."""
    table = ModelLayer("affine", {"weight": np.array([[0.0, 0], [0, 2], [1, 0], [0, 0]]), "bias": np.zeros(4)}, (0,))
    return Graph(2, (ModelLayer("step"), table, ModelLayer("choose", {}, (1, 2))))


def blocks(matrix):
    """A matrix on each pair of inputs."""
    fields = {"weight": np.array(matrix, float), "bias": np.zeros(2)}
    return Graph(4, (ModelLayer("block_affine", fields),))


def after_a_lemma(stated_domain):
    """exp, which a lemma proves injective, and then a fold that only positive inputs avoid."""
    graph = program(1, "a = exp(x1)", "y = abs(a)")
    first = {
        "stop": 2,
        "domain": ["(-inf,inf)"],
        "proof": proof("glued-injection", stages=[stage(graph.part(0, 2), domain=["(-inf,inf)"])]),
    }
    return stated("proved", graph, "R", "glued-injection", stages=[first, stage(graph, domain=[stated_domain])])


def after_a_triangle(formula, stated_domain):
    graph = program(1, f"a = {formula}", "y = a + 1")
    stages = [stage(graph, stop=2, domain=["[0,1]"]), stage(graph, domain=[stated_domain])]
    return stated("proved", graph, "[0,1]", "glued-injection", stages=stages)


def rooted(formula, slope="1"):
    return program(2, f"d = {slope}", f"b = {formula}", "y = concat(x1, b)")


TRUE = {
    "two lines": onto(BENT),
    "falling": onto(piecewise("-x1", "1", "1 - 2*x1")),
    "onto an interval": onto(BENT, "[0,2)", "[0,3)"),
    "falling onto an interval": onto(piecewise("-x1", "1", "1 - 2*x1"), "(0,2]", "[-3,0)"),
    "a half-line": onto(BENT, "(-inf,2]", "(-inf,3]"),
    "slow tails": onto(piecewise("-log(1 - x1)", "0", "x1", "1", "1 + log(x1)")),
    "a bounded tail": injection(piecewise("exp(x1) - 1", "0", "x1")),
    "no value at an open end": injection(piecewise("log(x1)", "1", "x1 - 1"), "(0,inf)"),
    "a root": injection(piecewise("x1", "0", "x1^(1/3)")),
    "a power below zero": injection(piecewise("x1", "1", "2 - x1^(-2)")),
    "an irrational knot": injection(program(1, "k = step(x1 - pi)", "y = choose(k, x1, 2*x1 - pi)")),
    "kinks": onto(program(1, "y = 3*x1 + abs(x1) + min(x1, 1) + max(x1, 2)")),
    "a knot that is a factor": injection(program(1, "k = step(x1^2 - 1)", "y = choose(k, x1, x1^3)"), "(0,inf)"),
    "a slope that needs halving": injection(program(1, "y = x1^3 - x1^2 + x1"), "[-2,2]"),
    "floors": onto(STAIRS, "[-2,3]", "[-2,3]"),
    "a look-up": injection(LOOKED_UP, "[0,2)"),
    "a guard that holds": injection(GUARDED, "[0,1]"),
    "a guard that holds by pieces": onto(SPARED),
    "a moving knot": onto(moving("sin(x1)", "exp(x1)"), "R^2", "R^2"),
    "a conditional spline": onto(conditional(), STRIP, STRIP),
    "its inverse": onto(conditional(piece=BACKWARD), STRIP, STRIP),
    "a glued parameter": injection(FED, "R^2", glued=CHOICE),
    "a further output": injection(program(1, "k = step(x1)", "a = choose(k, -x1, x1)", "y = concat(x1, a)")),
    "a section of an open map": inverse_of(BENT, "R", "section"),
    "a covering from a compact set": inverse_of(BENT, "[0,2]", "covering"),
    "a covering of a space": inverse_of(BENT, "[0,2)", "covering", "[0,3)"),
    "the side of a kink": onto(program(1, "y = 3*x1 + min(x1, 1) + max(2*x1, 1) + abs(x1 - 1)"), "[0,2]", "[2,12]"),
    "a quotient": onto(program(1, "y = x1/(1 + x1)"), "[0,3]", "[0,3/4]"),
    "a slope that needs halving, on the left": injection(program(1, "y = x1^3 + x1^2 + x1"), "(-inf,0]"),
    "two indices in a layer": onto(vector_choice(), "(0,1] x [-1,0)", "(0,1] x [-2,0)"),
    "two settled indices": settled(vector_choice(), "(0,1] x [-1,0)"),
    "blocks": onto(blocks([[1, 0], [3, 2]]), "R^4", "R^4"),
    "a box from a lemma": after_a_lemma("(0,inf)"),
    "a box from the ends": after_a_triangle("exp(x1)", "[1,3]"),
    "a parameter that is written out": onto(
        program(2, "e = exp(x1)", "r = 1/e", "p = e*r", "b = p*x2", "y = concat(x1, b)"), STRIP, STRIP
    ),
    "an inverse": round_trip(BENT, UNBENT),
    "an inverse, swapped": round_trip(BENT, UNBENT, swapped=True),
    "an inverse on a part": round_trip(BENT, MISBENT, "[0,1]", "[0,1]"),
    "an inverse with a conditioner": round_trip(
        shifted("+", first="2*x1"), shifted("-", first="x1/2"), "R^2", "R^2", recovered=[[3, 0, 0]]
    ),
    "no inverse": no_round_trip(BENT, MISBENT, "2"),
    "settled below": settled(UP, "[0,1]"),
    "settled above": settled(UP, "(1,2]"),
    "a settled floor": settled(STAIRS, "[1,2)"),
    "a settled guard": settled(GUARDED, "[0,1]"),
    "settled by the sphere": settled(ON_SPHERE, "sphere(2)", steps_in(ON_SPHERE)),
    "settled off by the sphere": settled(OFF_SPHERE, "sphere(2)", steps_in(OFF_SPHERE)),
    "a jump": jump(UP),
    "a jump of a floor": jump(program(1, "n = floor(x1)", "y = n + x1"), "1023/1024", "1"),
    "an exact pair": overlap(DOWN, ["1/2"], ["3/2"], "0"),
    "an overlap": overlap(DOWN, ["1/2"], ["1537/1024"], "1/8"),
    "a flat piece": flat(HINGE, "[2,3]", "2", "3"),
}
FORGED = {
    "one ulp up": injection(piecewise("x1", "1", f"x1 + {ULP}")),
    "one ulp down": injection(piecewise("x1", "1", f"x1 - {ULP}")),
    "a jump on the left of a knot": injection(program(1, "k = step(1 - x1)", "y = choose(k, x1, x1 + 1)")),
    "a stray value at a knot": injection(program(1, "k = step(abs(x1))", "y = choose(k, 5, x1)")),
    "a stray value at the right end": injection(program(1, "k = step(1 - x1)", "y = choose(k, 0, x1)"), "[0,1]"),
    "a stray value at the left end": injection(program(1, "k = step(x1)", "y = choose(k, 1, x1)"), "[0,1]"),
    "the other side of a kink": onto(program(1, "y = 3*x1 + min(x1, 1)"), "[0,2]", "[1,8]"),
    "a quotient that turns": injection(program(1, "y = x1/(1 + x1^2)"), "(0,inf)"),
    "the other option": injection(vector_choice(), "(0,1] x (0,1]"),
    "singular blocks": injection(blocks([[1, 1], [1, 1]]), "R^4"),
    "a box too small for a lemma": after_a_lemma("(1,inf)"),
    "a box too small above": after_a_triangle("exp(x1)", "[1,5/2]"),
    "a box too small below": after_a_triangle("exp(-x1)", "[1/2,1]"),
    "a radial layer": injection(Graph(1, (ModelLayer("radial", {"expression": ("+", "x1", "1")}),)), "(0,1)"),
    "a knot outside the domain": injection(
        program(2, "k = step(x2 - 2*x1)", "b = choose(k, x2, x2)", "y = concat(x1, b)"), "(0,1)^2"
    ),
    "too many pieces": injection(STAIRS, "[0,1030]"),
    "too large a piece": injection(program(1, "y = x1^50"), "[1,2]"),
    "a collision of nothing": stated(
        "refuted",
        BENT,
        "R",
        "switched-no-homeomorphism",
        "homeomorphism",
        "R",
        proof=proof("jump-no-injection", **jump(BENT)["evidence"]),
    ),
    "an inverse into another piece": round_trip(
        program(1, "y = abs(x1)"), program(1, "y = -x1"), "(0,1)", "(0,1)", swapped=True
    ),
    "a wrong inverse, by a lemma": round_trip(
        BENT, MISBENT, proof=proof("glued-inverse", **round_trip(BENT, MISBENT)["evidence"])
    ),
    "a wrong inverse": round_trip(BENT, MISBENT),
    "a wrong inverse, swapped": round_trip(BENT, MISBENT, swapped=True),
    "an inverse on too small a box": round_trip(BENT, MISBENT, "[0,2]", "[0,1]", swapped=True),
    "an inverse that leaves the domain": round_trip(BENT, UNBENT, "[0,1]", "[0,3]", swapped=True),
    "an inverse on a narrower domain": round_trip(BENT, MISBENT)
    | {"evidence": round_trip(BENT, MISBENT, "[0,1]", "[0,1]")["evidence"]},
    "another conditioner": round_trip(shifted("+"), shifted("-", "cos"), "R^2", "R^2"),
    "a conditioner of another input": round_trip(
        shifted("+", first="2*x1"),
        program(2, "a = x1/2", "c = x1 + 0", "s = sin(c)", "b = x2 - s", "y = concat(a, b)"),
        "R^2",
        "R^2",
        recovered=[[4, 0, 0]],
    ),
    "a part of the inverse": round_trip(
        BENT, program(1, "a = 3*x1", "k = step(a - 1)", "y = choose(k, a, (a + 1)/2)"), start=2
    ),
    "a point that comes back": no_round_trip(BENT, UNBENT, "2"),
    "a point outside the ball": no_round_trip(BENT, MISBENT, "2", "ball(1)"),
    "a turn": injection(piecewise("x1", "1", "2 - x1")),
    "a turn inside a piece": injection(piecewise("x1", "0", "x1^2 - x1")),
    "a turn on the left": injection(piecewise("x1 + x1^2", "0", "x1")),
    "a narrow turn": injection(program(1, "y = (3*x1 - 1)^3 - x1/1000000"), "[0,1]"),
    "a turn of a sine": injection(program(1, "y = x1 + 2*sin(x1)")),
    "a turn of a root": injection(program(1, "y = sqrt(x1) - x1"), "(0,1)"),
    "a flat piece": injection(HINGE),
    "a flat clamp": injection(program(1, "y = min(x1, 1)")),
    "a fold": injection(program(1, "y = abs(x1)")),
    "a pole": injection(piecewise("x1", "0", "x1/(1 - x1)")),
    "a pole that cancels": injection(program(1, "y = x1*(3*x1 - 1)/(3*x1 - 1)"), "[0,1]"),
    "a logarithm of nothing": injection(piecewise("log(x1)", "1", "x1 - 1")),
    "no value at a closed end": injection(piecewise("log(x1)", "1", "x1 - 1"), "[0,2]"),
    "no value under a zero weight": injection(program(1, "a = log(x1)", "y = x1 + 0*a")),
    "a sawtooth": injection(program(1, "n = floor(x1)", "y = x1 - n"), "[0,2]"),
    "endless floors": injection(program(1, "n = floor(x1)", "y = x1 - n")),
    "an index too large": injection(LOOKED_UP, "[0,2]"),
    "an index below zero": injection(LOOKED_UP, "[-1,1]"),
    "an index that is no whole number": injection(program(1, "y = choose(1/2, x1, x1)")),
    "an index that moves": injection(program(1, "y = choose(x1, x1, x1)"), "[0,1]"),
    "a guard that fails": injection(GUARDED),
    "a guard that always fails": injection(GUARDED, "[2,3]"),
    "a slope that may be negative": injection(moving("sin(x1)", "cos(x1)"), "R^2"),
    "a slope that may be zero": injection(moving("sin(x1)", "max(x1, 0)"), "R^2"),
    "knots that change places": injection(
        program(2, "k = step(x2)", "j = step(x2 - x1)", "b = x2 + j*(1 - k)*5", "y = concat(x1, b)"), "R^2"
    ),
    "a derivative that may be negative": injection(conditional("sin(x1)"), STRIP),
    "the same, inverted": injection(conditional("sin(x1)", piece=BACKWARD), STRIP),
    "a spline that falls short": onto(conditional(last="1/2"), STRIP, STRIP),
    "a root that turns": injection(rooted("sqrt(4*x2^2 - 2*x2 + 1)"), STRIP),
    "a root that turns, with a line": injection(rooted("sqrt(9*x2^2 - 6*x2 + 1) + x2"), STRIP),
    "a root with a pole": injection(rooted("x2/(sqrt(4*x2^2 - x2 + 1) - 99/100)"), STRIP),
    "a parameter that jumps": injection(FED_A_JUMP, "R^2"),
    "a glued parameter that jumps": injection(FED_A_JUMP, "R^2", glued=CHOICE),
    "a further output that jumps": injection(program(1, "k = step(x1)", "y = concat(x1, k)")),
    "one output twice": injection(program(2, "a = x1 + x2", "y = concat(a, a)"), "R^2", outputs=[0, 0]),
    "outputs of both inputs": injection(program(2, "a = x1 + x2", "y = concat(a, a)"), "R^2"),
    "one input twice": injection(program(2, "y = concat(x1, x1)"), "R^2", order=[0, 0]),
    "a narrower domain": injection(DOWN) | {"evidence": injection(DOWN, "[0,1]")["evidence"]},
    "stopping early": injection(HINGE, stop=1),
    "stopping early, onto": stated(
        "proved", HINGE, "R", "glued-homeomorphism", "homeomorphism", "R", stages=[stage(HINGE, stop=1)]
    ),
    "a bounded tail is not onto": onto(piecewise("exp(x1) - 1", "0", "x1")),
    "nor is one on the right": onto(piecewise("x1", "0", "x1/(1 + x1)")),
    "nor one with a parameter": onto(rooted("tanh(x2) + d", "sin(x1)"), "R^2", "R^2"),
    "an end that moves": onto(rooted("x2*d", "sigmoid(x1)"), STRIP, "R x [0,1]"),
    "another interval": onto(BENT, "[0,2]", "[0,2]"),
    "an open end closed": onto(BENT, "[0,2)", "[0,3]"),
    "a ball for a box": onto(program(2, "y = concat(x1, x2)"), "ball(2)", "(-1,1)^2"),
    "a further output is not onto": onto(program(1, "y = concat(x1, x1)"), "R", "R^2"),
    "a section from a half-open interval": inverse_of(BENT, "[0,2)", "section"),
    "a section of a curve": inverse_of(program(1, "y = concat(x1, x1)"), "R", "section"),
    "a section of an overlap": inverse_of(DOWN, "R", "section"),
    "a covering of another space": inverse_of(BENT, "[0,2]", "covering", "[0,2]"),
    "unsettled at its end": settled(UP, "[1,2]"),
    "an unsettled floor": settled(STAIRS, "[1,2]"),
    "a floor without bounds": settled(STAIRS, "(1,inf)"),
    "an unsettled guard": settled(GUARDED, "[0,2]"),
    "a guard that is settled to fail": settled(GUARDED, "[2,3]"),
    "a settled index out of range": settled(LOOKED_UP, "(2,3)"),
    "a step of nothing": settled(program(1, "k = step(log(x1)^2 + 1)", "y = choose(k, 0, x1)"), "[-1,1]"),
    "unsettled on the sphere": settled(HALF_SPHERE, "sphere(2)", steps_in(HALF_SPHERE)),
    "no jump": jump(BENT, "0", "2"),
    "no jump near a knot": jump(BENT, level="2049/2048"),
    "a level below both": jump(BENT, level="0"),
    "a level above both": jump(BENT, level="5"),
    "a jump outside the domain": jump(UP, domain="[0,1]"),
    "a jump outside the ball": jump(UP, domain="ball(1)"),
    "a passage through the first case": jump(piecewise("x1", "1", "0*x1 + 1"), "0", "2", "1/2"),
    "a passage through the second case": jump(piecewise("0*x1", "0", "x1"), "-1", "2", "1/2"),
    "a passage between floors": jump(program(1, "n = floor(x1)", "y = choose(n, 0, x1 - 1, 1)"), "1/2", "5/2", "1/2"),
    "a passage after a floor": jump(program(1, "n = floor(x1)", "y = choose(n, 0, x1 - 1)"), "7/8", "3/2", "1/4"),
    "a passage before a floor": jump(program(1, "n = floor(x1)", "y = choose(n, x1, 1)"), "1/2", "9/8", "3/4"),
    "a passage that is not enclosed": jump(program(1, "y = x1/(x1^2 - x1 + 1)"), "-2", "1", "1/2"),
    "one point twice": overlap(BENT, ["1/2"], ["1/2"], "0"),
    "one point twice, by a negative radius": overlap(BENT, ["1/2"], ["1/2"], "-1/8"),
    "a point in its own cube": overlap(BENT, ["1/2"], ["9/16"], "1/8"),
    "unequal values": overlap(BENT, ["1/2"], ["3/2"], "0"),
    "no overlap": overlap(UP, ["1/2"], ["3/2"], "1/8"),
    "a cube across the knot": overlap(piecewise("x1", "1", "x1 + 0"), ["1"], ["3/2"], "1/4"),
    "a cube that leaves the domain": overlap(DOWN, ["1/2"], ["23/16"], "1/8", "[1/2,23/16]"),
    "a flat piece outside the domain": flat(HINGE, "[2,3]", "2", "3", "[0,1]"),
    "a piece that is not flat": flat(BENT, "[2,3]", "2", "3"),
    "a box across the knot": flat(piecewise("0*x1", "2", "x1"), "[2,3]", "2", "3", "[2,3]"),
}


@pytest.mark.parametrize("name", TRUE)
def test_a_true_certificate_is_accepted(name):
    assert check(TRUE[name]).verdict == TRUE[name]["verdict"]


@pytest.mark.parametrize("name", FORGED)
def test_a_forged_certificate_is_rejected(name):
    with pytest.raises(kernel.Rejected) as rejection:
        check(FORGED[name])
    assert not str(rejection.value).startswith("malformed")


@pytest.mark.parametrize("op", SWITCHES)
@pytest.mark.parametrize("read", [read_map, read_any_map])
def test_no_other_rule_can_read_a_switch(op, read):
    data = {"inputs": 1, "layers": [{"op": op, "from": [0, 0] if op in ("choose", "guard") else [0]}]}
    for graph in (data, read_switched_map(data, Context())):  # as a certificate holds it, and as a lemma gets it
        with pytest.raises(kernel.Rejected, match="only rules about switches"):
            read(graph, Context())


def test_algebra_settles_no_step_of_an_unsettled_step():
    with pytest.raises(kernel.Rejected, match="may not be constant"):
        settling.settled(NESTED.exact, space("sphere(2)"), steps_in(NESTED)[1:], Context())


def test_a_table_holds_whole_options():
    layers = [{"op": "select", "from": [0], "indices": [0, 1, 0]}, {"op": "choose", "from": [0, 1]}]
    with pytest.raises(kernel.Rejected, match="whole options"):
        read_switched_map({"inputs": 2, "layers": layers}, Context())


def test_a_refutation_of_the_settled_map_needs_it_defined():
    """The unchosen logarithm shares a layer with what is chosen, so the settled map has no value where this has one."""
    layers = [
        ModelLayer("formula", {"expressions": ("x1", ("log", "x1"))}),
        ModelLayer("constant", {"bias": np.array([Fraction(0)], object)}, ()),
        ModelLayer("choose", {}, (2, 1)),
    ]
    graph = Graph(1, tuple(layers))
    plain = settle(graph, space("[-2,-1]")).graph
    leaves = proof("leaves-the-space", point=["-1"], **undefined_at(plain, ("-1",)))
    hole = proof("faulty-injection", fault="undefined", proof=leaves)
    assert check(stated("refuted", plain, "[-2,-1]", hole["rule"], **hole["evidence"]))
    with pytest.raises(kernel.Rejected):
        check(
            stated(
                "refuted",
                graph,
                "[-2,-1]",
                "settled-no-injection",
                by_algebra=[],
                proof=hole,
                defined=proof("into-by-formula"),
            )
        )
