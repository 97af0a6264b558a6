"""Networks that come near a target. docs/approximation.md lists the fields."""

from collections.abc import Sequence
from fractions import Fraction
from functools import partial
from itertools import combinations

from verify.checks.approximation import options
from verify.checks.approximation.answers import proposals
from verify.checks.approximation.bounding import QUICK
from verify.checks.approximation.box import Box
from verify.checks.approximation.classifiers import Classes, Classifier, Logistic, thresholds, two_sided_profile
from verify.checks.approximation.compacts import close_on_compacts
from verify.checks.approximation.goals import MAX_UNITS, NORMS, Euclidean, Goal, definedness, require_tolerance
from verify.checks.approximation.manifolds import Curved, Manifold
from verify.checks.approximation.recipes import RECIPES, RESOLUTION
from verify.checks.approximation.search import search, written_down
from verify.checks.approximation.steps import MAX_CELLS, Step, Steps, exact_instance
from verify.kernel.approximation.spaces import SPACES
from verify.kernel.expressions import Expression
from verify.maps.case_graph import read_graph
from verify.maps.domain import read_domain
from verify.maps.formula import Formula, read_formula
from verify.maps.graph import Graph, activation, affine
from verify.maps.spec import Spec
from verify.reference.activation import Activation
from verify.reference.feedforward import LAWS, RandomFeatures
from verify.results import Proposal
from verify.runner.kinds import Search


def read_box(spec: Spec, inputs: int) -> Box:
    with spec.field("domain"):
        return options.read_box(spec.text("domain"), inputs)


def read_model_box(spec: Spec, model: Graph) -> Box:
    with spec.field("domain"):
        return options.read_model_box(spec.text("domain"), model)


def read_target(spec: Spec, name: str = "target") -> tuple[Formula, Box]:
    with spec.field(name):
        formula = read_formula(spec.text(name))
    box = read_box(spec, formula.inputs)
    return Formula(len(box), formula.outputs), box


def read_scalar(spec: Spec, name: str, inputs: int = 1) -> Expression | None:
    with spec.field(name):
        return options.read_scalar(spec.text(name), inputs) if name in spec else None


def read_tolerance(spec: Spec) -> Fraction:
    with spec.field("tolerance"):
        return require_tolerance(spec.number("tolerance"))


def read_activations(spec: Spec, family: str, target: Formula) -> list[Expression]:
    with spec.field("activation"):
        return options.read_activations(spec.text("activation", None), family, target)


def fitted(goal: Goal, activations: Sequence[Expression], seed: int) -> Proposal:
    return proposals(goal, search(goal, activations, seed, QUICK), "approximation")[0]


def _by_recipe(goal: Euclidean, recipe: str, sizes: Sequence[int], seed: int) -> Proposal:
    cores = [RECIPES[recipe](goal.values, goal.box, size) for size in sizes]
    return proposals(goal, written_down(goal, cores, seed, QUICK), "approximation")[0]


def approximation_case(spec: Spec) -> Search:
    """A network of one family within a tolerance of a target: fitted, or written down by a `recipe`."""
    (target, box), tolerance = read_target(spec), read_tolerance(spec)
    if "recipe" in spec:
        recipe, sizes = spec.choice("recipe", RECIPES), sorted(spec.integers("sizes", low=1, high=MAX_UNITS))
        if recipe != "cosine-series" and len(box) > 1:
            raise spec.error("recipe", f"{recipe} is for targets with one input")
        if not sizes or (recipe == "cosine-series" and RESOLUTION * (2 * sizes[-1]) ** (len(box) + 1) > 50 * MAX_UNITS):
            raise spec.error("sizes", "the list is empty, or a network would have too many units")
        with spec.field("target"):
            return partial(_by_recipe, Euclidean(target, box, tolerance, "shallow"), recipe, sizes)
    family, sparsity = spec.choice("family", NORMS, "shallow"), spec.integer("sparsity", 2, low=2, high=64)
    goal = Logistic if spec.boolean("logistic", False) else Euclidean
    activations = read_activations(spec, family, target)
    with spec.field("target"):
        return partial(fitted, goal(target, box, tolerance, family, sparsity), activations)


def close_on_compacts_case(spec: Spec) -> Search:
    """A shallow network within a tolerance of a target in the metric of uniform convergence on compact sets."""
    with spec.field("target"):
        target = read_formula(spec.text("target"))
        definedness(target, read_domain(None, target.inputs))
    if target.inputs > 3:
        raise spec.error("target", "the limit is 3 inputs")
    if not 1e-9 <= (tolerance := read_tolerance(spec)) < 1:
        raise spec.error("tolerance", "expected a number from 1e-9 to below 1, since every distance is below 1")
    return partial(close_on_compacts, target, read_activations(spec, "shallow", target)[0], tolerance)


def _read_features(spec: Spec) -> Graph:
    """A layer graph, or one draw of random layers."""
    if "widths" not in spec:
        return read_graph(spec)
    widths, law, draw = spec.integers("widths", low=1, high=64), spec.choice("law", LAWS), spec.integer("draw", 0)
    if not 2 <= len(widths) <= 16:
        raise spec.error("widths", "give the input's width and then those of 1 to 15 layers")
    with spec.field("activation"):
        bend = activation(options.read_activation(spec.text("activation"), polynomial=True))
    drawn = RandomFeatures.draw(widths, Activation("identity"), law, draw).layers
    return Graph.chain(widths[0], [layer for each in drawn for layer in (affine(each.weight, each.bias), bend)])


def manifold_approximation_case(spec: Spec) -> Search:
    """Exp ∘ readout ∘ network ∘ features ∘ Log within a tolerance of a target, in geodesic distance."""
    (target, box), tolerance = read_target(spec), read_tolerance(spec)
    with spec.field("curvature"):
        curvature = spec.number("curvature", Fraction(1))
        source, image = (Manifold(spec.choice(name, SPACES, "euclidean"), curvature) for name in ("source", "image"))
    features = _read_features(spec.table("features")) if "features" in spec else None
    readout = read_graph(spec.table("readout")) if "readout" in spec else None
    with spec.field("activation"):
        bend = options.read_activation(spec.text("activation", "tanh"), polynomial=features is not None)
    with spec.field("target"):
        return partial(fitted, Curved(target, box, tolerance, source, image, features, readout), [bend])


def _read_boxes(spec: Spec) -> Steps:
    steps: list[Step] = []
    for table in spec.tables("steps")[: max(MAX_CELLS.values()) + 1]:
        sides = table.array("box", axes=2)
        if sides.shape[1] != 2 or any(a >= b for a, b in sides) or (steps and len(sides) != len(steps[0].sides)):
            raise table.error("box", "expected a rising pair [low, high] for each coordinate")
        steps.append(Step(tuple(map(tuple, sides)), table.number("height")))
    pairs = (zip(first.sides, second.sides, strict=True) for first, second in combinations(steps, 2))
    if not steps or any(all(a < d and c < b for (a, b), (c, d) in sides) for sides in pairs):
        raise spec.error("steps", "expected one or more boxes that do not overlap")
    return Steps(tuple(steps))


def step_network_case(spec: Spec) -> Search:
    """The written-down ResNet or narrow network of a step function, with its exact L¹ error on all of R^d."""
    family, gaps = spec.choice("family", MAX_CELLS), spec.numbers("gaps")
    if "steps" in spec:
        target = _read_boxes(spec)
    else:
        heights = spec.array("heights")
        edges = spec.read("edges", lambda axes: [Spec({"axis": axis}).numbers("axis") for axis in axes], None)
        with spec.field("edges"):
            target = Steps.on_grid(edges or [range(count + 1) for count in heights.shape], heights)
    with spec.field("family"):
        target.require_size(family)
    if not 1 <= len(gaps) <= 8 or not all(0 < 2 * gap <= target.thinnest for gap in gaps):
        raise spec.error("gaps", "expected 1 to 8 positive numbers, none above half the thinnest cell")
    return partial(exact_instance, target, family, gaps)


def classifier_case(spec: Spec) -> Search:
    """A logistic network that labels open sets rightly outside a margin around their boundaries."""
    levels, box = read_target(spec, "classes")
    family, sparsity = spec.choice("family", ("shallow", "cnn"), "shallow"), spec.integer("sparsity", 2, low=2, high=64)
    with spec.field("threshold"):
        classes = Classes(levels, spec.number("threshold", Fraction(1, 2)))
    with spec.field("margin" if not 0 < spec.number("margin") <= 1 else "classes"):
        goal = Classifier(classes, box, spec.number("margin"), family, sparsity)
    return partial(fitted, goal, read_activations(spec, family, goal.target))


def thresholds_case(spec: Spec) -> Search:
    """Does thresholding s ∘ g give the open set {g > 0}, for every continuous g?"""
    threshold = spec.number("threshold", Fraction(1, 2))
    return partial(thresholds, read_scalar(spec, "profile") or two_sided_profile(threshold), threshold)
