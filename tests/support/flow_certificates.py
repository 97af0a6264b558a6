"""Certificates about flows and about families with parameters: true ones, and forgeries of false statements."""

from functools import cache

import numpy as np
from support.formulas import expression
from support.space_certificates import Table, found, graph, space

from verify.certificates import proof
from verify.checks.injectivity import prove_homeomorphism
from verify.checks.parameters import Question, proofs
from verify.checks.scalar.budget import attempt
from verify.checks.scalar.monotone import divergence
from verify.checks.scalar.signs import Signs
from verify.checks.spaces import flows
from verify.kernel.intervals import INFINITY, read_interval
from verify.kernel.layers.claims import HOMEOMORPHISM
from verify.kernel.spaces.claims import HOMEOMORPHISM_ONTO, INJECTIVE_ON, INTO, INVERSE_ON
from verify.maps.formula import read_formula
from verify.maps.graph import Graph, ModelLayer, activation, affine


def chain(*layers, inputs=2):
    return Graph.chain(inputs, [activation(expression(item)) if isinstance(item, str) else item for item in layers])


def scale(weight, bias=0.0, **labels):
    weights = np.atleast_1d(np.array(weight, float))
    return ModelLayer("scale", {"weight": weights, "bias": bias + 0 * weights, "repeat": 1}, **labels)


def shear(sign, rows=((0.0, 0.0), (2.0, 0.0)), bias=(1.0, 1.0)):
    """x ± mask·tanh(Wx + b), where W and the mask let x1 move x2."""
    moved = [affine(np.array(rows), np.array(bias)), "tanh(x)", scale([0, sign])]
    return chain(*moved, ModelLayer("add", sources=(0, 3)))


def radial(factor):
    layers = ["x^2", affine(np.ones((1, 2))), factor, ModelLayer("select", {"indices": [0, 0]})]
    return chain(*layers, ModelLayer("multiply", sources=(4, 0)))


def _inverses(table):
    proved, refuted = table.about(INVERSE_ON, "proved"), table.about(INVERSE_ON, "refuted")

    def cancels(there, domain, back, *wrong, expanded=()):
        others = [item if isinstance(item, list) else (there, domain, item) for item in wrong]
        proved("cancelling-terms", back and (there, domain, back), *others, expanded=list(expanded))

    coupling = "(x1, x2*(sigmoid(x1) + 1/8) + sin(x1))"
    wrong = "(x1, (x2 - sin(x1))/sigmoid(x1))", "(x1, (x2 - cos(x1))/(sigmoid(x1) + 1/8))", "x1"
    cancels(coupling, "R^2", "(x1, (x2 - sin(x1))/(sigmoid(x1) + 1/8))", *wrong)
    cancels(
        "(x1, x2*exp(x1))", "R^2", "(x1, x2*exp(-x1))", "(x1, x2*exp(x1))", "(x1, x2*exp(-2*x1))", "(x2*exp(-x1), x1)"
    )
    cancels("(x1, x2/exp(x1))", "R^2", "(x1, x2/exp(-x1))", "(x1, x2*exp(-x1))")
    cancels("(x1, (2*x2 + 3)*exp(x1))", "R^2", "(x1, (x2*exp(-x1) - 3)/2)", "(x1, x2*exp(-x1) - 3/2)")
    divided = "(x1, x2*x1)", "(x1, x2/x1)"
    cancels(divided[0], "(0,inf)x(-1,1)", divided[1], [divided[0], "(-1,1)x(0,inf)", divided[1]])
    cancels(divided[0], "[1,2]^2", divided[1], [divided[0], "[0,2]^2", divided[1]], "(x1, x2/x1/x1)")
    for factor, domain in (("1 - x1", "[0,1)^2"), ("1/x1 - 1", "(0,1)^2"), ("4 - pi*x1", "[0,1]^2")):
        there, back = f"(x1, x2*({factor}))", f"(x1, x2/({factor}))"
        cancels(there, domain, back, [there, "[1/2,2]^2", back])
    for term in ("log(x1)", "sqrt(x1)"):
        there, back = f"(x1, x2 + {term})", f"(x1, x2 - {term})"
        cancels(there, "(0,1)^2", back, [there, "R^2", back])
    cancels("(x1, x2 + 0*x1)", "R^2", "(x1, x2)", "(x1, x2*0)", "(x1, 2*x2)", "(x1, x2 + pi)")
    cancels(("(x1, x1*x1, x2)", "(x1, x2*x3)"), "[1,2]^2", "(x1, x2/(x1*x1))", "(x1, x2/x1)")
    itself = ((0.0, 0.0), (2.0, 1.0))
    others = (
        shear(1),
        shear(-1, ((0.0, 0.0), (3.0, 0.0))),
        shear(-1, bias=(1.0, 2.0)),
        shear(-1, ((0.0, 0.0), (0.0, 2.0))),
    )
    cancels(shear(1), "R^2", shear(-1), *others, [shear(1, itself), "R^2", shear(-1, itself)])
    mixing, undoing = (chain(affine(np.array(rows))) for rows in ([[2.0, 1], [1, 1]], [[1.0, -1], [-1, 2]]))
    cancels(mixing, "R^2", undoing, mixing, chain(affine(np.array([[1.0, -1], [-1, 2]]), np.ones(2))), expanded=[1, 2])
    row, unit = affine(np.array([[1.0, 0]] * 2)), ModelLayer("add", sources=(0, 3))
    cancels(chain(row, "1/x", scale(0), unit), "R^2", None, chain("x"))
    cancels(chain("exp(x)", scale(2, 1)), "R^2", chain("log((x - 1)/2)"), chain("log((x + 1)/2)"), chain("log(x - 1)"))
    cancels(chain("tanh(x)"), "R^2", chain("log((1 + x)/(1 - x))", scale(0.5)), chain("log((1 + x)/(1 - x))"))
    leaky = chain("leaky_relu(x, 1/4)")
    cancels(leaky, "R^2", chain("leaky_relu(x, 4)"), chain("leaky_relu(x, 2)"), chain("4*x"), chain("x"))
    cancels(chain("x^2"), "[0,1]^2", chain("sqrt(x)"), [chain("x^2"), "R^2", chain("sqrt(x)")])
    cancels(chain("x^3"), "(0,1)^2", chain("x^(1/3)*x/x"), [chain("x^3"), "[0,1]^2", chain("x^(1/3)*x/x")])
    cancels(
        chain(ModelLayer("radial", {"expression": "x1"})),
        "[1,2]^2",
        None,
        [chain(ModelLayer("radial", {"expression": "1"})), "R^2", "(x1, x2)"],
    )
    kinked = "elu(x)", "R^1", "max(x, 0) + log(1 + min(x, 0))"
    equal = attempt(flows.by_cases)(graph("x^3"), space("R^1"), graph("cbrt(x)")).proof["evidence"]
    proved(
        "round-trip-identity", ("x^3", "R^1", "cbrt(x)"), ("x^3", "R^1", "abs(cbrt(x))"), (*kinked[:2], "x"), **equal
    )
    hole = found(INTO, ("x", "exp(log(x))"), "R^1", "R^1")
    partial = ("x", "R^1", "exp(log(x))"), ("x", "(0,1)^1", "exp(log(x))"), ("x", "R^1", "log(exp(x))")
    refuted("undefined-round-trip", *partial, proof=hole)
    lost = ("(x1^2, x2)", "R^2", "(sqrt(x1), x2)"), ("(x1^2, x2)", "(0,1)^2", "(sqrt(x1), x2)")
    refuted("lost-point", *lost, ("(exp(x1), x2)", "R^2", "(log(x1), x2)"), point=["-1/2", "1/2"])
    refuted("lost-point", None, ("(x1, x2)", "simplex(2)", "(x1, 1 - x1)"), point=["1/4", "1/4"])


def _homeomorphisms(table):
    proved, refuted = table.about(HOMEOMORPHISM_ONTO, "proved"), table.about(HOMEOMORPHISM_ONTO, "refuted")
    bounded, whole = found(HOMEOMORPHISM_ONTO, "tanh(x)", "R^1", "R^1"), ("R^1", "R^1")
    stage = {"start": 1, "stop": 2, "proof": bounded}
    refuted("faulty-stage", ((("x^3", "tanh(x)"), "x^3"), *whole), ((("x^3", "tanh(x)"), "atanh(x)"), *whole), **stage)
    refuted("faulty-stage", None, (("x^3", "tanh(x)"), "R^1", "(-1,1)^1"), ((("x^3", "x"), "x"), *whole), **stage)
    hole = found(HOMEOMORPHISM_ONTO, "log(x)", *whole)
    refuted("faulty-stage", None, (("exp(x)", "log(x)"), *whole), **stage | {"proof": hole})
    wide = {"start": 0, "stop": 1, "proof": proof("faulty-homeomorphism", fault="larger")}
    refuted("faulty-stage", None, (("(x, x)", "x1 + 0*x2"), *whole), **wide)
    first = {"start": 0, "stop": 1, "proof": found(HOMEOMORPHISM_ONTO, "x", "(0,1)^1", "R^1")}
    refuted(
        "faulty-stage",
        (("x", "x^3"), "(0,1)^1", "R^1"),
        (("x", "x^3"), *whole),
        (("x", "logit(x)"), "(0,1)^1", "R^1"),
        **first,
    )

    squashed, plane = "(x1, tanh(x2) + x1)", ("R^2", "R^2")
    others = "(x1, x2 + x1)", "(x1 - 9, tanh(x2) + x1)", "(x1, 3*tanh(x2) + x1)", "(x1*x2, tanh(x2) + x1)"
    false = *((item, *plane) for item in others), (squashed, "R^2", "(-1,1)^2"), (squashed, "R^2", "ball(2, 3)")
    refuted("unreached-point", (squashed, *plane), *false, point=["0", "2"])
    refuted("unreached-point", ("(x2, tanh(x1) + x2)", *plane), ("(x2, tanh(x2) + x1)", *plane), point=["0", "2"])

    refuted("unreached-point", (("(x1, x2)", squashed), *plane), ((squashed, "(x1, 9*x2)"), *plane), point=["0", "2"])
    refuted("faulty-stage", (("x^3", "tanh(x)"), *whole), **stage)

    def onto(given, domain, target, *false):
        evidence = attempt(flows.by_coordinates)(graph(given), space(domain), space(target)).proof["evidence"]
        proved("coordinates-onto", (given, domain, target), *false, **evidence)

    sigmoid, cubic = chain("sigmoid(x)"), "(x1^3 + x1, -x2)"
    targets = "(0,2)^2", "(-1,1)^2", "[0,1)^2", "(0,1)x(0,2)", "ball(2)"
    onto(sigmoid, "R^2", "(0,1)^2", *((sigmoid, "R^2", item) for item in targets), (sigmoid, "(0,inf)^2", "(0,1)^2"))
    targets = "[0,3]x(-1,0]", "[0,2]x[-1,0)", "[0,2]x[-1,0]", "[0,2]x(-inf,0]", "[0,1]x(-1,0]"
    others = "(x1^3 + x1*x2, -x2)", "(8*x1^3 - 6*x1, -x2)", "(x1^3 + x1, -x1 + 0*x2)"
    false = [
        *((cubic, "[0,1]x[0,1)", item) for item in targets),
        *((item, "[0,1]x[0,1)", "[0,2]x(-1,0]") for item in others),
    ]
    onto(cubic, "[0,1]x[0,1)", "[0,2]x(-1,0]", *false, (cubic, "[0,1]x[0,inf)", "[0,2]x(-1,0]"))
    onto("log(x)", "(0,inf)^1", "R^1", ("log(x)", "(1,inf)^1", "R^1"), ("log(x)", "(0,inf)^1", "(0,inf)^1"))
    onto("-exp(x)", "R^1", "(-inf,0)^1", ("exp(x)", "R^1", "(-inf,0)^1"))
    grows = radial("1 + 1/(1 + sqrt(x))")
    false = (
        HOMEOMORPHISM(radial(item).statement()) for item in ("1/(1 + sqrt(x))", "1 - 2/(1 + sqrt(x))", "1 + 1/sqrt(x)")
    )
    table.add(
        "proved", prove_homeomorphism(grows)["evidence"]["stages"][0]["proof"], HOMEOMORPHISM(grows.statement()), *false
    )


def question(text, *ranges, property="injective", domain="R^1", target=None, inverse=None):
    names = "ab"[: len(ranges)]
    size = space(domain).size
    given = Graph.of_formula(read_formula(text, names, size))
    back = inverse and Graph.of_formula(read_formula(inverse, names, given.outputs))
    target = target or (f"R^{size}" if property == "homeomorphism" else None)
    return Question(
        property, given, space(domain), space(target), back, dict(zip(names, map(read_interval, ranges), strict=True))
    )


def stated(asked):
    return asked.statement(list(asked.parameters.values()))


def family(asked):
    return asked.family(list(asked.parameters.values()))


def _families(table):
    def add(search, true, *false, **changes):
        by = attempt(search)(family(true))
        by = proof(by.proof["rule"], **by.proof["evidence"] | changes)
        table.add("proved", by, None if changes else stated(true), *map(stated, false))

    def onto(*given, **options):
        return question(*given, property="homeomorphism", **options)

    wave, leaky, corners = "x + a*sin(x)", "leaky_relu(x, a)", proofs._by_corners
    wider = (question(wave, side) for side in ("[-1,2]", "[-2,1]", "[-1,inf)"))
    add(corners, question(wave, "[-1,1]"), *wider, question("x + 9*(a^2 - 1)*sin(x)", "[-1,1]"))
    add(corners, question(leaky, "(0,1]"), question(leaky, "[0,1]"), question(leaky, "(-1,1]"))
    add(
        corners,
        question("x + a*tanh(x)", "[0,inf)"),
        question("x - a*tanh(x)", "[0,inf)"),
        question("x + a*tanh(x)", "(-inf,0]"),
    )
    add(corners, question("x - a*tanh(x)", "(-inf,0]"), question("x + a*tanh(x)", "(-inf,0]"))
    add(corners, question("a*x", "[-2,-1]"), question("a*x", "[-2,1]"))
    add(
        corners,
        question("a*x", "(0,2)"),
        question("a*x", "(-2,2)"),
        question("0*a*x", "(0,2)"),
        question("(a - 1)*x", "(0,2)"),
    )
    add(corners, question("a*x", "[1,2]"), question("a*x", "[1,2]", property="section", target="[0,1]^1"))
    add(corners, question("a*x", "[1,2]"), question("a*x", "[0,2]"), question("0*a*x", "[1,2]"), direction=0)
    add(
        corners,
        question("a*x", "[1,2]"),
        question("a*x1 + 0*x2", "[1,2]", domain="R^2"),
        question("a*x + 0*log(x)", "[1,2]"),
    )
    add(
        corners,
        question("a*b*x", "[1,2]", "(0,1]"),
        question("a*b*x", "[1,2]", "[0,1]"),
        question("a*b*x", "[1,2]", "(-1,1]"),
    )
    bounded = (
        onto("a*tanh(x)", "[1,2]"),
        onto("a*x", "[1,2]", domain="(0,inf)^1"),
        onto("a*x", "[1,2]", target="(0,1)^1"),
    )
    add(corners, onto("a*x", "[1,2]"), *bounded, onto("a*exp(x)", "[1,2]"))

    def seeded(search, *settings):
        return lambda given: search(given, *settings, 0)

    passed, scaled = seeded(proofs._passed_on), "(x1, a*x2 + sin(x1))"
    plane = {"domain": "R^2"}
    add(passed, question(scaled, "[1,2]", **plane), question(scaled, "[0,2]", **plane))
    add(
        passed, question(scaled, "[1,2]", **plane), question(scaled, "[1,2]", property="section", target="R^2", **plane)
    )
    for good, bad in (
        ("(0,1)", "[0,1)"),
        ("(0,1]", "[0,1]"),
        ("[-1,0)", "[-1,0]"),
        ("(0,inf)", "[0,inf)"),
        ("(-inf,0)", "(-inf,inf)"),
    ):
        there, back = {"property": "inverse", "inverse": "x/a"}, {"property": "inverse", "inverse": "x*a"}
        add(passed, question("a*x", good, **there), question("a*x", bad, **there), question("a*x", good, **back))
    moved = "(x1, x2 + a*sin(x1))"
    add(
        passed,
        onto(moved, "[-1,1]", **plane),
        onto(moved, "[-1,1]", domain="ball(2)", target="R^2"),
        onto(moved, "[-1,1]", target="(0,1)^2", **plane),
    )

    undone = {"property": "inverse", "inverse": "(x - b)/a"}
    add(passed, question("a*x + b", "[1,2]", "[1,2]", **undone), question("b*x + a", "[1,2]", "[1,2]", **undone))
    add(lambda given: proofs._in_pieces(given, 0, 0), question("a*x + b", "[1,2]", "[1,2]", **undone))
    rising = attempt(corners)(family(question("a*exp(x)", "[1,2]"))).proof["evidence"]["corners"]
    upwards = [attempt(divergence)(Signs(), expression(f"{a}*exp(x)"), INFINITY) for a in (1, 2)]
    one_way = [corner | {"ends": [end, end]} for corner, end in zip(rising, upwards, strict=True)]
    add(corners, onto("a*x", "[1,2]"), onto("a*exp(x)", "[1,2]"), corners=one_way)

    snake = "x + sin(a*x)^2/a"
    rescaled = seeded(proofs._rescaled, "x2", ("/", "1", "x2"))
    add(rescaled, question(snake, "[1,2]"), question(snake, "[-1,2]"), question("x + 2*sin(a*x)^2/a", "[1,2]"))
    plain = seeded(proofs._rescaled, "x2", "1")
    add(plain, question("tanh(a*x)", "[1,2]"), question("tanh(a*x)", "[0,2]"), onto("tanh(a*x)", "[1,2]"))
    add(
        plain,
        question("tanh(a*x)", "[1,2]"),
        question("tanh(a*x)*exp(-x)", "[1,2]"),
        factors=["x2", expression("exp(-x)")],
    )
    cube = attempt(corners)(family(question("x^2 + 0*a", "[1,2]", domain="[0,1]^1"))).proof
    flipped = {"factors": ["1", "1"], "simpler": [expression("x^2")], "equal": {"defined": [None], "cases": None}}
    table.add("proved", proof("rescaled-family", proof=cube, **flipped), None, stated(question("x^2 + 0*a", "[1,2]")))
    halves = lambda given: proofs._in_pieces(given, 0, 0)  # noqa: E731
    add(halves, question(wave, "[-1,1]"), question(wave, "[-1,2]"), question(wave, "[-2,1]"))
    embedded, section = seeded(proofs._embedded), {"property": "section"}
    add(
        embedded,
        question("a*x", "[1,2]", **section),
        question("a*x^2", "[1,2]", **section),
        question("a*x", "[1,2]", target="[0,1]^1", **section),
    )
    add(embedded, question("a*x", "[1,2]", **section), onto("a*x", "[1,2]", target="[0,1]^1"))
    add(
        embedded,
        question("a*x", "[1,2]", target="R^1", **section),
        question("a*tanh(x)", "[1,2]", target="R^1", **section),
    )
    loop = "(a*cos(pi*x), sin(pi*x))"
    curve = "(a*x, x^2)"
    add(
        embedded,
        question(curve, "[1,2]", domain="[0,1]^1", **section),
        question(loop, "[1,2]", domain="[0,2)^1", **section),
    )
    displaced, wobble = seeded(proofs._displaced), "x + sin(a*x)/2"
    add(displaced, onto(wobble, "[-1,1]"), onto(wobble, "[-1,3]"), onto(wobble, "[-1,1]", target="(0,1)^1"))
    add(displaced, onto(wobble, "[-1,1]"), onto("exp(x) + 0*a", "[-1,1]"), moves=[expression("exp(x) - x")])

    def fails(value, lemma, true, *false):
        table.add(
            "refuted", proof("failing-value", values=[value], proof=lemma), true and stated(true), *map(stated, false)
        )

    flat = found(INJECTIVE_ON, "0*x", "R^1")
    fails("0", flat, question("a*x", "[0,1]"), question("a*x", "(0,1]"), question("(a + 1)*x", "[0,1]"))
    lost, back = proof("lost-point", point=["1"]), {"property": "inverse"}
    fails("2", lost, question("a*x", "[1,2]", inverse="x", **back), question("a*x", "[1,2]", inverse="x/a", **back))


@cache
def certificates():
    table = Table()
    for fill in (_inverses, _homeomorphisms, _families):
        fill(table)
    return table
