"""Claims about universality, and about the images of readouts."""

from collections.abc import Iterable, Mapping
from typing import Any

from verify.kernel.core import Statement
from verify.kernel.rules.readouts.images import AVOIDABLE, COLLARED, DENSE_IMAGE
from verify.kernel.rules.readouts.universality import DENSE_CORE, UNIVERSAL
from verify.statements.phrases import box, euclidean, formula, is_formula, the_map, widths
from verify.statements.table import Certificate, words

# The refutations whose evidence has a `floor` that the kernel checks.
WITH_FLOOR = (
    "antipodes",
    "flat-direction",
    "flat-image",
    "folded-readout",
    "homogeneous-core",
    "merging-features",
    "narrow-waist",
    "no-interior-minimum",
    "pinned-origin",
    "separate-places",
    "stable-crossing",
)
MATRICES = {"dense": "dense layers", "conv": "convolutions"}
WIRING = {
    "add": "skips",
    "concat": "joined branches",
    "gain": "gains",
    "layer_norm": "layer norm",
    "multiply": "gates",
    "rms_norm": "RMS norm",
}


def _space(space: Any, readout: Mapping[str, Any]) -> str:
    """A graph's statement does not give its number of outputs, but a formula's does."""
    outputs = len(readout["layers"][0]["expressions"]) if is_formula(readout) else None
    if isinstance(space, str):
        is_circle = space != "simplex" and outputs == 2
        return "the circle" if is_circle else f"the {space}" + (f" in R^{outputs}" if outputs else "")
    return box(space, outputs) + " in every output" * (len(space) == 1 and not outputs)


def _activations(expressions: Iterable[Any]) -> list[str]:
    names = list(dict.fromkeys(formula([expression], 1) for expression in expressions))
    return names[:4] + ["…"] * (len(names) > 4)


def _wired_core(data: Mapping[str, Any]) -> str:
    layers = data["layers"]
    matrices = [layer for layer in layers if layer["op"] in ("dense", "conv")]
    sizes = widths([data["inputs"], *(layer.get("size") or f"{layer['filters']} filters" for layer in matrices)])
    kinds = " and ".join(dict.fromkeys(MATRICES[layer["op"]] for layer in matrices))
    parts = _activations(layer["expression"] for layer in layers if layer["op"] == "activation")
    parts += dict.fromkeys(WIRING[layer["op"]] for layer in layers if layer["op"] in WIRING)
    if without := sum(not layer["bias"] for layer in matrices):
        parts.append("no biases" if without == len(matrices) else f"no bias in {without} of them")
    growth = {"depth": "repeated", "width": "widened"}[data["grow"]]
    return f"{kinds} {sizes} with {', '.join(parts) or 'no activation'}, each hidden layer {growth} at will"


def core(data: Mapping[str, Any]) -> str:
    """The family of networks between the two fixed ends."""
    if data["grow"] == "any":
        return "any universal family of networks"
    if "layers" in data:
        return _wired_core(data)
    sizes = widths([data["inputs"], *(layer["width"] for layer in data["hidden"]), data["outputs"]])
    if not data["hidden"]:
        return f"an affine map {sizes}"
    activations = ", ".join(_activations(layer["activation"] for layer in data["hidden"]))
    return {
        "blocks": f"residual blocks {sizes} with {activations}, repeated at will",
        "depth": f"dense layers {sizes} with {activations}, each hidden layer repeated at will",
        "width": f"dense layers {sizes} with {activations}, each hidden layer widened at will",
    }[data["grow"]]


def _floor(certificate: Certificate) -> dict[str, object]:
    by = certificate["evidence"]["proof"] if certificate["rule"] == "with-all-biases" else certificate
    return {"floor": by["evidence"]["floor"]} if by["rule"] in WITH_FLOOR else {}


def _end(role: str, graph: Mapping[str, object]) -> str:
    return f"the {role} {the_map(graph, 'the').removeprefix('the map ')}"


def approximates(s: Statement, domain: str, space: str) -> str:
    """The wording of a claim of universality, given those of its domain and its space."""
    features, readout = s["features"], s["readout"]
    parts = [_end("feature map", features)] if features else []
    has_layers = s["core"].get("hidden") or s["core"].get("layers")
    parts += [f"a core of {core(s['core'])}" if has_layers else f"{core(s['core'])} as the core"]
    parts += [_end("readout", readout)] if readout else []
    return (
        f"Models with {', and '.join(parts)} «can|cannot» approximate every continuous function from {domain} to "
        f"{space}, uniformly on compact sets."
    )


@words(UNIVERSAL, _floor)
def universal(s: Statement) -> str:
    if s["readout"] is None:
        space = euclidean(s["core"]["outputs"])
    else:
        space = "the readout's image" if s["space"] is None else _space(s["space"], s["readout"])
    return approximates(s, box(s["domain"], (s["features"] or s["core"])["inputs"]), space)


@words(DENSE_CORE)
def dense_core(s: Statement) -> str:
    return f"A core of {core(s['core'])}, «is|is not» dense on compact sets."


@words(DENSE_IMAGE)
def dense_image(s: Statement) -> str:
    return f"{the_map(s['map'])} «has|does not have» a dense image in {_space(s['space'], s['map'])}."


@words(COLLARED)
def collared(s: Statement) -> str:
    space = _space(s["space"], s["map"])
    return f"{the_map(s['map'])} «has|does not have» a dense image with a collared boundary in {space}."


@words(AVOIDABLE)
def avoidable(s: Statement) -> str:
    return (
        f"What {the_map(s['map'], 'the')} misses of Y, {_space(s['space'], s['map'])}, «is|is not» a submanifold S "
        f"with {s['inputs']} + dim S < dim Y."
    )
