"""Errors below which no network of a class can come."""

from functools import partial

from verify.checks.approximation import options
from verify.checks.approximation.classifiers import indicator_floor
from verify.checks.approximation.flat_paths import is_narrow, narrow_floor
from verify.checks.approximation.floors import class_floor, feature_floor
from verify.maps.case_graph import read_graph
from verify.maps.spec import Spec
from verify.runner.kinds import Search
from verify.runner.kinds.approximation import read_model_box, read_scalar, read_target


def class_floor_case(spec: Spec) -> Search:
    """Can any network with a given activation, depth and width come near a target?"""
    target, box = read_target(spec)
    if len(target.outputs) != 1:
        raise spec.error("target", "expected a formula with one output")
    with spec.field("activation"):
        activation = options.read_activation(spec.text("activation"), polynomial=True)
    depth, width = spec.integer("depth", None, high=100), spec.integer("width", None, low=1)
    readout = read_scalar(spec, "readout") or "x1"
    return partial(class_floor, activation, depth, width, readout, target.outputs[0], box)


def feature_floor_case(spec: Spec) -> Search:
    """Can models that start with a feature map, given as `formula` or `layers`, come near a target?"""
    features = read_graph(spec)
    return partial(
        feature_floor, features, read_model_box(spec, features), read_scalar(spec, "target", features.inputs)
    )


def flat_path_case(spec: Spec) -> Search:
    """The path on which a ReLU network no wider than its input is constant, and the error floor that follows."""
    network = read_graph(spec)
    if not is_narrow(network) or network.inputs < 2:
        raise spec.error("layers", "expected affine maps and ReLUs from n ≥ 2 inputs to one output, of width at most n")
    return partial(narrow_floor, network, read_model_box(spec, network), read_scalar(spec, "target", network.inputs))


def indicator_floor_case(spec: Spec) -> Search:
    """No continuous model is nearer than 1/2 to the indicator of the open set where `class` is positive."""
    level, box = read_target(spec, "class")
    if len(level.outputs) != 1:
        raise spec.error("class", "expected one function, which is positive on the class")
    return partial(indicator_floor, level, box)
