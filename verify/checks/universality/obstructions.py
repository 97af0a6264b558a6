"""Why an architecture is not universal: the layer at fault, a target out of reach, its error floor, and a repair."""

from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from flint import fmpq

from verify.certificates import Proof, proof
from verify.checks.formula.continuity import find_singularity
from verify.checks.formula.structure import subject_of
from verify.checks.injectivity.boxes import read_sides
from verify.checks.readouts import images
from verify.checks.scalar import points
from verify.checks.scalar.budget import NotFound
from verify.checks.scalar.goals import Goal
from verify.checks.scalar.monotone import monotonicity
from verify.checks.scalar.runs import monotone_runs
from verify.checks.scalar.signs import Signs
from verify.checks.universality.architecture import Architecture
from verify.checks.universality.density import enough_width
from verify.kernel.bounds import at
from verify.kernel.core import Context
from verify.kernel.enclosure import enclose
from verify.kernel.expressions import read_expression, subtract
from verify.kernel.intervals import INFINITY, LINE, ONE
from verify.kernel.rules.readouts.universality import read_core
from verify.maps.numeric import to_float
from verify.printing import show


class Obstruction(NamedTuple):
    proof: Proof
    cause: str
    target: str
    repair: str
    floor: fmpq | None = None


def _short(gap: fmpq) -> fmpq:
    """The number itself if it is short, and otherwise three digits from just below it."""
    if gap <= 0:
        raise NotFound
    if gap.height_bits() <= 16:
        return gap
    scale = fmpq(10) ** (2 - int(np.floor(np.log10(to_float(gap)))))
    return (gap * scale * (1 - fmpq(1, 2**30))).floor() / scale


def two_values(model: Architecture) -> tuple[dict[str, Any], str, str]:
    """Two inputs of the readout at which its first varying output differs, and those two targets in words."""
    size = model.core.outputs
    if model.readout is None:
        evidence = {"output": 0, "low": ["0"] * size, "high": ["1"] + ["0"] * (size - 1), "floor": fmpq(1, 2)}
        return evidence, "0", "1"
    rows = np.zeros((9, size))
    rows[:, 0] = [0, 1, -1, 2, -2, 4, -4, 0.5, -0.5]
    rows = np.vstack([rows, np.random.default_rng(0).integers(-4, 5, (8, size))])
    values = np.nan_to_num(model.readout.evaluate(rows))
    output = int(np.argmax(np.ptp(values, axis=0) > 0))
    low, high = ([str(points.rational_of(x)) for x in rows[pick(values[:, output])]] for pick in (np.argmin, np.argmax))
    floor = _short(points.rational_of(np.ptp(values[:, output]) / 2 * (1 - 1e-9)))
    words = [f"{pick(values[:, output]):.4g}" for pick in (np.min, np.max)]
    return {"output": output, "low": low, "high": high, "floor": floor}, words[0], words[1]


def merging_features(model: Architecture, lemma: Proof, culprit: str) -> Obstruction:
    evidence, low, high = two_values(model)
    return Obstruction(
        proof("merging-features", proof=lemma, **evidence),
        f"{culprit} gives two inputs the same features, so every model gives them the same output.",
        f"any function whose output {evidence['output'] + 1} is about {low} at one of them and {high} at the other",
        "Add a skip connection, (x, φ(x)), which is injective whatever φ is; or use square layers exp(A) with a "
        "strictly increasing activation such as PReLU, and no layer narrower than the input.",
        evidence["floor"],
    )


def singular_features(model: Architecture) -> Obstruction:
    found = model.features and find_singularity(subject_of(model.features, read_sides(model.domain)))
    if not found:
        raise NotFound
    cause = f"The feature map {found.describe()}, so no model is defined on the whole domain."
    return Obstruction(proof("singular-features", proof=found.proof), cause, "", "Give a domain without such points.")


def unreachable_targets(model: Architecture) -> Obstruction:
    if not (model.readout and model.space):
        raise NotFound
    found = images.missed_region(model.readout, model.space) or images.in_a_hyperplane(model.readout, model.space)
    if not found:
        raise NotFound
    repair = "Use a readout that is onto, such as PReLU in place of ReLU, or none."
    cause = f"The readout's image is not dense. {found.reason}"
    return Obstruction(proof("unreachable-targets", proof=found.proof), cause, "a constant away from the image", repair)


def _bowl(model: Architecture, features: Proof | None) -> tuple[dict[str, Any], str]:
    evidence, low, high = two_values(model)
    where = f"about {low} at the centre of a box in the domain, and {high} on its boundary"
    target = f"any function whose output {evidence['output'] + 1} is {where}"
    return evidence | {"features": features}, target


def widen(model: Architecture) -> str:
    core = model.core
    width = min(enough_width(core, layer.activation) for layer in core.hidden)
    return (
        f"Make one hidden layer at least {width} wide, those before it at least {core.inputs} "
        f"and those after it at least {core.outputs}; or add a skip connection."
    )


def flat_direction(model: Architecture, features: Proof | None) -> Obstruction:
    narrow = next((layer for layer in model.core.hidden if layer.width < model.core.inputs), None)
    if narrow is None:
        raise NotFound
    evidence, target = _bowl(model, features)
    cause = (
        f"The layer {narrow.name} has {narrow.width} units for {model.core.inputs} inputs, "
        "so every model is constant along some line."
    )
    return Obstruction(proof("flat-direction", **evidence), cause, target, widen(model), evidence["floor"])


def no_interior_minimum(model: Architecture, features: Proof | None) -> Obstruction:
    core = read_core(model.core.statement(), Context())
    if any(core.widths[k] > core.inputs or core.grow != "depth" for k in core.bends):
        raise NotFound
    functions = [core.activations[k] for k in core.bends]
    functions += [
        read_expression(layer["expression"], 1)
        for layer in (model.readout.layers if model.readout else ())
        if layer.op == "activation"
    ]
    monotone = [monotonicity(Signs(), function, LINE, strict=False) for function in dict.fromkeys(functions)]
    evidence, target = _bowl(model, features)
    if core.bends:
        widest = max((model.core.hidden[k] for k in core.bends), key=lambda layer: layer.width)
        cause = (
            f"No hidden layer is wider than the {core.inputs} inputs: the widest is {widest.name}, "
            f"with {widest.width} units. With monotone activations, no output can then dip inside a box."
        )
        repair = widen(model)
    else:
        cause, repair = (
            "The core has no activation that bends, so it is affine.",
            "Add a hidden layer with an activation that is not affine.",
        )
    return Obstruction(
        proof("no-interior-minimum", monotone=monotone, **evidence), cause, target, repair, evidence["floor"]
    )


def antipodes(model: Architecture) -> Obstruction:
    narrow = min(model.core.hidden, key=lambda layer: layer.width, default=None)
    if narrow is None:
        raise NotFound
    sides = read_sides(model.domain)[: narrow.width + 1]
    floor = min([ONE, *((side.high - side.low) / (2 if side.is_compact else 4) for side in sides if side.is_bounded)])
    cause = f"Everything passes through {narrow.name}, whose {narrow.width} units are fewer than at either end."
    target = f"the first {narrow.width + 1} coordinates of the input, on a cube of side {2 * floor}"
    return Obstruction(proof("antipodes", floor=floor), cause, target, widen(model), floor)


def bounded_degree(model: Architecture) -> Obstruction:
    names = ", ".join(dict.fromkeys(show(layer.activation, "x") for layer in model.core.hidden))
    cause = f"With the polynomial {names} and a fixed depth, every network is a polynomial of bounded degree."
    return Obstruction(
        proof("bounded-degree"),
        cause,
        "any function that is no such polynomial",
        "Let the depth grow, or use an activation that is not a polynomial.",
    )


def folded_readout(model: Architecture) -> Obstruction:
    """A readout that goes from one infinity to the other, and turns back on the way."""
    if model.readout is None or (model.readout.inputs, model.readout.outputs) != (1, 1):
        raise NotFound
    (function,), signs = subject_of(model.readout, [LINE]).outputs, Signs()
    for rising, falling in pairwise(monotone_runs(function, LINE) or ()):
        if rising.sign * falling.sign >= 0 or not falling.interval.is_bounded:
            continue
        rho, (p, q, _, _) = ("*", str(rising.sign), function), falling.interval
        fall = _short(enclose(subtract(at(rho, [str(p)]), at(rho, [str(q)]))).low / 2)
        for floor, reach in ((floor, 4**k) for floor in (fall, fall / 16) for k in range(1, 5)):
            a, b = min(p, 0 * p).floor() - reach * ONE, max(q, 0 * q).ceil() + reach * ONE
            with signs.trying(1 / 8):
                right = signs.shifted(subtract(rho, at(rho, [str(a)])), [points.tail(p, INFINITY)], floor, Goal(1)).hint
                left = signs.shifted(subtract(at(rho, [str(b)]), rho), [points.tail(q, -INFINITY)], floor, Goal(1)).hint
                by = proof(
                    "folded-readout", direction=rising.sign, points=(a, p, q, b), floor=floor, right=right, left=left
                )
                cause = f"The readout turns back between {to_float(p):.6g} and {to_float(q):.6g}, and so must a model."
                target = f"any function that moves steadily from the readout's value at {a} to that at {b}"
                return Obstruction(by, cause, target, "Use a monotone readout, or one that has a section.", floor)
    raise NotFound


ADD_BIASES = "Give the dense layers biases that can be trained."


def pinned_origin(model: Architecture) -> Obstruction:
    evidence, low, high = two_values(model)
    target = f"a constant whose output {evidence['output'] + 1} is about {low} or {high}, whichever is further off"
    cause = "No bias moves the origin: the core takes 0 to 0, whatever its weights."
    target = target if model.readout else "the constant 1"
    return Obstruction(proof("pinned-origin", **evidence), cause, target, ADD_BIASES, evidence["floor"])


def homogeneous_core(model: Architecture) -> Obstruction:
    evidence, _, _ = two_values(model)
    cause = "Without biases, and with activations like ReLU, every model has f(tx) = t f(x) for t > 0."
    target = "any function that is 1 at a point, and 0 further out on the ray through it"
    return Obstruction(proof("homogeneous-core", **evidence), cause, target, ADD_BIASES, evidence["floor"])


def separate_places(model: Architecture) -> Obstruction:
    evidence, low, high = two_values(model)
    cause = "Every convolution is 1×1, so no output depends on the input at another place."
    target = f"any function whose output {evidence['output'] + 1} goes from {low} to {high} when another place changes"
    repair = "Add a dense layer on the flattened channels, or check one place alone with --input-shape."
    return Obstruction(proof("separate-places", **evidence), cause, target, repair, evidence["floor"])
