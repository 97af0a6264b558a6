"""The space of targets that a readout fills: whether its image is dense there, with a collared boundary."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from flint import fmpq_mat

from verify.certificates import proof
from verify.checks.findings import Finding, holds, refuted
from verify.checks.formula.structure import collected, combination, subject_of, tidy
from verify.checks.identity import equality
from verify.checks.readouts.common import onto_prefixes
from verify.checks.readouts.ranges import infimum
from verify.checks.scalar.budget import NotFound, attempt
from verify.checks.scalar.signs import Signs
from verify.errors import InputError
from verify.kernel.bounds import at
from verify.kernel.expressions import Expression, negate, variable, variables
from verify.kernel.intervals import LINE, Interval, read_box
from verify.kernel.rules.formulas.scalar import oriented
from verify.kernel.rules.readouts.images import COORDINATES, DENSE_IMAGE, chart, coordinate_ranges, read_codomain
from verify.maps.domain import read_domain
from verify.maps.graph import Graph
from verify.maps.numeric import to_float
from verify.names import shortened
from verify.printing import show, show_domain

Space = str | Sequence[str]

CHARTS = ("softmax", "angles", "exp", "stereographic")
MAX_COMBINED = 128  # outputs


class Image(NamedTuple):
    """A space in which the image is dense, and the evidence for the kernel's rules about it."""

    space: Space
    evidence: dict[str, Any]

    @property
    def misses_a_point(self) -> bool:
        return self.evidence.get("chart") == "stereographic"


def read_targets(text: str, outputs: int) -> Space:
    """A space as users type it: simplex, sphere, circle, torus, or a closed box written like a domain."""
    name = text.strip().lower().replace("circle", "sphere")
    if name in COORDINATES:
        if outputs < 2 or (name == "torus" and outputs % 2):
            raise InputError(f"the readout has {outputs} outputs, which are not the coordinates of a {name}")
        return name
    return [str(side.closure()) for side in read_box(read_domain(text, outputs))]


def show_space(space: Space, outputs: int) -> str:
    if isinstance(space, str):
        return "the circle" if space != "simplex" and outputs == 2 else f"the {space} in R^{outputs}"
    return show_domain(list(space) * (outputs // len(space)))


@attempt
def closure_of_image(graph: Graph, seed: int) -> Image:
    """The standard space that the readout fills, after layers that are onto with a section."""
    signs = Signs()
    start, before = onto_prefixes(graph, [LINE], seed, retract=True)[0]
    evidence: dict[str, object] = {"start": start, "before": before}
    if start == len(graph.layers):
        return Image([str(LINE)], evidence)
    last = graph.part(start)
    if [(layer.op, layer.fields.get("width")) for layer in last.layers] == [("softmax", last.inputs)]:
        return Image("simplex", evidence | {"chart": "softmax"})
    subject = subject_of(last, [LINE])
    for name in CHARTS:
        standard, space = chart(name, last.inputs)
        if len(standard) == last.outputs > 1:
            with signs.trying(1 / 4):
                return Image(
                    space, evidence | {"chart": name, "equal": equality(signs, subject.outputs, standard, subject.box)}
                )
    ends, sides = {}, {}
    for function, _ in coordinate_ranges(subject, [LINE], signs):
        (low, below), (high, above) = (infimum(signs, f, LINE) for f in (function, negate(function)))
        if low == -high:
            raise NotFound
        sides[function] = Interval(low, -high).intersection(LINE)
        ends[function] = {"defined": signs.defined(function, [LINE]).hint, "low": below, "high": above}
    each = [str(sides[at(output, ["x1"] * last.inputs)]) for output in subject.outputs]
    return Image(each[:1] if len(sides) == 1 else each, evidence | {"ends": list(ends.values())})


def filling(graph: Graph, space: Space, seed: int) -> Image | None:
    """Evidence that the image is dense in this space."""
    found = closure_of_image(graph, seed)
    guess = proof("known-image", **(found.evidence if found else {}))
    return Image(space, found.evidence) if found and holds(DENSE_IMAGE(graph.exact, space), "proved", guess) else None


@attempt
def missed_region(graph: Graph, space: Space) -> Finding | None:
    sides = read_codomain(space, graph.outputs)
    for start in reversed(graph.cuts()[:-1]):
        signs, last = Signs(), subject_of(graph.part(start), [LINE])
        for axis, output in enumerate(last.outputs[:64]):
            values, hint = signs.defined(output, last.box)
            for sign in (1, -1):
                if oriented(sides[axis % len(sides)], sign).low < oriented(values, sign).low:
                    level = to_float(values.low if sign > 0 else values.high)
                    reason = f"Output {axis + 1} never goes {'below' if sign > 0 else 'above'} {level:.6g}."
                    return refuted(reason, "missed-region", start=start, output=axis, direction=sign, bound=hint)
    return None


@attempt
def in_a_hyperplane(graph: Graph, space: Space) -> Finding | None:
    """A combination of the outputs that is constant, as their terms show."""
    for start in reversed(graph.cuts()[:-1]) if graph.outputs <= MAX_COMBINED and not isinstance(space, str) else ():
        last = subject_of(graph.part(start), [LINE])
        rows = [collected(output) for output in last.outputs]
        terms = list(dict.fromkeys(term for row in rows for term in row if variables(term)))
        # Reducing [terms | identity] leaves, in a last row without terms, the combination that cancels them.
        matrix = [[row.get(term, 0) for term in terms] + [int(row is other) for other in rows] for row in rows]
        reduced = fmpq_mat(matrix).rref()[0].tolist()[-1]
        if not any(reduced[: len(terms)]):
            normal = reduced[len(terms) :]
            height: Expression = "+", *(("*", str(entry), y) for entry, y in zip(normal, last.outputs, strict=True))
            level = tidy(height)
            equal = equality(Signs(), [height], [level], last.box)
            plane = show(combination([variable(k) for k in range(len(normal))], normal)).replace("x", "y")
            reason = f"Its outputs lie in the hyperplane {shortened(plane, 120)} = {shortened(show(level), 40)}."
            return refuted(reason, "image-in-a-hyperplane", start=start, normal=normal, level=level, equal=equal)
    return None
