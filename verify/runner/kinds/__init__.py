"""The kinds of case, by subject. The kind "round-trip" is read by `round_trip_case` in its subject's module."""

import importlib
from collections.abc import Callable

from verify.maps.spec import Spec
from verify.results import Proposal

# What a reader returns once it has validated its case: a picklable function of the seed.
Search = Callable[[int], Proposal]

SUBJECTS = {
    "maps": ("injective", "homeomorphism", "identity", "inequality"),
    "readouts": ("section", "covering", "locally-injective", "winding", "lifts", "image", "universal"),
    "approximation": (
        "approximation",
        "close-on-compacts",
        "manifold-approximation",
        "step-network",
        "classifier",
        "thresholds",
    ),
    "floors": ("class-floor", "feature-floor", "flat-path", "indicator-floor"),
    "geometry": ("round-trip", "law", "ball-distance", "tangent-form", "mobius-repair", "reference"),
    "random_layers": ("rank", "random-assumption", "random-injective"),
    "experiments": ("narrow-fit", "resnet-study"),
    "audit": ("audit",),
    "explained": ("explained",),
}
KINDS = {kind: subject for subject, kinds in SUBJECTS.items() for kind in kinds}


def read_kind(kind: str, spec: Spec) -> Search:
    """Only the kind's own subject is loaded."""
    module = importlib.import_module(f"{__name__}.{KINDS[kind]}")
    reader: Callable[[Spec], Search] = getattr(module, f"{kind.replace('-', '_')}_case")
    return reader(spec)
