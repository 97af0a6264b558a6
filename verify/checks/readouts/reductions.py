"""Reducing a question about sections or coverings to the same question about simpler maps."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from fractions import Fraction

import numpy as np
import scipy

from verify.certificates import Proof, proof
from verify.checks.findings import Finding
from verify.checks.formula import jacobians, polynomials, structure
from verify.checks.formula.elimination import Elimination
from verify.checks.identity import equality
from verify.checks.injectivity.search import decide_formula
from verify.checks.readouts.common import Decide, embedding, onto_prefixes
from verify.checks.scalar import points, rewriting
from verify.checks.scalar.budget import STEPS, NotFound
from verify.checks.scalar.signs import Signs
from verify.kernel.bounds import Box, at
from verify.kernel.claims import SECTION
from verify.kernel.core import Claim
from verify.kernel.expressions import Expression, derivative, subexpressions, variable, variables
from verify.kernel.intervals import LINE, read_interval
from verify.kernel.rules.formulas.elimination import CONTINUOUSLY
from verify.kernel.rules.formulas.subjects import Subject, factors
from verify.kernel.rules.readouts.circles import angles
from verify.kernel.rules.readouts.reductions import ARCS
from verify.maps.graph import Graph, ModelLayer, affine
from verify.maps.numeric import evaluate

MAX_FACTORS = 64
MAX_DEGREE = 8
MAX_PARTS = 1000
MAX_REPEATS = 12  # of a closed curve, within the period of its sines and cosines


def _reduced(kind: str, claim: Claim, found: Finding, reason: str, **evidence: object) -> Finding:
    rule = f"{kind}-{'' if found.verdict == 'proved' else 'no-'}{claim.name}"
    return replace(found, proof=proof(rule, **evidence), reason=f"{reason} {found.reason}", witness=None, near=None)


def by_product(claim: Claim, decide: Decide, subject: Subject, seed: int) -> Finding | None:
    found, uses_all = factors(subject, Signs())
    is_itself = (
        uses_all
        and len(found) == 1
        and (len(found[0].box), len(found[0].outputs)) == (len(subject.box), len(subject.outputs))
    )
    if is_itself or len(found) > MAX_FACTORS:
        return None
    answers = []
    for index, factor in enumerate(found):
        answers.append(answer := decide(structure.graph_of(factor), factor.box, seed))
        if answer and answer.verdict == "refuted":
            reason = f"It is a product of maps on separate inputs. One of them is {structure.shown(factor)}."
            return _reduced("product", claim, answer, reason, factor=index, proof=answer.proof)
    if None in answers:
        return None
    steps = tuple(
        f"{structure.shown(factor)}: {answer.reason}" for factor, answer in zip(found, answers, strict=True) if answer
    )
    whole = Finding("proved", proof("product"), "Each of them has the property.", steps)
    proofs = [answer.proof for answer in answers if answer]
    return _reduced("product", claim, whole, "It is a product of maps on separate inputs.", proofs=proofs)


def equivalents(signs: Signs, subject: Subject) -> Iterator[tuple[Subject, dict[str, object]]]:
    """Simpler maps that differ from this one by a homeomorphism of the image, each with the evidence for that."""
    if len(subject.outputs) == 1:
        return
    solved = Elimination(signs, subject, CONTINUOUSLY).run()
    known = solved.known
    singles = sorted(range(len(known)), key=lambda index: len(subexpressions(known[index])))
    wound = [index for pair in solved.circles() for index in pair]
    turning = variables(("+", "0", *(known[index] for index in wound)))
    straight = [known.index(name) for name in map(variable, range(len(subject.box))) if name in known]
    straight = [index for index in straight if known[index] not in turning or len(wound) // 2 < len(turning)]
    for indices in [
        *([index] for index in singles),
        *([wound + straight] if wound else []),
        _simplest(subject, known, singles),
    ]:
        inner = [known[index] for index in indices]
        outer = structure.outer_of(subject.outputs, inner)
        if outer is None and len(inner) == 1 and indices[0] in singles[:2]:
            with signs.trying(1 / 8):
                outer = [polynomials.in_powers_of(f, inner, MAX_DEGREE, subject.box, signs) for f in subject.outputs]
        if inner and outer is not None and inner != list(subject.outputs):
            evidence = {"inner": indices, **solved.evidence, **structure.factorisation(signs, subject, inner, outer)}
            yield Subject(inner, subject.box), evidence
            return


def _simplest(subject: Subject, known: list[Expression], by_size: list[int]) -> list[int]:
    """The shortest known expressions of which the outputs are formulas, if those are shorter than the outputs."""
    chosen: list[int] = []
    for index in by_size[:MAX_FACTORS]:
        if structure.outer_of([known[index]], [known[k] for k in chosen]) is None:
            chosen.append(index)
    sizes = [sum(map(structure.size, each)) for each in ([known[k] for k in chosen], subject.outputs)]
    return chosen if len(chosen) <= len(subject.outputs) and sizes[0] < sizes[1] else []


def by_equivalence(claim: Claim, decide: Decide, subject: Subject, seed: int) -> Finding | None:
    for simpler, evidence in equivalents(Signs(), subject):
        is_progress = len(simpler.outputs) < len(subject.outputs) or not _is_standard(subject)
        if is_progress and (found := decide(structure.graph_of(simpler), simpler.box, seed)):
            reason = f"Up to a homeomorphism of the image it is {structure.shown(simpler)}."
            return _reduced("equivalent", claim, found, reason, proof=found.proof, **evidence)
    return None


def _is_standard(subject: Subject) -> bool:
    wound, straight = angles(subject.outputs)
    return bool(wound) and all(isinstance(item, str) for item in straight)


def by_linear_front(claim: Claim, decide: Decide, subject: Subject, seed: int) -> Finding | None:
    """A formula in a few linear forms, as a matrix followed by a simpler formula."""
    if not subject.on_whole_space or not 1 < len(subject.box) <= MAX_FACTORS:
        return None
    if structure.size(("+", *subject.outputs)) > MAX_PARTS:
        return None
    forms, outer = structure.linear_front(subject)
    # Fewer occurrences of the variables make sure that this ends.
    if not forms or structure.occurrences(("+", *outer)) >= structure.occurrences(("+", *subject.outputs)):
        return None
    weight = np.array([[Fraction(int(entry.p), int(entry.q)) for entry in row] for row in forms])
    rest = Subject(outer, [LINE] * len(forms))
    graph = Graph.chain(
        len(subject.box), [affine(weight), ModelLayer("formula", {"expressions": outer}, name="that formula")]
    )
    if (found := by_stages(claim, decide, graph, [LINE], seed)) is None:
        return None
    equal = equality(Signs(), subject.outputs, structure.subject_of(graph, [LINE]).outputs, subject.box)
    reason = f"It is a matrix followed by {structure.shown(rest)}."
    return _reduced("rewritten", claim, found, reason, map=graph.statement(), equal=equal, proof=found.proof)


def by_respelling(claim: Claim, decide: Decide, subject: Subject, seed: int) -> Finding | None:
    """The same formula as SymPy spells it, if that is shorter or has fewer variables. Those measures make it end."""
    from verify.checks.symbolic import respellings  # SymPy is slow to load

    def measure(outputs: Sequence[Expression]) -> tuple[int, int]:
        return len(variables(("+", *outputs))), structure.size(("+", *outputs))

    for outputs in sorted(respellings(subject.outputs, len(subject.box)), key=measure)[:1]:
        simpler = Subject(outputs, subject.box)
        graph = structure.graph_of(simpler)
        if measure(outputs) < measure(subject.outputs) and (found := decide(graph, subject.box, seed)):
            equal = equality(Signs(), subject.outputs, outputs, subject.box)
            reason = f"It equals {structure.shown(simpler)}."
            return _reduced("rewritten", claim, found, reason, map=graph.statement(), equal=equal, proof=found.proof)
    return None


def by_constant_directions(claim: Claim, decide: Decide, subject: Subject, seed: int) -> Finding | None:
    """A formula that is constant along some directions, however it is spelled, in coordinates that leave those out."""
    size = len(subject.box)
    if not subject.on_whole_space or not 1 < len(variables(("+", *subject.outputs))) == size <= MAX_FACTORS:
        return None
    rows = np.random.default_rng(seed).uniform(-1, 1, (size, 2 * size))
    slopes = np.hstack(
        [[evaluate(derivative(f, variable(k)), rows) + 0 * rows[0] for k in range(size)] for f in subject.outputs]
    ).T
    rank = np.linalg.matrix_rank(slopes, 1e-9 * np.abs(slopes).max()) if np.isfinite(slopes).all() else size
    if not 0 < rank < size:
        return None
    order = scipy.linalg.qr(slopes, pivoting=True)[2].tolist()
    # The gradients lie in the span of these forms, each of which is one variable plus multiples of those left out.
    forms = np.vstack([np.linalg.lstsq(slopes[:, order[:rank]], slopes, rcond=None)[0], np.eye(size)[order[rank:]]])
    weight = np.array([[Fraction(entry).limit_denominator(1000) for entry in row] for row in forms])
    point = [variable(order.index(k)) if k in order[:rank] else "0" for k in range(size)]
    rest = Subject([structure.tidy(output) for output in subject.at(point)], subject.box)
    layers = [affine(weight), ModelLayer("formula", {"expressions": rest.outputs}, name="that formula")]
    graph = Graph.chain(size, layers)
    equal = equality(Signs(), subject.outputs, structure.subject_of(graph, [LINE]).outputs, subject.box)
    found = by_stages(claim, decide, graph, [LINE], seed)
    reason = f"It is an invertible matrix followed by {structure.shown(rest)}."
    return found and _reduced("rewritten", claim, found, reason, map=graph.statement(), equal=equal, proof=found.proof)


def by_closed_curve(claim: Claim, decide: Decide, subject: Subject, seed: int) -> Finding | None:
    """The map runs along a simple closed curve, which might as well be the circle."""
    if len(subject.outputs) == 1 or (len(subject.outputs) == 2 and angles(subject.outputs)[0]):
        return None
    for inner, outer in structure.scalar_inners(subject.outputs):
        if (length := points.candidate_period(outer)) is None:
            continue
        signs = Signs()
        scale = rewriting.simplified(("/", length, ("*", str(2 * _repeats(outer, length)), "pi")), [], signs)
        curve = [structure.tidy(at(item, [("*", scale, "x1")])) for item in outer]
        angle = structure.tidy(("*", rewriting.simplified(("/", "1", scale), [], signs), inner))
        arcs = [_injectivity(Subject(curve, [read_interval(arc)]), seed) for arc in ARCS]
        circle = Subject([("cos", angle), ("sin", angle)], subject.box)
        evidence = {"inner": angle, "arcs": arcs, "defined": structure.definedness(signs, Subject(curve, [LINE]))}
        evidence |= structure.factorisation(signs, subject, [angle], curve)
        reason = f"It follows a simple closed curve as {structure.shown(circle)} follows the circle."
        found = decide(structure.graph_of(circle), circle.box, seed)
        return found and _reduced("closed-curve", claim, found, reason, proof=found.proof, **evidence)
    return None


def _injectivity(arc: Subject, seed: int) -> Proof:
    with (signs := Signs(STEPS // 2)).trying():
        return jacobians.separation(signs, arc)
    found = decide_formula(arc, seed)
    if found is None or found.verdict != "proved":
        raise NotFound
    return found.proof


def _repeats(curve: list[Expression], period: Expression) -> int:
    """How many times the curve seems to close within this period."""
    shifts = [0, *(1 / k for k in range(1, MAX_REPEATS + 1))]
    times = np.add.outer(shifts, np.linspace(0.1, 0.9, 7)) * evaluate(period, [])
    values = np.hstack([evaluate(item, [times]) for item in curve])
    return max((k for k in range(1, MAX_REPEATS + 1) if np.allclose(values[k], values[0], 1e-9, 1e-12)), default=1)


def by_stages(claim: Claim, decide: Decide, graph: Graph, box: Box, seed: int) -> Finding | None:
    """Leave off the invertible layers at the front and the embeddings at the back."""
    cuts, last = graph.cuts(), len(graph.layers)
    if len(cuts) <= 2:
        return None
    for retract in (True, False) if claim is SECTION else (False,):
        start, before = next(prefix for prefix in onto_prefixes(graph, box, seed, retract) if prefix[0] < last)
        stop, after = last, None
        for earlier in reversed([value for value in cuts if start < value < last]):
            if (embedded := embedding(graph.part(earlier, last), [LINE], seed)) is None:
                break
            stop, after = earlier, embedded.proof
        middle = graph.part(start, stop)
        found = decide(middle, [LINE] if start else box, seed) if (start, stop) != (0, last) else None
        if found and (claim is not SECTION or retract == (found.verdict == "proved")):
            labels = dict.fromkeys(layer.label for layer in (middle.exact.layers[0], middle.exact.layers[-1]))
            reason = f"The other layers change nothing, so it depends on {' to '.join(labels)} alone."
            return _reduced(
                "staged", claim, found, reason, start=start, before=before, stop=stop, after=after, proof=found.proof
            )
    return None
