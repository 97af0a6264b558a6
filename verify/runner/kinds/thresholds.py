"""Does thresholding s ∘ g give the open set {g > 0}, for every continuous g?"""

from collections.abc import Callable
from fractions import Fraction
from functools import partial

from verify.checks.approximation.classifiers import thresholds, two_sided_profile
from verify.maps.spec import Spec
from verify.results import Proposal
from verify.runner.kinds._approximation import read_scalar


def read(spec: Spec) -> Callable[[int], Proposal]:
    threshold = spec.number("threshold", Fraction(1, 2))
    return partial(thresholds, read_scalar(spec, "profile") or two_sided_profile(threshold), threshold)
