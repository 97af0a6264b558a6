"""Questions about maps on spaces, each with its true answer."""

from functools import cache

import numpy as np

import verify
from verify import reference

NORM = "sqrt(x1^2 + x2^2)"
KLEIN = "(2*x1/(1 + x1^2 + x2^2), 2*x2/(1 + x1^2 + x2^2))"
SQUARE = "(x1^2 - x2^2, 2*x1*x2)"
LIFT = "((1 + x1^2 + x2^2)/(1 - x1^2 - x2^2), 2*x1/(1 - x1^2 - x2^2), 2*x2/(1 - x1^2 - x2^2))"
SOFTMAX = "(" + ", ".join(f"exp(x{k})/(exp(x1) + exp(x2) + exp(x3))" for k in (1, 2, 3)) + ")"
ROTATION = [
    "x1^2 + x2^2 - x3^2 - x4^2",
    "2*(x2*x3 - x1*x4)",
    "2*(x2*x4 + x1*x3)",
    "2*(x2*x3 + x1*x4)",
    "x1^2 - x2^2 + x3^2 - x4^2",
    "2*(x3*x4 - x1*x2)",
    "2*(x2*x4 - x1*x3)",
    "2*(x3*x4 + x1*x2)",
    "x1^2 - x2^2 - x3^2 + x4^2",
]
QUATERNION = f"({', '.join(ROTATION)})"
QUATERNION_HEAD = "(" + ", ".join(f"({entry})/(x1^2 + x2^2 + x3^2 + x4^2)" for entry in ROTATION) + ")"


def dense(*widths):
    return reference.FeedForward.draw(widths, reference.Activation("relu"))


def affine(*rows, bias=None):
    return reference.Affine(np.array(rows, float), np.zeros(len(rows)) if bias is None else np.array(bias))


BASE = np.array([[2.0, 0.5], [0.5, 1.0]])
NETWORKS = {
    "hyperbolic": lambda: reference.HyperbolicNetwork(dense(2, 5, 2)),
    "hyperbolic c=2": lambda: reference.HyperbolicNetwork(dense(3, 6, 2), 2.0),
    "hyperbolic narrow": lambda: reference.HyperbolicNetwork(dense(2, 1, 2)),
    "hyperbolic linear": lambda: reference.HyperbolicNetwork(affine([2, 1], [1, 1]), 0.5),
    "hyperbolic singular": lambda: reference.HyperbolicNetwork(affine([1, 1], [2, 2])),
    "mobius": lambda: reference.MobiusNetwork((affine([2, 1], [1, 1], bias=[0.25, 0]),), reference.Activation("tanh")),
    "spd": lambda: reference.SPDNetwork(dense(3, 7, 3), BASE, np.eye(2)),
    "spd linear": lambda: reference.SPDNetwork(affine([2, 1, 0], [1, 1, 0], [0, 0, 1]), BASE, np.eye(2)),
    "spdnet": lambda: reference.BiMapNetwork((np.array([[1.0, 2], [0, 1]]),)),
    "spdnet reducing": lambda: reference.BiMapNetwork((np.array([[1.0, 2, 0], [0, 1, 1]]),)),
}

# The subject, the property, the domain, the space and the truth.
QUESTIONS = [
    # Injective on the space, though not on the box around it.
    (KLEIN, "injective", "ball(2)", None, "proved"),
    (KLEIN, "injective", "ball(2, 2)", None, "refuted"),
    ("(x1, x2)", "injective", "simplex(3)", None, "proved"),
    ("(x2, x3)", "injective", "hyperboloid(3)", None, "proved"),
    ("(x1, x2, x4)", "injective", "spd(2)", None, "proved"),
    ("(x1, x2, x3, x4, x5, x6)", "injective", "so(3)", None, "proved"),
    ("(x1 - x1^3/4 - x1*x2^2/8, x2 - x2^3/4)", "injective", "ball(2)", None, "proved"),
    ("(x1 + x2, x1 - x2, x3^3)", "injective", "sphere(3)", None, "proved"),
    # Injective on each chart, though not on the whole.
    (SQUARE, "injective", "sphere(2)", None, "refuted"),
    (SQUARE, "injective", "nonzero(2)", None, "refuted"),
    (QUATERNION, "injective", "sphere(4)", None, "refuted"),
    ("(x1, x2)", "injective", "sphere(3)", None, "refuted"),
    ("(x1, x2, x4, x5)", "injective", "so(3)", None, "refuted"),
    ("(x1 + x4, x1*x4 - x2*x3)", "injective", "spd(2)", None, "refuted"),
    ("(sin(7*x1 + 1), x2)", "injective", "ball(2)", None, "refuted"),
    (f"(x1/{NORM}, x2/{NORM})", "injective", "ball(2)", None, "refuted"),
    ("(log(x1), log(x2), log(x3))", "injective", "simplex(3)", None, "proved"),
    (KLEIN, "homeomorphism", "ball(2)", "ball(2)", "proved"),
    ("(x1/sqrt(1 - x1^2 - x2^2), x2/sqrt(1 - x1^2 - x2^2))", "homeomorphism", "ball(2)", None, "proved"),
    (LIFT, "homeomorphism", "ball(2)", "hyperboloid(3)", "proved"),
    ("(x2/(1 + x1), x3/(1 + x1))", "homeomorphism", "hyperboloid(3)", "ball(2)", "proved"),
    ("(log(x1/x3), log(x2/x3))", "homeomorphism", "simplex(3)", "R^2", "proved"),
    ("(x1^2, x1*x2, x1*x2, x2^2 + x3^2)", "homeomorphism", "(0,inf)x(-inf,inf)x(0,inf)", "spd(2)", "proved"),
    ("(x1/2, x2/2)", "homeomorphism", "ball(2)", "ball(2)", "refuted"),
    ("(2*x1, 2*x2)", "homeomorphism", "ball(2)", "ball(2)", "refuted"),
    (SQUARE, "homeomorphism", "sphere(2)", "sphere(2)", "refuted"),
    ("(cos(x), sin(x))", "homeomorphism", "R", "sphere(2)", "refuted"),
    ("(x2, -x1, x3)", "homeomorphism", "sphere(3)", "sphere(3)", "proved"),
    ("(x1^3, x2^3)", "homeomorphism", "R^2", "ball(2)", "refuted"),
    (SQUARE, "covering", "sphere(2)", None, "proved"),
    (SQUARE, "covering", "nonzero(2)", None, "proved"),
    (SQUARE, "covering", "ball(2)", None, "refuted"),
    (QUATERNION, "covering", "sphere(4)", "so(3)", "proved"),
    (QUATERNION_HEAD, "covering", "nonzero(4)", "so(3)", "refuted"),
    ("(sin(x), cos(x))", "covering", "R", "sphere(2)", "proved"),
    ("(cos(exp(x)), sin(exp(x)))", "covering", "R", "sphere(2)", "refuted"),
    (KLEIN, "covering", "ball(2)", None, "proved"),
    ("(x1^2, x2)", "covering", "ball(2)", None, "refuted"),
    (SQUARE, "section", "sphere(2)", None, "refuted"),
    (QUATERNION, "section", "sphere(4)", None, "refuted"),
    (QUATERNION_HEAD, "section", "nonzero(4)", None, "refuted"),
    (f"(x1/{NORM}, x2/{NORM})", "section", "nonzero(2)", None, "proved"),
    (f"(x1/{NORM}, x2/{NORM})", "section", "nonzero(2)", "sphere(2)", "proved"),
    (SOFTMAX, "section", "R^3", "simplex(3)", "proved"),
    ("(sin(x^3), cos(x^3))", "covering", "R", "sphere(2)", "proved"),
    ("(x1, x2)", "section", "sphere(3)", None, "proved"),
    ("(tanh(x1), tanh(x2))", "section", "R^2", "ball(2, 2)", "refuted"),
    ("hyperbolic", "universal", None, None, "proved"),
    ("hyperbolic c=2", "universal", None, None, "proved"),
    ("hyperbolic narrow", "universal", None, None, "refuted"),
    ("hyperbolic", "universal", None, "ball(2, 2)", "refuted"),
    ("hyperbolic linear", "injective", None, None, "proved"),
    ("hyperbolic linear", "homeomorphism", None, None, "proved"),
    ("hyperbolic singular", "injective", None, None, "refuted"),
    ("hyperbolic singular", "section", None, None, "proved"),
    ("hyperbolic singular", "covering", None, None, "refuted"),
    ("mobius", "injective", None, None, "proved"),
    ("mobius", "homeomorphism", None, None, "proved"),
    ("spd", "universal", None, None, "proved"),
    ("spd linear", "injective", None, None, "proved"),
    ("spd linear", "homeomorphism", None, None, "proved"),
    ("spdnet", "injective", None, None, "refuted"),
    ("spdnet reducing", "injective", None, None, "refuted"),
    (QUATERNION_HEAD, "readout", "R^2", "so(3)", "proved"),
    (QUATERNION_HEAD, "readout", "so(3)", "so(3)", "refuted"),
    ("(sin(x), cos(x))", "readout", "ball(2)", "sphere(2)", "proved"),
    ("(sin(x), cos(x))", "readout", "sphere(2)", "sphere(2)", "refuted"),
    (SOFTMAX, "readout", "sphere(3)", "simplex", "proved"),
    ("sigmoid(x)", "readout", "ball(2)", "[0,1]", "proved"),
    ("(x1, x2)", "features", "simplex(3)", None, "proved"),
    (QUATERNION, "features", "sphere(4)", None, "refuted"),
]


def subject_of(name):
    return NETWORKS[name]() if name in NETWORKS else name


@cache
def asked(name, question, domain, space, **options):
    """The run for a question. "features" and "readout" ask for universality in that role."""
    if question in ("features", "readout"):
        question, options = "universal", {"role": question, **options}
    return verify.check(subject_of(name), question, domain, space=space, **options)
