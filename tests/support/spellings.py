"""Sections and coverings of the image, for maps that differ only by a spelling, a chart or an isometry."""

# The maps of one class, then whether they have a section and whether they are coverings.
CLASSES = [
    (
        [
            "(cos(x), sin(x))",
            "(sin(x), cos(x))",
            "(cos(x), -sin(x))",
            "(2*cos(x) + 1, 3*sin(x))",
            "(cos(x) + sin(x), cos(x) - sin(x))",
            "(cos(x)^2 - sin(x)^2, 2*sin(x)*cos(x))",
            "(1 - 2*sin(x/2)^2, sin(x))",
            "(cos(x + 1), sin(x))",
            "(sin(x^3), cos(x^3))",
            "(sin(sinh(x)), cos(sinh(x)))",
            "(cos(x), sin(x), 0)",
            "(cos(x), sin(x), cos(x) + sin(x))",
            "(exp(cos(x)), sin(x))",
        ],
        "refuted",
        "proved",
    ),
    (
        [
            "(cos(x1), sin(x1), x2)",
            "(x2, sin(x1), cos(x1))",
            "(cos(x1 + x2), x1 - x2, sin(x1 + x2))",
            "(exp(x1)*cos(x2), exp(x1)*sin(x2))",
            "(sin(x1), sin(x2), cos(x1), cos(x2))",
        ],
        "refuted",
        "proved",
    ),
    (
        ["x^3 - 3*x", "x1^3 - 3*x1 + 0*x2", "x*(x^2 - 3)", "(x1 + x2)^3 - 3*x1 - 3*x2", "x1^3 - 3*x1 + x2 - x2"],
        "refuted",
        "refuted",
    ),
    (
        ["x^2", "x^2 + 2*x + 1", "x^2*(sin(x)^2 + cos(x)^2)", "(x^2, 2*x^2)", "x1^2 + 2*x1*x2 + x2^2"],
        "proved",
        "refuted",
    ),
    (
        ["(x1^2 - x2^2, 2*x1*x2)", "(2*x1*x2, (x1 - x2)*(x1 + x2))"],
        "refuted",
        "refuted",
    ),
    (["(sin(exp(x)), cos(exp(x)))", "(cos(exp(x)), 2*sin(exp(x)))"], "refuted", "refuted"),
    (
        [
            "(sigmoid(x1 - x2), sigmoid(x2 - x1))",
        ],
        "proved",
        "refuted",
    ),
]

# Readouts that fill a space, with their outputs in another order.
READOUTS = [
    ("(sin(x), cos(x))", "circle"),
    ("(sin(x1), cos(x1), sin(x2), cos(x2))", "torus"),
    ("(exp(x2)/(exp(x1) + exp(x2)), exp(x1)/(exp(x1) + exp(x2)))", "simplex"),
    ("(1/(1 + exp(x)), exp(x)/(1 + exp(x)))", "simplex"),
]
