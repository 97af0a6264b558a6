"""The derivation of universality: each hypothesis as a result of its own, and then the conclusion from them all."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import pairwise

import numpy as np

from verify.certificates import Proof, certificate, exact, proof
from verify.checks import injectivity, readouts
from verify.checks.findings import holds
from verify.checks.injectivity import matrices
from verify.checks.readouts import images
from verify.checks.readouts import proposals as readout_proposals
from verify.checks.readouts.images import Space
from verify.checks.scalar.budget import NotFound, attempt
from verify.checks.scalar.monotone import monotonicity
from verify.checks.scalar.signs import Signs
from verify.checks.universality import narrow, obstructions
from verify.checks.universality.architecture import Architecture, listed, why_no_core
from verify.checks.universality.cores import Core
from verify.checks.universality.density import enough_width, prove_dense
from verify.checks.universality.obstructions import Obstruction
from verify.checks.universality.routes import prove_wired
from verify.kernel.expressions import read_expression
from verify.kernel.intervals import LINE
from verify.kernel.rules.approximation.floors import degree
from verify.kernel.rules.readouts.universality import DENSE_CORE, pointwise_function
from verify.maps.forward import floats
from verify.maps.graph import Graph
from verify.maps.numeric import to_float
from verify.results import Proposal
from verify.statements import sentence

Guess = Callable[[], Obstruction]

# The refutations whose arguments hold for any continuous feature map, for any core, and for any bending activations.
FOR_ANY_FEATURES: tuple[str, ...] = ("antipodes", "narrow-waist", "flat-image", "unreachable-targets", "folded-readout")
FOR_ANY_CORE = ("merging-features", "singular-features", "unreachable-targets", "folded-readout", "separate-places")
FOR_ANY_BENDS = ("flat-direction", "antipodes", "narrow-waist", "flat-image")


def _lemma(proposal: Proposal | None, verdict: str = "proved") -> Proof | None:
    given = proposal and proposal.certificate
    return proof(given["rule"], **given["evidence"]) if given and given["verdict"] == verdict else None


@attempt
def _monotone(readout: Graph) -> dict[str, object]:
    if len(readout.layers) > 1:
        raise NotFound
    return monotonicity(Signs(), pointwise_function(readout.exact), LINE, strict=False)


def _in_chain(proposal: Proposal, name: str, role: str, size: int) -> Proposal:
    return replace(proposal, id=name, fields={**proposal.fields, "layer": {"name": name, "op": role, "size": size}})


def claim(model: Architecture) -> str:
    return sentence(model.statement(), *model.notes)


def _default_space(model: Architecture, readout: Graph, seed: int) -> Space | None:
    """The space that the readout fills, or None for its image.

    A fixed matrix that loses directions, such as a mask, is no choice of a space. The targets are then what the
    layers after it could reach.
    """
    if filled := images.closure_of_image(readout, seed):
        return None if filled.misses_a_point else filled.space
    for start, stop in reversed(list(pairwise(readout.cuts()))) if model.is_a_model else ():
        stage, is_last = readout.part(start, stop), stop == len(readout.layers)
        matrix = attempt(matrices.expanded)(stage.exact) if matrices.is_linear(stage.exact) else None
        full_rank = stage.outputs if is_last else min(stage.inputs, stage.outputs)
        if matrix is not None and np.linalg.matrix_rank(floats(matrix)) < full_rank:
            filled = None if is_last else images.closure_of_image(readout.part(stop), seed)
            return filled.space if filled else [str(LINE)] if is_last else None
    return None


class Derivation:
    """The hypotheses about the two ends, which do not depend on how the core may grow."""

    def __init__(self, model: Architecture, seed: int) -> None:
        self.features: list[Proposal] = []
        self.lifting: Proposal | None = None
        self.filling: Proposal | None = None
        self.monotone: dict[str, object] | None = None
        if model.features:
            self.features = injectivity.injectivity(model.features, model.domain, seed)
        if model.readout:
            self.lifting = readouts.section(model.readout, [str(LINE)], seed)
            if not _lemma(self.lifting) and _lemma(covering := readouts.covering(model.readout, [str(LINE)], seed)):
                self.lifting = covering
            self.monotone = None if _lemma(self.lifting) else _monotone(model.readout)
            if not model.space and not model.readout.unknown:
                model = replace(model, space=_default_space(model, model.readout, seed))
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
        core = core_result(model) if model.core.grow != "any" else None
        hypotheses = self.hypotheses(core)
        steps = [f"{item.claim} {item.reason}" for item in hypotheses]
        if unknown := [op for part in (model.features, model.readout) if part for op in part.unknown]:
            return Proposal(
                name, claim(model), f"No rule knows {', '.join(unknown[:8])}. Leave it out with --from and --to."
            ), core
        if all(map(_lemma, hypotheses)):
            evidence: dict[str, object] = {"core": _lemma(core), "features": _lemma(next(iter(self.features), None))}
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
        found, conditional = _first_obstruction(model, self.guesses(model))
        if found:
            return self.refutation(model, name, found), core
        missing = next(item for item in hypotheses if not _lemma(item))
        reason = f"A sufficient condition on the {missing.id.split('/')[0]} was not shown. {missing.reason}"
        if conditional:
            names = listed([name for names in model.held.values() for name in names])
            reason = (
                f"While {names} keep their present weights, it is not universal. {conditional.cause} Training those "
                "may change that. To ask about the ends as they are, give --core or --as features."
            )
        return Proposal(name, claim(model), reason, fields={"steps": steps}), core

    def guesses(self, model: Architecture) -> Iterator[Guess]:
        whole = next(iter(self.features), None)
        merging = _lemma(whole, "refuted")
        if merging and _is_about_a_singularity(merging):
            # No two inputs are known to merge, and the other floors take the models to be continuous.
            yield partial(obstructions.singular_features, model)
            return
        if merging:
            layers = [
                item.fields["layer"] for item in self.features if "layer" in item.fields and _lemma(item, "refuted")
            ]
            culprit = (
                f"The feature map, first at {layers[0]['name']} ({layers[0]['op']})," if layers else "The feature map"
            )
            yield partial(obstructions.merging_features, model, merging, culprit)
        yield from _guesses(model, _lemma(whole))

    def refutation(self, model: Architecture, name: str, found: Obstruction) -> Proposal:
        floor = "" if found.floor is None else f" Every model errs by at least {to_float(found.floor):.6g} on it."
        fields: dict[str, object] = {"repair": found.repair}
        fields |= {} if found.floor is None else {"floor": exact(found.floor)}
        if _rule(found) == "merging-features":
            shown = ("witness", "near_collision", "input_shape")
            fields |= {key: value for key, value in self.features[0].fields.items() if key in shown}
        target = f" A target out of reach: {found.target}." if found.target else ""
        reason = f"{found.cause}{target}{floor} Repair: {found.repair}"
        if model.held:
            names = listed([name for names in model.held.values() for name in names])
            reason += f" The argument holds whatever the weights of {names} are."
        return Proposal(
            name, claim(model), reason, certificate(model.statement(), "refuted", found.proof), fields=fields
        )


def _is_about_a_singularity(lemma: Proof) -> bool:
    inner = lemma["evidence"].get("proof")
    return lemma["rule"] == "no-continuous-injection" or (inner is not None and _is_about_a_singularity(inner))


def _guesses(model: Architecture, features: Proof | None) -> Iterator[Guess]:
    """The kernel will accept those that apply. `features` proves the feature map injective."""
    yield partial(obstructions.unreachable_targets, model)
    if chain := model.core.with_all_biases():
        yield from (partial(_with_all_biases, guess) for guess in _guesses(replace(model, core=chain), features))
    if model.core.nodes:
        yield partial(obstructions.pinned_origin, model)
        yield partial(obstructions.homogeneous_core, model)
        yield partial(obstructions.separate_places, model)
    elif model.core.grow != "any":
        yield partial(obstructions.flat_direction, model, features)
        yield partial(obstructions.no_interior_minimum, model, features)
        yield partial(obstructions.antipodes, model)
        yield partial(narrow.narrow_waist, model)
        yield partial(narrow.flat_image, model)
        yield partial(narrow.stable_crossing, model, features)
        yield partial(obstructions.bounded_degree, model)
    yield partial(obstructions.folded_readout, model)


def _with_all_biases(guess: Guess) -> Obstruction:
    found = guess()
    return found._replace(proof=proof("with-all-biases", proof=found.proof))


def _rule(found: Obstruction) -> str:
    by = found.proof["evidence"]["proof"] if found.proof["rule"] == "with-all-biases" else found.proof
    return str(by["rule"])


def _survives_training(model: Architecture, rule: str) -> bool:
    """Whether the rule's argument makes no use of the trainable numbers that the statement holds fixed."""
    activations = [read_expression(item, 1) for item in model.core.activations]
    unused = {"features": FOR_ANY_FEATURES, "readout": ("merging-features", "singular-features")}
    unused["activations"] = FOR_ANY_CORE
    if all(degree(item) is None or item == "x1" for item in activations):
        unused["activations"] += FOR_ANY_BENDS
    if all(item == "x1" or item[:2] in (("relu", "x1"), ("prelu", "x1")) for item in model.core.activations):
        unused["activations"] += ("pinned-origin", "homogeneous-core")  # as they hold for every slope
    return all(rule in unused[role] for role in model.held)


def _first_obstruction(model: Architecture, guesses: Iterable[Guess]) -> tuple[Obstruction | None, Obstruction | None]:
    """The first that refutes the user's family, and the first that does so only while the held weights stay put."""
    # The kernel's own objects stand for the two ends, so that their weights are read once.
    ends = {name: part.exact for name, part in (("features", model.features), ("readout", model.readout)) if part}
    statement, conditional = model.statement() | ends, None
    for found in (attempt(guess)() for guess in guesses):
        if found and holds(statement, "refuted", found.proof):
            if _survives_training(model, _rule(found)):
                return found, conditional
            conditional = conditional or found
    return None, conditional


def core_result(model: Architecture) -> Proposal:
    core = model.core
    statement = DENSE_CORE(core.statement())
    if found := prove_wired(core) if core.nodes else prove_dense(core):
        return Proposal("core", sentence(statement), found.reason, certificate(statement, "proved", found.proof))
    held = {role: names for role, names in model.held.items() if role == "activations"}
    bare = Architecture(None, [str(LINE)], core, held=held)
    if obstruction := _first_obstruction(bare, _guesses(bare, None))[0]:
        return Proposal(
            "core", claim(bare), obstruction.cause, certificate(bare.statement(), "refuted", obstruction.proof)
        )
    return Proposal("core", sentence(statement), _what_a_proof_needs(core))


def _what_a_proof_needs(core: Core) -> str:
    if core.nodes:
        return (
            "No setting of its weights was found that leaves a dense core. That takes a bias in or before the hidden "
            "layer that approximates, and room for the inputs and outputs on the way to it and from it."
        )
    if core.grow == "blocks":
        return f"In the sup norm, the rule needs a state of {core.inputs + core.outputs} numbers and no polynomial."
    if core.grow == "width" or not core.hidden:
        return "No activation was shown to be continuous and other than a polynomial."
    width = min(enough_width(core, layer.activation) for layer in core.hidden)
    return (
        f"Known theorems need an activation that is not affine in a layer of width {width}, and widths of at least "
        f"{core.inputs} before it and {core.outputs} after it."
    )


def conclusion(model: Architecture, seed: int) -> Proposal:
    derivation = Derivation(model, seed)
    return derivation.conclude(derivation.model, "universal")[0]


def _results(model: Architecture, seed: int) -> list[Proposal]:
    derivation = Derivation(model, seed)
    answer, core = derivation.conclude(derivation.model, "universal")
    found = [answer, *derivation.hypotheses(core)]
    if model.core.activations and model.core.grow == "depth":
        found.append(derivation.conclude(derivation.model.growing("width"), "universal-if-widened")[0])
    return found


def universality(models: Sequence[Architecture], seed: int) -> list[Proposal]:
    """The verdict, then each hypothesis, and for a core of fixed widths the verdict if its layers may be widened.

    Of several ways to split one model, the first that is decided answers.
    """
    first, *others = models
    found = _results(first, seed)
    alternatives = (_results(model, seed) for model in others if not found[0].certificate)
    return next((results for results in alternatives if results[0].certificate), found)


def without_a_core(graph: Graph) -> Proposal:
    words = "As its layers grow, the model can approximate every continuous function, uniformly on compact sets."
    cause = f"no rule knows {', '.join(graph.unknown[:8])}" if graph.unknown else why_no_core(graph)
    reason = (
        f"No core was recognised in it: {cause}. To ask whether the model, as it is, can stand in front of a universal "
        "network, give --as features."
    )
    return Proposal("universal", " ".join([words, *graph.notes]), reason)
