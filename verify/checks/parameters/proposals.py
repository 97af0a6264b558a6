"""The verdict on a whole range of parameters; or the range itself, and the values beside it at which it ends."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice, product

from flint import fmpq

from verify.certificates import certificate, exact, proof
from verify.checks.parameters import ranges
from verify.checks.parameters.members import Members, Question, Values
from verify.checks.parameters.proofs import prove
from verify.checks.scalar import points
from verify.checks.scalar.budget import attempt
from verify.checks.spaces.proposals import why_undecided
from verify.kernel.intervals import LINE, Interval
from verify.printing import show_interval, show_number
from verify.results import Proposal
from verify.statements import sentence
from verify.statements.phrases import fraction

MAX_SUSPECTS, MAX_STRETCHES, MAX_INTERVALS = 4, 3, 6
TOO_LARGE = (
    "A map with parameters is written out as one formula, and this one is too large, or has a layer without one."
)
UNDECIDED = "No rule proves it for the whole range, and it failed at none of the values tried. Try a smaller range."


def _show(question: Question, values: Values) -> str:
    pairs = zip(question.parameters, values, strict=True)
    return ", ".join(f"{name} = {show_number(fraction(value))}" for name, value in pairs)


def _claim(question: Question, sides: Sequence[Interval]) -> str:
    return sentence(question.statement(sides), *question.graph.notes)


def _proof(members: Members, sides: Sequence[Interval]) -> Proposal | None:
    question = members.question
    found = prove(replace(members.family, ranges=tuple(sides)), members.seed)
    if found is None:
        return None
    by = certificate(question.statement(sides), "proved", found.proof)
    fields = {"holds_for": dict(zip(question.parameters, map(show_interval, sides), strict=True))}
    return Proposal(question.property, _claim(question, sides), found.reason, by, fields=fields)


def _failure(members: Members, values: Values) -> Proposal | None:
    """The refutation of one member, as a result of its own."""
    answer = members.verdict(values)
    if answer.certificate is None or answer.certificate["verdict"] != "refuted":
        return None
    return replace(answer, reason=f"This is the map at {_show(members.question, values)}. {answer.reason}")


def _refutation(members: Members, sides: Sequence[Interval], suspects: list[Values]) -> list[Proposal]:
    question = members.question
    for values in suspects[:MAX_SUSPECTS]:
        if (member := _failure(members, values)) and member.certificate:
            lemma = proof(member.certificate["rule"], **member.certificate["evidence"])
            by = certificate(question.statement(sides), "refuted", proof("failing-value", values=values, proof=lemma))
            reason = f"It fails at {_show(question, values)}. {members.verdict(values).reason}"
            fields = {"fails_at": dict(zip(question.parameters, map(exact, values), strict=True))}
            whole = Proposal(question.property, _claim(question, sides), reason, by, fields=fields)
            return [whole, replace(member, id="failing-value")]
    return []


def _for_every(members: Members, sides: list[Interval]) -> list[Proposal]:
    failing, others = ranges.suspects(members, sides)
    if found := _refutation(members, sides, failing):
        return found
    if answer := _proof(members, sides):
        return [answer]
    undecided = Proposal(members.question.property, _claim(members.question, sides), UNDECIDED)
    return _refutation(members, sides, others) or [undecided]


def _found_ranges(members: Members, sides: list[Interval], axis: int) -> Iterator[list[Proposal]]:
    """For each range of one parameter that is proved: that result, and the failures just outside it."""
    name = list(members.question.parameters)[axis]

    def held(value: fmpq) -> list[Values]:
        """With the other parameters at the middle and at the closed ends of their ranges."""
        choices = [[points.middle(side), *(end for end, closed in side.ends if closed)] for side in sides]
        return list(islice(product(*choices[:axis], [value], *choices[axis + 1 :]), 27))

    def holds(value: fmpq) -> bool:
        return all(map(members.seems_to_hold, held(value)))

    def failure(value: fmpq) -> Proposal | None:
        likely = sorted(held(value), key=members.seems_to_hold)
        return next(filter(None, (_failure(members, values) for values in likely[:2])), None)

    for low, high in islice(ranges.stretches(holds), MAX_STRETCHES):
        for side in ranges.intervals(low, high, MAX_INTERVALS):
            if answer := _proof(members, [*sides[:axis], side, *sides[axis + 1 :]]):
                beside, places = [], []
                for label, edge, (end, is_closed) in zip(("below", "above"), (low, high), side.ends, strict=True):
                    for value in dict.fromkeys([edge.outer if is_closed else end, edge.outer]):
                        if isinstance(value, fmpq) and (found := failure(value)):
                            beside.append(replace(found, id=label))
                            places.append(f"{name} = {show_number(fraction(value))}")
                            break
                limits = f"It fails at {' and at '.join(places)}. " if places else ""
                yield [replace(answer, reason=limits + answer.reason), *beside]
                break


def answers(question: Question, seed: int) -> list[Proposal]:
    """The first result answers the question. Further ranges of a parameter that was asked for follow it."""
    sides = [LINE if side is None else side for side in question.parameters.values()]
    unread = next((graph for graph in (question.graph, question.inverse) if graph and graph.unknown), None)
    family = None if unread else attempt(question.family)(sides)
    if family is None:
        reason = why_undecided(unread, question.domain) if unread else TOO_LARGE
        return [Proposal(question.property, _claim(question, sides), reason)]
    members, asked = Members(question, family, seed), list(question.parameters.values())
    first, *others = (list(_found_ranges(members, sides, asked.index(None))) if None in asked else []) or [[]]
    further = [
        replace(result, id=f"range-{number}" + f"/{result.id}" * bool(place))
        for number, results in enumerate(others, 2)
        for place, result in enumerate(results)
    ]
    return [*first, *further] or _for_every(members, sides)
