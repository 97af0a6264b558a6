"""Whether readout ∘ core ∘ feature map approximates every continuous function from one space to another."""

from dataclasses import dataclass

from verify.kernel.core import Context, Evidence, Statement, proves, refutes
from verify.kernel.graph import Map, read_any_map
from verify.kernel.intervals import LINE
from verify.kernel.rejection import Rejected, require
from verify.kernel.rules.readouts.universality import DENSE_CORE, PAPER, UNIVERSAL, Core, read_architecture
from verify.kernel.rules.spaces.images import require_undefined
from verify.kernel.rules.spaces.sections import require_no_retract, require_tame_around
from verify.kernel.spaces.claims import (
    COVERING_ON,
    HOMEOMORPHISM_ONTO,
    INJECTIVE_ON,
    INTO,
    INVERSE_ON,
    MISSES,
    SECTION_ON,
    UNIVERSAL_BETWEEN,
)
from verify.kernel.spaces.sets import Space, read_space
from verify.kernel.spaces.subjects import composed, identity, lemma, read_subject

CLOSED_SIMPLEX = "simplex"


@dataclass(frozen=True)
class Model:
    """The parts of a statement. A missing end is None, and so is a space that is null or the closed simplex."""

    features: Map | None
    domain: Space
    core: Core
    readout: Map | None
    space: Space | None

    @property
    def ending(self) -> tuple[Map, Space, Space]:
        """The readout, on all of R^n, with its space."""
        if self.readout is None or self.space is None:
            raise Rejected("this needs a readout and its space")
        return self.readout, Space.whole(self.core.outputs), self.space


def _read(statement: Statement, context: Context) -> Model:
    core = read_architecture(UNIVERSAL(None, [LINE], statement["core"], None, None), context, any_core=True).core
    features, readout = (
        None if statement[name] is None else read_any_map(statement[name], context) for name in ("features", "readout")
    )
    require(features is None or features.outputs == core.inputs, "the feature map does not fit the core")
    require(readout is None or readout.inputs == core.outputs, "the readout does not fit the core")
    domain, space = read_space(statement["domain"], features.inputs if features else core.inputs, context), None
    if statement["space"] is not None:
        require(readout is not None, "without a readout the space is R^n, and is written null")
        assert readout is not None
        if statement["space"] == CLOSED_SIMPLEX:
            require(readout.outputs > 1, "no simplex has one coordinate")
        else:
            space = read_space(statement["space"], readout.outputs, context)
    return Model(features, domain, core, readout, space)


def _interior(model: Model, statement: Statement) -> Space:
    """That of the closed simplex, or of a box."""
    if model.readout is not None and statement["space"] == CLOSED_SIMPLEX:
        return Space("simplex", (model.readout.outputs,))
    _, _, space = model.ending
    require(space.kind == "box", "the space is no box")
    return Space.box([side.interior() for side in space.sides], space.size)


def _require_lifts(model: Model, statement: Statement, evidence: Evidence, context: Context) -> None:
    """On a compact set, each target is, or is a limit of, the readout after a continuous function into R^n."""
    by, whole = evidence["by"], Space.whole(model.core.outputs)
    if by == "convex":  # a function from a compact set into a closed convex one extends to all of R^m
        require(
            isinstance(statement["space"], list | tuple) or statement["space"] == CLOSED_SIMPLEX, "it is not convex"
        )
        anything = {"inputs": model.core.inputs, "outputs": model.core.outputs, "hidden": [], "grow": "any"}
        context.derive(
            UNIVERSAL(None, [LINE], anything, model.readout, statement["space"]), "proved", evidence["proof"]
        )
        return
    if by == "interior":  # a target is a limit of targets that are drawn a little towards the centre
        lemma(SECTION_ON, (model.readout, whole, _interior(model, statement)), "proved", evidence["proof"], context)
        return
    require(by in ("section", "covering"), "a target is lifted by a section or through a covering")
    require(by == "section" or model.domain.loops == 1, "a target may not lift, as the domain is not simply connected")
    if "lift" not in evidence:
        claim = SECTION_ON if by == "section" else COVERING_ON
        lemma(claim, (model.readout, whole, statement["space"]), "proved", evidence["proof"], context)
        return
    readout, _, space = model.ending
    lift, source = read_subject({"map": evidence["lift"], "domain": evidence.get("source", space)}, context)
    require_tame_around(readout, lift, source, space, context)
    if by == "section":
        require(source == space, "a section starts from the space")
        lemma(INVERSE_ON, (lift, space, readout), "proved", evidence["proof"], context)
    else:
        lemma(COVERING_ON, (composed(lift, readout), source, space), "proved", evidence["proof"], context)


@proves("regular-ends-on-spaces", UNIVERSAL_BETWEEN)
def regular_ends_on_spaces(statement: Statement, evidence: Evidence, context: Context) -> None:
    """The core is dense, the feature map is injective, and every target lifts through the readout."""
    model = _read(statement, context)
    if model.core.grow != "any":
        context.derive(DENSE_CORE(statement["core"]), "proved", evidence["core"])
    if model.features:
        lemma(INJECTIVE_ON, (model.features, model.domain), "proved", evidence["features"], context)
    if model.readout:
        _require_lifts(model, statement, evidence["readout"], context)
    context.cite(f"This project's version (docs/rules/spaces.md) of Theorem 3.3 of {PAPER}")


@refutes("merged-in-the-space", UNIVERSAL_BETWEEN)
def merged_in_the_space(statement: Statement, evidence: Evidence, context: Context) -> None:
    """No model separates two inputs that the feature map merges, and a target along an arc of the space does."""
    model = _read(statement, context)
    require(model.readout is None or statement["space"] is not None, "the image may be a single point")
    lemma(INJECTIVE_ON, (model.features, model.domain), "refuted", evidence["proof"], context)


@refutes("missed-targets", UNIVERSAL_BETWEEN)
def missed_targets(statement: Statement, evidence: Evidence, context: Context) -> None:
    """Every model is at least `floor` away from one constant target."""
    lemma(MISSES, (*_read(statement, context).ending, evidence["floor"]), "proved", evidence["proof"], context)


@refutes("core-between-charts", UNIVERSAL_BETWEEN)
def core_between_charts(statement: Statement, evidence: Evidence, context: Context) -> None:
    """Between two homeomorphisms, the models are dense only if the core is, on a `box` of its inputs."""
    model = _read(statement, context)
    box = read_space(evidence["box"], model.core.inputs, context)
    if model.features:
        lemma(HOMEOMORPHISM_ONTO, (model.features, model.domain, box), "proved", evidence["features"], context)
    else:
        lemma(INTO, (identity(box.size), box, model.domain), "proved", evidence["features"], context)
    if model.readout:
        lemma(HOMEOMORPHISM_ONTO, model.ending, "proved", evidence["readout"], context)
    context.derive(UNIVERSAL(None, list(box.sides), statement["core"], None, None), "refuted", evidence["proof"])


@refutes("identity-out-of-reach", UNIVERSAL_BETWEEN)
def identity_out_of_reach(statement: Statement, evidence: Evidence, context: Context) -> None:
    """A model near the identity of a compact manifold is homotopic to it, and so cannot pass through a simpler space.

    That is R^n, or R^n without the origin if the readout is undefined there.
    """
    model = _read(statement, context)
    readout, passed, space = model.ending
    require(model.domain == space and space.is_compact, "the domain and the space are not one compact space")
    if "undefined" in evidence:
        require_undefined(readout, ["0"] * readout.inputs, evidence, context)
        passed = Space("nonzero", (readout.inputs,))
    lemma(INTO, (readout, passed, space), "proved", evidence["into"], context)
    require_no_retract(passed, space, context)
