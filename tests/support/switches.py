"""Small graphs with switches, and certificates about them: true ones, and forgeries of false statements."""

import re
from dataclasses import replace
from fractions import Fraction

import numpy as np
from support.space_certificates import at, space

from verify.certificates import certificate, proof
from verify.checks.spaces.proposals import SEARCHES, Question
from verify.checks.switches.proposals import answers
from verify.maps.formula import read_formula
from verify.maps.graph import Graph, ModelLayer

ULP = "1/4503599627370496"


def program(inputs, *lines):
    """A graph from lines `name = formula`, or `name = op(names)` for step, floor, choose, guard, softmax and concat.

    The inputs are x1, x2, ...; a softmax also defines name1, name2, ...; the last line is the output.
    """
    layers, values = [], {}

    def add(op, sources, **fields):
        layers.append(ModelLayer(op, fields, tuple(sources)))
        return len(layers)

    def value(text):
        if text in values:
            return values[text]
        names = list(dict.fromkeys(name for name in re.findall(r"[a-z]\w*", text) if name in values)) or ["x1"]
        renamed = re.sub(r"[a-z]\w*", lambda m: f"x{names.index(m[0]) + 1}" if m[0] in names else m[0], text)
        (expression,) = read_formula(f"{renamed}").outputs if re.search(r"x\d", renamed) else [None]
        if expression is None:
            return add("constant", [], bias=np.array([Fraction(text)], object))
        if len(names) == 1:
            return add("activation", [values[names[0]]], expression=expression)
        return add("formula", [add("concat", [values[name] for name in names])], expressions=(expression,))

    values |= {f"x{k + 1}": add("select", [0], indices=np.array([k])) for k in range(inputs)}
    for line in lines:
        name, text = line.split(" = ")
        op, _, rest = text.partition("(")
        if op not in ("step", "floor", "choose", "guard", "softmax", "concat"):
            values[name] = value(text)
            continue
        given = [value(item) for item in rest[:-1].split(", ")]
        if op in ("choose", "guard"):
            values[name] = add(op, [given[0], add("concat", given[1:])])
        elif op == "softmax":
            whole = add(op, [add("concat", given)], width=len(given))
            values |= {f"{name}{k + 1}": add("select", [whole], indices=np.array([k])) for k in range(len(given))}
        else:
            values[name] = add(op, given)
    return Graph(inputs, tuple(layers)).part()


def piecewise(*parts):
    """Formulas in x1, with the knots between them. A knot belongs to the piece on its left."""
    knots = [f"s{k} = step(x1 - ({knot}))" for k, knot in enumerate(parts[1::2])]
    index = " + ".join(f"s{k}" for k in range(len(knots)))
    return program(1, *knots, f"y = choose({index}, {', '.join(parts[::2])})")


def conditional(slope="exp(x1)", last="1", piece=None):
    """(x1, a rational-quadratic spline in x2 on [0,1]), with two bins whose sizes and slope depend on x1."""
    return program(
        2,
        "w = softmax(x1, 0)",
        "h = softmax(0, sin(x1))",
        f"d = {slope}",
        "k = step(x2 - w1)",
        "left = choose(k, 0, w1)",
        "bottom = choose(k, 0, h1)",
        "width = choose(k, w1, w2)",
        f"height = choose(k, h1, {last}*h2)",
        "a = choose(k, 1, d)",
        "b = choose(k, d, 1)",
        "s = height/width",
        *(piece or FORWARD),
        "out = concat(x1, y)",
    )


FORWARD = ("t = (x2 - left)/width", "y = bottom + height*(s*t^2 + a*t*(1 - t))/(s + (a + b - 2*s)*t*(1 - t))")
BACKWARD = (
    "t = (x2 - left)/width",
    "q = a - t*(a + b - 2/s)",
    "y = bottom + height*2*(t/s)/(q + sqrt(q^2 + 4*(1/s - q)*t/s))",
)


def ask(graph, domain, property="injective", onto=None):
    return answers(Question(property, graph, space(domain), space(onto)), 0)[0]


def found(graph, domain, property="injective", onto=None):
    """The certificate that the search finds."""
    answer = ask(graph, domain, property, onto)
    assert answer.certificate is not None, (property, answer.reason)
    return answer.certificate


def stated(verdict, graph, domain, rule, property="injective", onto=None, **evidence):
    claim = SEARCHES[property][0]
    statement = claim(*[graph.statement(), at(domain), at(onto)][: len(claim.fields)])
    return certificate(statement, verdict, proof(rule, **evidence))


def undoing(graph, inverse, domain="R"):
    return answers(Question("inverse", graph, space(domain), None, inverse), 0)[0]


def swapped(true, graph=None, domain=None, onto=None):
    """The same evidence for another statement."""
    changes = {"map": graph and graph.statement(), "domain": at(domain), "space": at(onto)}
    return {**true, "statement": {**true["statement"], **{key: item for key, item in changes.items() if item}}}


def with_layer(graph, op, nth=0, **changes):
    places = [k for k, layer in enumerate(graph.layers) if layer.op == op]
    layers = list(graph.layers)
    layers[places[nth]] = replace(layers[places[nth]], cache={}, **changes)
    return Graph(graph.inputs, tuple(layers))


def pinned():
    """For each rule, a true certificate and the same evidence for a false statement."""
    bent, up, down = (piecewise("x1", "1", right) for right in ("2*x1 - 1", f"x1 + {ULP}", f"x1 - {ULP}"))
    straight = piecewise("x1", "1", "x1 + 0")
    cubic, line = (program(1, f"k = step({sign}exp(x1))", "y = choose(k, x1, x1^3 - 3*x1)") for sign in ("", "-"))
    pairs = {}
    for name in ("injective", "section", "covering", "homeomorphism"):
        onto = "(-1,1)" if name == "homeomorphism" else None
        pairs[f"settled {name}"] = (
            (true := found(down, "(-1,1)", name, onto)),
            swapped(true, piecewise("x1", "0", "x1 - 1/2")),
        )
        true = found(cubic, "R", name, onto and "R")
        pairs[f"unsettled {name}"] = true, swapped(true, line)
        pairs[f"glued {name}"] = (true := found(bent, "R", name, onto and "R")), swapped(true, down)
        pairs[f"jump {name}"] = (true := found(up, "R", name, onto and "R")), swapped(true, straight)
    pairs["overlap"] = (true := found(down, "R")), swapped(true, straight)
    true = found(piecewise("x1", "5", "0*x1 + 5"), "(9/2,8)")
    pairs["piece"] = true, swapped(true, piecewise("x1", "5", "1*x1 + 0"))
    back, wrong = (piecewise("x1", "1", right) for right in ("(x1 + 1)/2", "(x1 + 2)/3"))
    for given, other in ((back, wrong), (wrong, back)):
        true = undoing(bent, given).certificate
        pairs[true["rule"]] = true, {**true, "statement": {**true["statement"], "inverse": other.statement()}}
    return {true["rule"]: (true, forged) for true, forged in pairs.values()}
