"""Sections and coverings, reduced to those of simpler maps."""

from functools import partial

from verify.kernel.bounds import period
from verify.kernel.claims import COVERING, EMBEDDING, INJECTIVE, LOCALLY_INJECTIVE, SECTION
from verify.kernel.core import Claim, Context, Evidence, Statement, proves, refutes
from verify.kernel.graph import Map, read_map, read_sides
from verify.kernel.intervals import LINE, ZERO, Interval
from verify.kernel.layers.claims import HOMEOMORPHISM
from verify.kernel.numbers import Tensor, integer
from verify.kernel.rejection import require
from verify.kernel.rules.formulas.elimination import CONTINUOUSLY, chosen, eliminate
from verify.kernel.rules.formulas.identity import require_equal
from verify.kernel.rules.formulas.subjects import Subject, factors, read_as_formula, require_defined, require_factors

# The map takes R^m onto R^n, and has a section there.
RETRACTION = Claim("onto-with-section", ("map",))

# Modulo 2π, any two points lie together in one of these.
ARCS = ("[0,4]", "[2,7]", "[4,9]")


def _equivalent(claim: Claim, verdict: str, statement: Statement, evidence: Evidence, context: Context) -> None:
    """If f and g are continuous functions of each other, a homeomorphism of their images turns one into the other."""
    subject = read_as_formula(statement, context)
    inner = chosen(eliminate(subject, evidence, CONTINUOUSLY, context), evidence["inner"])
    require_factors(subject, inner, evidence, context)
    context.derive(claim(*Subject(inner, subject.box).lemma), verdict, evidence["proof"])


def _closed_curve(claim: Claim, verdict: str, statement: Statement, evidence: Evidence, context: Context) -> None:
    """The map is F ∘ g, where F has the period 2π and no other collision: an embedding after (cos g, sin g)."""
    subject = read_as_formula(statement, context)
    angle = context.expression(evidence["inner"], len(subject.box))
    curve = Subject(require_factors(subject, [angle], evidence, context), [LINE])
    require_defined(curve, evidence["defined"], context)
    period(curve.outputs, ("*", "2", "pi"), context)
    for arc, proof in zip(ARCS, evidence["arcs"], strict=True):
        context.derive(INJECTIVE(curve.map, [arc]), "proved", proof)
    context.derive(claim(*Subject([("cos", angle), ("sin", angle)], subject.box).lemma), verdict, evidence["proof"])


def _rewritten(claim: Claim, verdict: str, statement: Statement, evidence: Evidence, context: Context) -> None:
    """Another `map` is the same function on the domain, divided into layers that the rules about stages can use."""
    subject = read_as_formula(statement, context)
    other = claim(evidence["map"], statement["domain"])
    outputs, box = read_as_formula(other, context)
    require(len(box) == len(subject.box), "the two maps differ in their inputs")
    require_equal(subject.outputs, outputs, box, evidence["equal"], context)
    context.derive(other, verdict, evidence["proof"])


def _product(claim: Claim, verdict: str, statement: Statement, evidence: Evidence, context: Context) -> None:
    """A product of maps on disjoint variables has the property exactly when every factor has."""
    found, uses_all = factors(read_as_formula(statement, context), context)
    if verdict == "refuted":
        context.derive(claim(*found[integer(evidence["factor"], 0, len(found) - 1)].lemma), verdict, evidence["proof"])
        return
    require(uses_all or claim is SECTION, "the map ignores a variable")
    for factor, proof in zip(found, evidence["proofs"], strict=True):
        context.derive(claim(*factor.lemma), verdict, proof)


def after(
    front: Claim, graph: Map, sides: list[Interval], evidence: Evidence, context: Context
) -> tuple[int, list[Interval]]:
    """The value `start` and its domain: the input, or all of R^k once the layers before it are shown to be onto."""
    start = integer(evidence["start"], 0, len(graph.layers))
    if start > 0:
        require(all(side == LINE for side in sides), "the domain must be the whole space")
        context.derive(front(graph.part(0, start)), "proved", evidence["before"])
    return start, [LINE] if start else sides


def _staged(claim: Claim, verdict: str, statement: Statement, evidence: Evidence, context: Context) -> None:
    """A homeomorphism before a map and an embedding after it change nothing; a retraction before it keeps a section."""
    graph = read_map(statement["map"], context)
    front = RETRACTION if (claim, verdict) == (SECTION, "proved") else HOMEOMORPHISM
    start, sides = after(front, graph, read_sides(statement["domain"], graph.inputs), evidence, context)
    stop = evidence["stop"]
    context.derive(claim(graph.part(start, stop), sides), verdict, evidence["proof"])
    if stop < len(graph.layers):
        rest = graph.part(stop, len(graph.layers))
        if claim is not LOCALLY_INJECTIVE:  # nothing that follows can undo a fold
            context.derive(EMBEDDING(rest, [LINE]), "proved", evidence["after"])


equivalent_section = proves("equivalent-section", SECTION)(partial(_equivalent, SECTION, "proved"))
equivalent_no_section = refutes("equivalent-no-section", SECTION)(partial(_equivalent, SECTION, "refuted"))
equivalent_covering = proves("equivalent-covering", COVERING)(partial(_equivalent, COVERING, "proved"))
equivalent_no_covering = refutes("equivalent-no-covering", COVERING)(partial(_equivalent, COVERING, "refuted"))

closed_curve_section = proves("closed-curve-section", SECTION)(partial(_closed_curve, SECTION, "proved"))
closed_curve_no_section = refutes("closed-curve-no-section", SECTION)(partial(_closed_curve, SECTION, "refuted"))
closed_curve_covering = proves("closed-curve-covering", COVERING)(partial(_closed_curve, COVERING, "proved"))
closed_curve_no_covering = refutes("closed-curve-no-covering", COVERING)(partial(_closed_curve, COVERING, "refuted"))

rewritten_section = proves("rewritten-section", SECTION)(partial(_rewritten, SECTION, "proved"))
rewritten_no_section = refutes("rewritten-no-section", SECTION)(partial(_rewritten, SECTION, "refuted"))
rewritten_covering = proves("rewritten-covering", COVERING)(partial(_rewritten, COVERING, "proved"))
rewritten_no_covering = refutes("rewritten-no-covering", COVERING)(partial(_rewritten, COVERING, "refuted"))

product_section = proves("product-section", SECTION)(partial(_product, SECTION, "proved"))
product_no_section = refutes("product-no-section", SECTION)(partial(_product, SECTION, "refuted"))
product_covering = proves("product-covering", COVERING)(partial(_product, COVERING, "proved"))
product_no_covering = refutes("product-no-covering", COVERING)(partial(_product, COVERING, "refuted"))

staged_section = proves("staged-section", SECTION)(partial(_staged, SECTION, "proved"))
staged_no_section = refutes("staged-no-section", SECTION)(partial(_staged, SECTION, "refuted"))
staged_covering = proves("staged-covering", COVERING)(partial(_staged, COVERING, "proved"))
staged_no_covering = refutes("staged-no-covering", COVERING)(partial(_staged, COVERING, "refuted"))

staged_fold = refutes("staged-fold", LOCALLY_INJECTIVE)(partial(_staged, LOCALLY_INJECTIVE, "refuted"))
product_fold = refutes("product-fold", LOCALLY_INJECTIVE)(partial(_product, LOCALLY_INJECTIVE, "refuted"))


@proves("retracting-stages", RETRACTION)
def retracting_stages(statement: Statement, evidence: Evidence, context: Context) -> None:
    """Each stage is a homeomorphism, or a matrix whose transpose is injective, so that it has a right inverse."""
    graph, start = read_map(statement["map"], context), 0
    for stage in evidence["stages"]:
        part, start = graph.part(start, stage["stop"]), stage["stop"]
        if part.inputs == part.outputs:
            context.derive(HOMEOMORPHISM(part), "proved", stage["proof"])
            continue
        (layer,) = part.layers
        require(layer.op == "affine", "only a matrix may lower the dimension")
        context.spend(part.inputs * part.outputs * 20)
        weight = layer["weight"].matrix().transpose()
        tensors = Tensor((part.inputs, part.outputs), weight.entries()), Tensor((part.inputs,), [ZERO] * part.inputs)
        transposed = {
            "inputs": part.outputs,
            "layers": [{"op": "affine", "from": [0], "weight": tensors[0], "bias": tensors[1]}],
        }
        context.derive(INJECTIVE(transposed, [LINE]), "proved", stage["proof"])
    require(start == len(graph.layers), "the stages must end at the output")
