"""From a check's proposal to a result. This is the one way to `proved` and `refuted`."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from verify import kernel
from verify.guesses import guessing
from verify.results import Proposal, Result
from verify.runner.certificate_files import KERNEL_FIELDS, check_content, serialise
from verify.runner.files import strict_json
from verify.statements import sentence


@dataclass(frozen=True)
class Settled:
    """A result, and the files that it cites by their paths in the run's folder."""

    result: Result
    files: dict[str, bytes] = field(default_factory=dict)


def settle(proposal: Proposal) -> Settled:
    """The kernel is given the very bytes that will be saved, so what it accepts here it accepts in `recheck`."""
    fields = strict_json({key: value for key, value in proposal.fields.items() if key not in KERNEL_FIELDS})
    if proposal.certificate is None:
        return Settled(Result(proposal.id, proposal.verdict, proposal.claim, proposal.reason, fields))

    from verify.certificates import encode  # it needs NumPy, which `recheck` does without

    encoded, sidecars = encode(proposal.certificate)
    stated = sentence(encoded["statement"])
    notes = proposal.claim.removeprefix(stated).strip()
    encoded |= {"notes": notes} if notes else {}
    try:
        checked = check_content(serialise(encoded, proposal.id), sidecars.__getitem__)
    except kernel.Rejected as rejection:
        # The witness and the plots belong to an argument that failed, so they go with it.
        place = {"layer": fields["layer"]} if "layer" in fields else {}
        reason = f"The kernel rejected the certificate: {rejection}"
        return Settled(Result(proposal.id, "error", sentence(encoded["statement"], notes), reason, place))
    # What `recheck` would not vouch for is not shown.
    unfounded = checked.unfounded(fields)
    fields = {key: value for key, value in fields.items() if key not in unfounded} | checked.fields(proposal.id)
    fields |= checked.shared_output(fields)
    result = Result(proposal.id, checked.accepted.verdict, checked.claim, proposal.reason, fields)
    return Settled(result, checked.files(proposal.id))


def search_and_settle(search: Callable[[int], Iterable[Proposal]], seed: int) -> list[Settled]:
    """The search may guess the kernel's answers. If that leaves anything open and a guess was wrong, it starts anew."""
    with guessing() as unasked:
        settled = [settle(proposal) for proposal in search(seed)]
    is_decided = all(each.result.verdict in ("proved", "refuted") for each in settled)
    if is_decided or all(question() for question in unasked):
        return settled
    return [settle(proposal) for proposal in search(seed)]
