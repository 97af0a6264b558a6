"""Claims about the error of a network, and about floors under it."""

from collections.abc import Mapping
from typing import Any

from verify.kernel.core import Statement
from verify.kernel.rules.approximation import bounds, classifiers, floors, steps
from verify.names import counted
from verify.statements.maps import refuted_error, stated_bound
from verify.statements.phrases import box, euclidean, formula, function, point, shape, short, the_map
from verify.statements.table import Certificate, words


def network(data: Mapping[str, Any]) -> str:
    """What follows "a", such as "network with one hidden layer of 7 tanh units"."""
    family = data["family"]
    if family == "shallow":
        units = counted(shape(data["layers"][0]["weight"])[0], f"{function(data['activation'])} unit")
        return f"network with one hidden layer of {units}"
    if family == "narrow":
        return f"ReLU network of width {data['width']} with {counted(len(data['layers']) - 1, 'hidden layer')}"
    if family == "cnn":
        layers, taps = shape(data["filters"])
        return f"ReLU CNN with {counted(layers, 'layer')} of one {taps}-tap filter"
    blocks, state = shape(data["u"])
    return f"ResNet of {counted(blocks, 'one-neuron block')} in {euclidean(state)}"


def _model(s: Statement) -> str:
    if s["readout"] == "x1":
        return f"A {network(s['network'])}"
    readout = "logistic function" if list(s["readout"]) == ["sigmoid", "x1"] else f"function {function(s['readout'])}"
    return f"The {readout} of a {network(s['network'])}"


def _target(s: Statement) -> str:
    return formula([s["target"]], len(s["domain"]) if "map" not in s else s["map"]["inputs"])


def _near(s: Statement) -> str:
    """A search that found no floor states no error."""
    return "comes as near as one likes to" if s["error"] is None else f"is nearer than {short(s['error'])} to"


def _bound_in(norm: str | None, field: str = "bound") -> Any:
    """The figures of a proved bound. A `norm` of None is the statement's own."""

    def figures(certificate: Certificate) -> dict[str, Any]:
        s = certificate["statement"]
        return {"bound": s[field], "norm": norm or s["norm"]} if certificate["verdict"] == "proved" else {}

    return figures


@words(bounds.APPROXIMATES, _bound_in(None))
def approximates(s: Statement) -> str:
    where = {"sup": "everywhere on", "l1": "in L¹ over"}[s["norm"]]
    target = formula(s["target"], len(s["domain"]))
    return f"{_model(s)} «is|is not» within {short(s['bound'])} of {target} {where} {box(s['domain'])}."


def _manifold(data: Mapping[str, Any]) -> str:
    if data["name"] == "poincare":
        return f"the Poincaré ball with c = {short(data['curvature'])}"
    return {"euclidean": "Euclidean space", "spd": "the SPD matrices", "circle": "the circle"}[data["name"]]


@words(bounds.APPROXIMATES_ON_MANIFOLD, _bound_in("sup"))
def approximates_on_manifold(s: Statement) -> str:
    """A search that only samples a Python function states no target."""
    source, image = s["source"]["name"], s["image"]["name"]
    after = {"euclidean": [], "circle": ["(cos, sin)"], "poincare": ["Exp"], "spd": ["Exp"]}[image]
    model = " ∘ ".join([*after, "f", *["Log"] * (source != "euclidean")])
    target = formula(s["target"], len(s["domain"])) if s["target"] else "the target"
    within = f" in {_manifold(s['source'])}" * (source != "euclidean")
    measure = f", by geodesic distance in {_manifold(s['image'])}" * (image != "euclidean")
    return (
        f"With {the_map(s['map'], 'the')} as f, {model} «is|is not» within {short(s['bound'])} of "
        f"{'the direction of ' * (image == 'circle')}{target} everywhere on {box(s['domain'])}{within}{measure}."
    )


@words(bounds.CLOSE_ON_COMPACTS, stated_bound)
def close_on_compacts(s: Statement) -> str:
    return (
        f"A {network(s['network'])} «is|is not» within {short(s['bound'])} of {formula(s['target'], s['inputs'])} in "
        "the metric D of uniform convergence on compact sets."
    )


@words(steps.STEP_ERROR, _bound_in("l1", "error"))
def step_error(s: Statement) -> str:
    return (
        f"A {network(s['network'])} «is|is not» at L¹ distance exactly {short(s['error'])} from a step function of "
        f"{counted(len(s['steps']), 'step')}, over {box(s['domain'])}."
    )


@words(classifiers.CLASSIFIES, _bound_in("sup"))
def classifies(s: Statement) -> str:
    margin = short(s["margin"])
    return (
        f"{_model(s)} is within {short(s['bound'])} on {box(s['domain'])} of a soft classifier of g > 0, for "
        f"g = {formula(s['classes'], len(s['domain']))}. It is above {short(s['threshold'])} wherever g ≥ {margin}, "
        f"and below it wherever g ≤ -{margin}."
    )


@words(classifiers.THRESHOLDS)
def thresholds(s: Statement) -> str:
    return (
        f"s(t) = {formula([s['profile']], 1, 't')} «is|is not» a soft classifier of t > 0: continuous, with values in "
        f"[0, 1], and above {short(s['threshold'])} exactly where t > 0."
    )


@words(classifiers.INDICATOR_FLOOR, lambda certificate: {"floor": "1/2"})
def indicator_floor(s: Statement) -> str:
    return (
        f"On {box(s['domain'])}, «every|not every» continuous function is somewhere at least 1/2 from the indicator of "
        f"{formula([s['class']], len(s['domain']))} > 0."
    )


def _feature_floor(certificate: Certificate) -> dict[str, object]:
    """A witness is the pair at which the target differs, and not just any collision of the features."""
    evidence, has_pair = certificate["evidence"], certificate["rule"] == "merged-inputs"
    return refuted_error(certificate) | {"witness": {name: evidence[name] for name in "xy"} if has_pair else None}


@words(floors.ATTAINABLE_FROM_FEATURES, _feature_floor)
def attainable_from_features(s: Statement) -> str:
    return (
        f"«Some|No» model that sees only {the_map(s['map'], 'the')} {_near(s)} "
        f"{_target(s)} everywhere on {box(s['domain'], s['map']['inputs'])}."
    )


@words(floors.ATTAINABLE, refuted_error)
def attainable(s: Statement) -> str:
    depth = "any depth" if s["depth"] is None else f"at most {counted(s['depth'], 'hidden layer')}"
    width = "any width" if s["width"] is None else f"width at most {s['width']}"
    readout = f" followed by {formula([s['readout']], 1)}," * (s["readout"] != "x1")
    return (
        f"«Some|No» network with the activation {formula([s['activation']], 1)}, {depth} and {width},{readout} "
        f"{_near(s)} {_target(s)} everywhere on {box(s['domain'])}."
    )


@words(floors.CONSTANT_PATH, lambda certificate: {"floor": certificate["statement"]["floor"]})
def constant_path(s: Statement) -> str:
    return (
        f"{the_map(s['map'])} is constant on a path of {counted(len(s['vertices']) - 1, 'segment')} from "
        f"{point(s['vertices'][0])} and on a ray from its end. Somewhere on {box(s['domain'], s['map']['inputs'])} it "
        f"is at least {short(s['floor'])} from {_target(s)}."
    )
