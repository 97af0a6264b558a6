import random

import mpmath
import pytest
from flint import ctx, fmpq
from support.formulas import LINE, expression

from verify.certificates import encode
from verify.kernel import Rejected
from verify.kernel.bounds import bound, branches
from verify.kernel.core import PRECISION, Context
from verify.kernel.enclosure import apply, enclose
from verify.kernel.expressions import DERIVATIVES, bottom_up, derivative, read_expression, subexpressions
from verify.kernel.intervals import INFINITY, Infinity, Interval, read_box, read_interval
from verify.kernel.limits import limit

SIDES = ["[-1,1]", "(0,1)", "[0,3)", "(-5/2,-1/3]", "[1/7,40]", "(-inf,0)", "[2,inf)", LINE]
FUNCTIONS = {
    "+": lambda *terms: mpmath.fsum(terms),
    "*": lambda *factors: mpmath.fprod(factors),
    "/": lambda a, b: a / b,
    "^": lambda a, b: a**b,
    "abs": abs,
    "min": min,
    "max": max,
    "sigmoid": lambda x: 1 / (1 + mpmath.exp(-x)),
    "softplus": lambda x: mpmath.log1p(mpmath.exp(x)),
}


@pytest.fixture(autouse=True)
def _precision():
    with ctx.workprec(PRECISION), mpmath.workdps(80):
        yield


def real(number):
    return number.sign * mpmath.inf if isinstance(number, Infinity) else mpmath.mpf(int(number.p)) / int(number.q)


def true_value(tree, x):
    def node(part, values):
        if max(map(abs, values)) > 1e4:
            raise OverflowError
        return (FUNCTIONS.get(part[0]) or getattr(mpmath, part[0]))(*values)

    return bottom_up(tree, lambda leaf: x if leaf == "x1" else +mpmath.pi if leaf == "pi" else real(fmpq(leaf)), node)


def random_tree(generator, depth):
    if depth == 0:
        return generator.choice(["x1", "x1", "x1", "pi", "0", "1", "-2", "1/3"])
    name = generator.choice([*DERIVATIVES, "abs", "min", "max", "/", *"++**^^"])
    if name == "^":
        return name, random_tree(generator, depth - 1), generator.choice(["2", "3", "-1", "-2", "1/2", "3/2", "0"])
    return name, *(random_tree(generator, depth - 1) for _ in range(2 if name in ("+", "*", "/", "min", "max") else 1))


def random_hint(generator, tree, side, depth):
    part = side.intersection(read_interval("[-50,50]"))
    point = part.low + (part.high - part.low) * fmpq(generator.randrange(9), 8)
    move = generator.randrange(5) if depth else 0
    if move == 1 and point in side.interior():
        pieces = [random_hint(generator, tree, piece, depth - 1) for piece in side.split(point)]
        return {"by": "cuts", "axis": 0, "cuts": [point], "pieces": pieces}
    if move == 2:
        return {"by": "mean-value", "anchor": [point], "defined": None, "slopes": [None]}
    if move == 3 and not side.is_bounded:
        return {
            "by": "limit",
            "end": str(side.high if isinstance(side.high, Infinity) else side.low),
            "defined": None,
            "slope": None,
        }
    if move == 4 and not isinstance(tree, str):
        return {"by": "parts", "parts": [random_hint(generator, item, side, depth - 1) for item in tree[1:]]}
    return None


@pytest.mark.parametrize("seed", range(4))
def test_every_bound_holds_the_true_values(seed):
    generator, compared = random.Random(seed), 0
    for _ in range(150):
        tree, side = random_tree(generator, generator.randrange(1, 4)), read_interval(generator.choice(SIDES))
        try:
            values = bound(tree, [side], encode(random_hint(generator, tree, side, 2))[0], Context())
        except Rejected:
            continue
        for x in (fmpq(k, 6) for k in (-15, -6, -2, 0, 1, 3, 6, 12, 17, 60) if fmpq(k, 6) in side):
            try:
                y = true_value(tree, real(x))
            except OverflowError:
                continue
            slack = 1e-70 * (1 + abs(y))
            assert real(values.low) - slack <= y <= real(values.high) + slack, (tree, str(side), x)
            compared += 1
    assert compared > 300


@pytest.mark.parametrize("name", DERIVATIVES)
def test_each_derivative_agrees_with_mpmath(name):
    tree, x = (name, ("*", "x1", ("+", "x1", "1"))), mpmath.mpf("0.7")
    assert abs(true_value(derivative(tree), x) - mpmath.diff(lambda t: true_value(tree, t), x)) < 1e-40


@pytest.mark.parametrize(
    ("formula", "side", "values"),
    [
        ("1 + cos(x)", LINE, "[0,2]"),
        ("exp(x)", "(-inf,0]", "(0,1]"),
        ("x^2", "(-2,1)", "[0,4)"),
        ("x^3", "[-2,1)", "[-8,1)"),
        ("1/x", "(0,2]", "[1/2,inf)"),
        ("1/x", "(-inf,-1]", "[-1,0)"),
        ("sqrt(x)", "[1/9,4)", "[1/3,2)"),
        ("x*relu(x)", "(0,1]", "(0,1]"),
        ("0*x", LINE, "[0,0]"),
        ("relu(x)", "(-1,0)", "[0,0]"),
        ("abs(x)", "[-1,1)", "[0,1]"),
        ("min(x, 1)", "(0,1)", "(0,1)"),
        ("sigmoid(x)", LINE, "(0,1)"),
        ("sin(x)", "[1,5]", "[-1,1]"),
    ],
)
def test_ends_are_exact_and_know_whether_they_are_reached(formula, side, values):
    assert enclose(expression(formula), [read_interval(side)]) == read_interval(values)


@pytest.mark.parametrize(
    ("formula", "side"),
    [
        ("1/x", "[0,1]"),
        ("1/x", "(-1,1)"),
        ("log(x)", "[0,1]"),
        ("sqrt(x)", "[-1/1000,1]"),
        ("x^-2", "[0,1]"),
        ("0*log(x)", LINE),
        ("tan(x)", "[0,2]"),
    ],
)
def test_no_enclosure_where_a_formula_may_be_undefined(formula, side):
    with pytest.raises(Rejected):
        enclose(expression(formula), [read_interval(side)])


def test_values_beyond_reach_become_infinite_or_open_ends():
    assert enclose(expression("exp(exp(x))"), [read_interval("[50,60]")]).high == INFINITY
    assert enclose(expression("exp(-exp(x))"), [read_interval("[50,60]")]).is_positive


@pytest.mark.parametrize("text", ["[1,0]", "(0,0]", "[0,inf]", "[-inf,0]", "(inf,0)", "0,1", "[0,1,2]", "[0.5,1]", 3])
def test_bad_intervals_are_rejected(text):
    with pytest.raises((Rejected, ValueError)):
        read_interval(text)


def test_a_domain_has_no_side_that_is_a_point():
    with pytest.raises(Rejected, match="single point"):
        read_box(["[0,1]", "[2,2]"])


@pytest.mark.parametrize(
    "data",
    [
        "x2",
        "x0",
        "y",
        ["sin"],
        ["sin", "1", "1"],
        ["+"],
        ["^", "x1", "x1"],
        ["^", "x1", "5000"],
        ["^", "x1", "2", "2"],
        ["eval", "1"],
    ],
)
def test_bad_expressions_are_rejected(data):
    with pytest.raises(Rejected):
        read_expression(data, 1)


def test_definitions_cannot_multiply_an_expression_without_limit():
    tree = "x1"
    for _ in range(30):
        tree = "gelu", tree
    with pytest.raises(Rejected, match="too large"):
        read_expression(tree, 1)


@pytest.mark.parametrize(
    ("formula", "end", "expected"),
    [
        ("x + sin(x)", 1, INFINITY),
        ("x^3", -1, -INFINITY),
        ("x^2", -1, INFINITY),
        ("-2*asinh(x)", 1, -INFINITY),
        ("relu(x)", -1, "[0,0]"),
        ("1 + erf(x)", -1, "[0,0]"),
        ("1/x + tanh(x)", 1, "[1,1]"),
        ("x*exp(-x)", 1, "[0,inf)"),
        ("x*sin(x)", 1, LINE),
        ("x*(1 + sin(x))", 1, "[0,inf)"),
        ("x - 2*x", 1, LINE),
        ("x/(1 + x)", 1, "[0,inf)"),
        ("min(x, 3)", 1, "[3,3]"),
    ],
)
def test_limits_follow_the_laws_and_leave_indeterminate_forms_open(formula, end, expected):
    tail = read_interval("[1,inf)" if end > 0 else "(-inf,-1]")
    wanted = expected if isinstance(expected, Infinity) else read_interval(expected)
    assert limit(expression(formula), tail, Infinity(end)) == wanted


def test_a_hint_cannot_widen_an_exponent():
    power = "^", "x1", "1/1" + "0" * 20000
    hint = {"by": "parts", "parts": [None, {"by": "cuts", "axis": 0, "cuts": ["1/2"], "pieces": [None, None]}]}
    assert fmpq(0) in bound(power, [read_interval("[0,1]")], hint, Context())
    with pytest.raises(Rejected, match="one number"):
        apply("^", [read_interval("[0,1]")] * 2)


def test_a_hull_is_exact_however_long_its_ends():
    far = Interval.point(-(fmpq(2) ** 5000))
    assert far.hull(read_interval("(0,1)")) == Interval(far.low, fmpq(1), True, False)


def test_the_derivative_of_a_long_product_is_right_and_small():
    slope = derivative(("*", *["x1"] * 500))
    assert enclose(slope, [Interval.point(fmpq(2))]) == Interval.point(500 * fmpq(2) ** 499)
    assert sum(len(part) for part in subexpressions(slope)) < 20_000


def test_kinks_between_the_same_sides_switch_together():
    found = branches(expression("leaky_relu(x, 0.5)"), lambda gap: enclose(gap, [read_interval(LINE)]))
    slopes = {enclose(derivative(branch)) for branch in found}
    assert slopes == {Interval.point(fmpq(1)), Interval.point(fmpq(1, 2))}


@pytest.mark.parametrize(
    ("formula", "side", "hint"),
    [
        ("x^2", "[1,2]", {"by": "mean-value", "anchor": ["0"], "defined": None, "slopes": [None]}),
        ("abs(x)", "[-1,1]", {"by": "mean-value", "anchor": ["0"], "defined": None, "slopes": [None]}),
        ("x^2", "[0,1]", {"by": "identity", "expression": "x1", "defined": None, "bound": None}),
        ("x/x", "[0,1]", {"by": "identity", "expression": "1", "defined": None, "bound": None}),
        ("x", "[0,1]", {"by": "cuts", "axis": 0, "cuts": ["1/2"], "pieces": [None]}),
        ("x", "[0,1]", {"by": "cuts", "axis": 0, "cuts": ["2"], "pieces": [None, None]}),
        ("x", "[0,1]", {"by": "cuts", "axis": 0, "cuts": ["3/4", "1/4"], "pieces": [None] * 3}),
        ("abs(x)", "[-1,1]", {"by": "branches", "kinks": [], "branches": [None]}),
        ("exp(-x)", "[0,1]", {"by": "limit", "end": "inf", "defined": None, "slope": None}),
        ("sin(x)", LINE, {"by": "period", "period": "pi", "defined": None, "bound": None}),
        ("x", LINE, {"by": "period", "period": "0", "defined": None, "bound": None}),
    ],
)
def test_forged_hints_are_rejected(formula, side, hint):
    with pytest.raises((Rejected, ValueError)):
        bound(expression(formula), [read_interval(side)], hint, Context())
