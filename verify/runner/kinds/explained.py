"""A claim that no computation can witness. The case's `note` gives the argument, and the verdict stays undecided."""

from functools import partial

from verify.maps.spec import Spec
from verify.results import Proposal
from verify.runner.kinds import Search

REASON = "No finite computation can witness this. The argument is given in words and has not been machine-checked."


def _explain(reason: str, seed: int) -> Proposal:
    return Proposal("explained", "", reason, fields={"explained": True})


def explained_case(spec: Spec) -> Search:
    return partial(_explain, spec.text("reason", REASON))
