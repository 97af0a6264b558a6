"""The derivation of universality: each hypothesis as a result of its own, and then the conclusion from them all."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

from verify.certificates import Proof, certificate, exact, proof
from verify.checks import injectivity, readouts
from verify.checks.findings import holds
from verify.checks.injectivity.boxes import read_sides
from verify.checks.injectivity.proposals import show_box
from verify.checks.readouts import images
from verify.checks.readouts import proposals as readout_proposals
from verify.checks.scalar.budget import NotFound, attempt
from verify.checks.scalar.monotone import monotonicity
from verify.checks.scalar.signs import Signs
from verify.checks.universality import narrow, obstructions
from verify.checks.universality.architecture import Architecture
from verify.checks.universality.core import enough_width, prove_dense
from verify.checks.universality.obstructions import Obstruction
from verify.kernel.intervals import LINE
from verify.kernel.rules.readouts.universality import DENSE_CORE, pointwise_function
from verify.maps.graph import Graph
from verify.maps.numeric import to_float
from verify.names import shortened
from verify.results import Proposal


def _lemma(proposal: Proposal | None, verdict: str = "proved") -> Proof | None:
    given = proposal and proposal.certificate
    return proof(given["rule"], **given["evidence"]) if given and given["verdict"] == verdict else None


@attempt
def _monotone(readout: Graph) -> dict[str, Any]:
    if len(readout.layers) > 1:
        raise NotFound
    return monotonicity(Signs(), pointwise_function(readout.exact), LINE, strict=False)


def _named(part: Graph) -> str:
    labels = dict.fromkeys(layer.label for layer in (part.exact.layers[0], part.exact.layers[-1]))
    return shortened(str(part.formula or " to ".join(labels)), 120)


def _in_chain(proposal: Proposal, name: str, role: str, size: int) -> Proposal:
    return replace(proposal, id=name, fields={**proposal.fields, "layer": {"name": name, "op": role, "size": size}})


def claim(model: Architecture) -> str:
    parts = [f"the feature map {_named(model.features)}"] if model.features else []
    parts += [f"a core of {model.core}" if model.core.hidden else f"{model.core} as the core"]
    parts += [f"the readout {_named(model.readout)}"] if model.readout else []
    if model.readout is None:
        space = "R" if model.core.outputs == 1 else f"R^{model.core.outputs}"
    else:
        space = images.show_space(model.space, model.readout.outputs) if model.space else "the readout's image"
    domain = show_box(read_sides(model.domain), model.inputs)
    notes = dict.fromkeys(note for part in (model.features, model.readout) if part for note in part.notes)
    return " ".join(
        [
            f"Models with {', and '.join(parts)} can approximate every continuous function from {domain} to {space}.",
            *notes,
        ]
    )


class Derivation:
    """The hypotheses about the two ends, which do not depend on how the core may grow."""

    def __init__(self, model: Architecture, seed: int) -> None:
        self.features: list[Proposal] = []
        self.lifting: Proposal | None = None
        self.filling: Proposal | None = None
        self.monotone: dict[str, Any] | None = None
        if model.features:
            self.features = injectivity.injectivity(model.features, model.domain, seed)
        if model.readout:
            self.lifting = readouts.section(model.readout, [str(LINE)], seed)
            if not _lemma(self.lifting) and _lemma(covering := readouts.covering(model.readout, [str(LINE)], seed)):
                self.lifting = covering
            self.monotone = None if _lemma(self.lifting) else _monotone(model.readout)
            filled = None if model.space or model.readout.unknown else images.closure_of_image(model.readout, seed)
            model = replace(model, space=filled.space) if filled and not filled.misses_a_point else model
        if model.readout and model.space and not model.readout.unknown:
            self.filling = readout_proposals.collared(model.readout, model.space, seed)
            if _lemma(self.filling, "refuted"):
                self.filling = readout_proposals.avoidable(model.readout, model.space, model.inputs, seed)
        self.model = model

    def hypotheses(self, core: Proposal | None) -> list[Proposal]:
        model, found = self.model, []
        if model.features:
            found.append(_in_chain(self.features[0], "features", "injective", model.features.outputs))
        if core:
            found.append(_in_chain(core, "core", "dense", model.core.outputs))
        if model.readout and self.lifting and not self.monotone:
            found.append(_in_chain(self.lifting, "readout", self.lifting.id, model.readout.outputs))
        return found + ([replace(self.filling, id="readout/image")] if self.filling else [])

    def conclude(self, model: Architecture, name: str) -> tuple[Proposal, Proposal | None]:
        """The verdict on the architecture, and that on its core."""
        core = _core(model) if model.core.grow != "any" else None
        hypotheses = self.hypotheses(core)
        steps = [f"{item.claim} {item.reason}" for item in hypotheses]
        if unknown := [op for part in (model.features, model.readout) if part for op in part.unknown]:
            return Proposal(
                name, claim(model), f"No rule knows {', '.join(unknown[:8])}. Leave it out with --from and --to."
            ), core
        if all(map(_lemma, hypotheses)):
            evidence: dict[str, Any] = {"core": _lemma(core), "features": _lemma(next(iter(self.features), None))}
            evidence |= {
                "readout": _lemma(self.lifting),
                "covering": bool(self.lifting and self.lifting.id == "covering"),
            }
            evidence |= {self.filling.id: _lemma(self.filling)} if self.filling else {}
            if self.monotone:
                evidence["monotone"] = self.monotone
                steps.append("The readout has no section, but it is monotone, so it has approximate ones.")
            by = certificate(model.statement(), "proved", proof("regular-ends", **evidence))
            reason = (
                "Every hypothesis of the repaired theorem holds. The core's weights are free, not the trained ones."
            )
            return Proposal(name, claim(model), reason, by, fields={"steps": steps}), core
        if found := self.obstruction(model):
            return self.refutation(model, name, found), core
        missing = next(item for item in hypotheses if not _lemma(item))
        reason = f"A sufficient condition on the {missing.id.split('/')[0]} was not shown. {missing.reason}"
        return Proposal(name, claim(model), reason, fields={"steps": steps}), core

    def obstruction(self, model: Architecture) -> Obstruction | None:
        whole = next(iter(self.features), None)
        guesses = list(_guesses(model, _lemma(whole)))
        if merging := _lemma(whole, "refuted"):
            layers = [
                item.fields["layer"] for item in self.features if "layer" in item.fields and _lemma(item, "refuted")
            ]
            culprit = (
                f"The feature map, first at {layers[0]['name']} ({layers[0]['op']})," if layers else "The feature map"
            )
            guesses.insert(0, lambda: obstructions.merging_features(model, merging, culprit))
        return _first_obstruction(model, guesses)

    def refutation(self, model: Architecture, name: str, found: Obstruction) -> Proposal:
        floor = "" if found.floor is None else f" Every model errs by at least {to_float(found.floor):.6g} on it."
        fields: dict[str, Any] = {"repair": found.repair}
        fields |= {} if found.floor is None else {"floor": exact(found.floor)}
        if found.proof["rule"] == "merging-features":
            shown = ("witness", "near_collision", "input_shape")
            fields |= {key: value for key, value in self.features[0].fields.items() if key in shown}
        reason = f"{found.cause} A target out of reach: {found.target}.{floor} Repair: {found.repair}"
        if found.proof["rule"] == "merging-features" and model.features and len(model.features.layers) > 1:
            reason += " The feature map keeps its present weights, so this says nothing of what training them could do."
        return Proposal(
            name, claim(model), reason, certificate(model.statement(), "refuted", found.proof), fields=fields
        )


def _guesses(model: Architecture, features: Proof | None) -> Iterator[Callable[[], Obstruction]]:
    """The kernel will accept those that apply. `features` proves the feature map injective."""
    yield partial(obstructions.unreachable_targets, model)
    if model.core.grow != "any":
        yield partial(obstructions.flat_direction, model, features)
        yield partial(obstructions.no_interior_minimum, model, features)
        yield partial(obstructions.antipodes, model)
        yield partial(narrow.narrow_waist, model)
        yield partial(narrow.flat_image, model)
        yield partial(narrow.stable_crossing, model, features)
        yield partial(obstructions.bounded_degree, model)
    yield partial(obstructions.folded_readout, model)


def _first_obstruction(model: Architecture, guesses: Iterable[Callable[[], Obstruction]]) -> Obstruction | None:
    # The kernel's own objects stand for the two ends, so that their weights are read once.
    ends = {name: part.exact for name, part in (("features", model.features), ("readout", model.readout)) if part}
    statement = model.statement() | ends
    candidates = (attempt(guess)() for guess in guesses)
    return next((found for found in candidates if found and holds(statement, "refuted", found.proof)), None)


def _core(model: Architecture) -> Proposal:
    core = model.core
    statement = f"A core of {core}, is dense."
    if found := prove_dense(core):
        return Proposal(
            "core", statement, found.reason, certificate(DENSE_CORE(core.statement()), "proved", found.proof)
        )
    bare = Architecture(None, [str(LINE)], core)
    if obstruction := _first_obstruction(bare, _guesses(bare, None)):
        return Proposal(
            "core", statement, obstruction.cause, certificate(bare.statement(), "refuted", obstruction.proof)
        )
    if core.grow == "blocks":
        reason = f"In the sup norm, the rule needs a state of {core.inputs + core.outputs} numbers and no polynomial."
        return Proposal("core", statement, reason)
    if core.grow == "width" or not core.hidden:
        return Proposal("core", statement, "No activation was shown to be continuous and other than a polynomial.")
    width = min(enough_width(core, layer.activation) for layer in core.hidden)
    reason = (
        f"Known theorems need an activation that is not affine in a layer of width {width}, and widths of at least "
        f"{core.inputs} before it and {core.outputs} after it."
    )
    return Proposal("core", statement, reason)


def conclusion(model: Architecture, seed: int) -> Proposal:
    derivation = Derivation(model, seed)
    return derivation.conclude(derivation.model, "universal")[0]


def universality(model: Architecture, seed: int) -> list[Proposal]:
    """The verdict, then each hypothesis, and for a core of fixed widths the verdict if its layers may be widened."""
    derivation = Derivation(model, seed)
    answer, core = derivation.conclude(derivation.model, "universal")
    found = [answer, *derivation.hypotheses(core)]
    if model.core.hidden and model.core.grow == "depth":
        found.append(derivation.conclude(derivation.model.growing("width"), "universal-if-widened")[0])
    return found
