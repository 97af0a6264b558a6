"""`approximate` and its siblings: networks with a certified error, and floors under the error where none is small."""

import importlib.util
import json
from collections.abc import Callable, Sequence
from fractions import Fraction
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from verify.checks.approximation import flat_paths, floors, options, steps
from verify.checks.approximation.answers import proposals
from verify.checks.approximation.bounding import Effort
from verify.checks.approximation.box import fraction
from verify.checks.approximation.classifiers import Classes, Classifier
from verify.checks.approximation.goals import Euclidean, Goal, require_tolerance
from verify.checks.approximation.manifolds import Curved, Manifold
from verify.checks.approximation.networks import RELU, Network
from verify.checks.approximation.search import search
from verify.errors import InputError
from verify.kernel.expressions import Expression
from verify.maps.domain import read_domain
from verify.maps.graph import Graph
from verify.maps.spec import Spec
from verify.maps.subject import read_subject
from verify.printing import show_number
from verify.report.progress import progress_bar
from verify.results import Proposal, Run
from verify.runner import gate, sealed
from verify.runner.files import files_among
from verify.runner.session import Session, Task

Number = float | Fraction | str
File = str | PathLike[str]
Build = Callable[[int], tuple[list[Proposal], Network | Graph]]

ID = "approximate"


def _call(name: str, *arguments: Any, **keywords: Any) -> list[str]:
    """What repeats a run that has no command line. A model or a function stands as an ellipsis."""

    def shown(value: Any) -> str:
        return repr(value) if value is None or isinstance(value, str | int | float | Fraction) else "..."

    words = [*map(shown, arguments), *(f"{key}={shown(value)}" for key, value in keywords.items() if value is not None)]
    return [f"verify.{name}({', '.join(words)})"]


def _destination(save: File | None) -> Path | None:
    """Refuse now what would otherwise fail only after the search."""
    if save is None:
        return None
    path = Path(save).expanduser()
    if importlib.util.find_spec("onnx") is None:
        raise InputError("saving a network needs the package onnx: pip install 'layerproof[onnx]'")
    if path.is_dir() or path.suffix.lower() != ".onnx":
        raise InputError(f"the network is saved to a file whose name ends in .onnx, not to {path}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from None
    return path


def _run(command: Sequence[str], build: Build, inputs: int, readout: Expression, save: File | None, given: Any) -> Run:
    """The search runs in this process, since the network itself has to come back from it."""
    path = _destination(save)
    with Session(command, **given) as session:
        if path is not None:
            session.require_free(path, sealed.SAVED_NETWORK, "--save")
        with progress_bar(ID, 2, 0, given.get("progress", False)) as advance:
            found, network = build(Task(ID, int).seed(session.seed))
            advance("rechecking")
            results = session.settle(found)
        if any(result.verdict == "error" for result in results):
            return session.finish(results)
        if path is not None:
            from verify.checks.approximation.saving import to_onnx

            claim = f"{results[-1].verdict}: {results[-1].claim}"
            model = to_onnx(network, inputs, readout, claim)
            model.metadata_props.add(key="seal", value=sealed.BLANK)
            sealed.write(path, model.SerializeToString(), sealed.SAVED_NETWORK, "--save")
        return session.finish(results, fields={"saved": path and str(path)})


def _fitted(goal: Goal, activations: Sequence[Expression], seed: int) -> tuple[list[Proposal], Network | Graph]:
    outcome = search(goal, activations, seed, Effort())
    candidate = outcome.certified.candidate if outcome.certified else goal.candidate(outcome.chosen.core)
    return proposals(goal, outcome, ID), candidate.network


def _stepped(target: steps.Steps, family: str, tolerance: Fraction, seed: int) -> tuple[list[Proposal], Network]:
    domain = tuple(f"[{axis[0]},{axis[-1]}]" for axis in target.edges)
    made = steps.in_floats(target, family, domain, tolerance)
    return steps.proposals(made, target, domain, tolerance, ID), made.network


def _read_steps(heights: Any, domain: str | None, cuts: Sequence[Sequence[Number]] | None) -> steps.Steps:
    table = Spec({"heights": np.asarray(heights, object).tolist()}, "the step function").array("heights")
    if not table.ndim:
        raise InputError("the target is a formula in quotes, or the heights of a step function in nested lists")
    sides = [(fraction(side.low), fraction(side.high)) for side in options.read_box(domain, table.ndim).sides]
    if len(sides) != table.ndim or (cuts is not None and len(cuts) != table.ndim):
        raise InputError(f"the heights are nested {table.ndim} deep, so the domain and the cuts need as many axes")
    if cuts is None:
        cuts = [
            [a + (b - a) * Fraction(k, n) for k in range(1, n)] for (a, b), n in zip(sides, table.shape, strict=True)
        ]
    edges = [[a, *(options.read_number("cut", x) for x in axis), b] for (a, b), axis in zip(sides, cuts, strict=True)]
    return steps.Steps.on_grid(edges, table)


def approximate(
    target: Any,
    family: str = "shallow",
    domain: str | None = None,
    tolerance: Number = "0.01",
    *,
    activation: str | None = None,
    cuts: Sequence[Sequence[Number]] | None = None,
    save: File | None = None,
    **options_of_run: Any,
) -> Run:
    """Build a network whose error on the domain is certified to be at most the tolerance.

    `target` is a formula, or nested lists with the heights of a step function on equal cells; `cuts` gives each axis's
    inner edges instead. `family` is shallow or cnn (sup norm), or narrow or resnet (L¹). `save` is an ONNX file.
    """
    family, level = options.read_family(family), require_tolerance(options.read_number("tolerance", tolerance))
    flags = ["--family", family, "--domain", str(domain), "--tolerance", show_number(level)]
    flags += [] if activation is None else ["--activation", activation]
    if isinstance(target, str):
        if cuts is not None:
            raise InputError("cuts are the edges of a step function, and the target is a formula")
        formula, box = options.read_target(target, domain)
        activations = options.read_activations(activation, family, formula)
        build: Build = partial(_fitted, Euclidean(formula, box, level, family), activations)
        return _run([ID, target, *flags], build, len(box), "x1", save, options_of_run)
    stepped = _read_steps(target, domain, cuts)
    stepped.require_size(family)
    options.read_activations(activation, family, None)
    flags += [word for axis in cuts or () for word in ("--cuts", ",".join(map(str, axis)))]
    heights = json.dumps(np.asarray(target, object).tolist(), default=str)
    build = partial(_stepped, stepped, family, level)
    return _run([ID, heights, "--steps", *flags], build, len(stepped.edges), "x1", save, options_of_run)


def approximate_between(
    target: Any,
    domain: str,
    tolerance: Number = "0.01",
    *,
    source: str = "euclidean",
    image: str = "euclidean",
    curvature: Number = 1,
    features: Any = None,
    readout: Any = None,
    activation: str = "tanh",
    save: File | None = None,
    **options_of_run: Any,
) -> Run:
    """Fit Exp ∘ readout ∘ network ∘ features ∘ Log, with the error in geodesic distance.

    The spaces are euclidean, poincare (of curvature -`curvature`), spd and, as an image, circle. A formula's error is
    certified; that of a Python function of a batch is sampled. `features` and `readout` are fixed models. `save` gets
    the part between Log and Exp.
    """
    given = {"source": source, "image": image, "curvature": curvature, "features": features, "readout": readout}
    command = _call("approximate_between", target, domain, tolerance, **given, activation=activation)
    spaces = [Manifold(name.strip().lower(), options.read_number("curvature", curvature)) for name in (source, image)]
    if isinstance(target, str):
        target, box = options.read_target(target, domain)
    elif callable(target):
        box = options.read_box(domain, 1)
    else:
        raise InputError("the target is a formula in quotes, or a function of a batch of points")
    fixed = [None if model is None else read_subject(model) for model in (features, readout)]
    goal = Curved(target, box, options.read_number("tolerance", tolerance), spaces[0], spaces[1], *fixed)
    build = partial(_fitted, goal, [options.read_activation(activation, polynomial=features is not None)])
    return _run(command, build, len(box), "x1", save, options_of_run | {"reads": files_among(features, readout)})


def approximate_classifier(
    classes: str,
    domain: str,
    margin: Number = "0.1",
    *,
    threshold: Number = "1/2",
    family: str = "shallow",
    activation: str | None = None,
    save: File | None = None,
    **options_of_run: Any,
) -> Run:
    """Build a logistic network that labels the open sets {g > 0}, one for each output g of the formula `classes`.

    Its output is certified to be above the threshold wherever g ≥ margin, and below it wherever g ≤ -margin.
    """
    given = {"threshold": threshold, "family": family, "activation": activation}
    command = _call("approximate_classifier", classes, domain, margin, **given)
    levels, box = options.read_target(classes, domain)
    sets, family = Classes(levels, options.read_number("threshold", threshold)), options.read_family(family)
    goal = Classifier(sets, box, options.read_number("margin", margin), family)
    build = partial(_fitted, goal, options.read_activations(activation, family, goal.target))
    return _run(command, build, len(box), goal.readout, save, options_of_run)


def error_floor(model: Any, domain: str = "[-1,1]", target: str | None = None, **options_of_run: Any) -> Run:
    """A floor under the error in the sup norm: of a ReLU network no wider than its input, with the path on which it is
    constant; or else of every model that has `model`, a formula or a network, as its feature map.
    """
    graph = read_subject(model)
    if graph.unknown:
        raise InputError(f"the model has operators that are not understood: {', '.join(graph.unknown)}")
    box = options.read_model_box(domain, graph)
    goal = None if target is None else options.read_scalar(target, graph.inputs)
    if flat_paths.is_narrow(graph) and graph.inputs == 1:
        work = partial(floors.class_floor, RELU, None, 1, "x1", goal or flat_paths.bump(box), box)
    else:
        work = partial(
            flat_paths.narrow_floor if flat_paths.is_narrow(graph) else floors.feature_floor, graph, box, goal
        )
    with Session(_call("error_floor", model, domain, target), reads=files_among(model), **options_of_run) as session:
        results = session.settle([work(Task("floor", int).seed(session.seed))])
        return session.finish(gate.confirmed(session, graph, read_domain(domain, graph.inputs), results))
