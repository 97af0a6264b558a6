"""Can any network with a given activation, depth and width come near a target?"""

from collections.abc import Callable
from functools import partial

from verify.checks.approximation import options
from verify.checks.approximation.floors import class_floor
from verify.maps.spec import Spec
from verify.results import Proposal
from verify.runner.kinds._approximation import read_scalar, read_target


def read(spec: Spec) -> Callable[[int], Proposal]:
    target, box = read_target(spec)
    if len(target.outputs) != 1:
        raise spec.error("target", "expected a formula with one output")
    with spec.field("activation"):
        activation = options.read_activation(spec.text("activation"), polynomial=True)
    depth, width = spec.integer("depth", None, high=100), spec.integer("width", None, low=1)
    readout = read_scalar(spec, "readout") or "x1"
    return partial(class_floor, activation, depth, width, readout, target.outputs[0], box)
