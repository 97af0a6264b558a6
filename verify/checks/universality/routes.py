"""Proving a wired core dense: a route from the input to each head, through one layer that approximates."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from heapq import heappop, heappush
from itertools import islice
from typing import Any

from verify.checks.findings import Finding, holds, proved
from verify.checks.scalar.budget import NotFound, attempt
from verify.checks.scalar.signs import Signs
from verify.checks.universality.cores import Core, Hidden
from verify.checks.universality.density import passes, prove_dense
from verify.kernel.core import Context
from verify.kernel.rules.readouts.specialising import INPUT, Setting
from verify.kernel.rules.readouts.universality import DENSE_CORE
from verify.kernel.rules.readouts.wiring import MATRICES, NORMS, Wiring, read_wiring

MAX_TRIES = 12  # working layers

Route = tuple[list[int], int]  # the values from the input to a head, and the working activation among them


def _heads(wiring: Wiring, value: int) -> list[list[int]]:
    """For each part of the output, the dense layers that could be its head: those that are summed in it."""
    layer = wiring.layers.get(value)
    if layer is None or layer.op not in ("concat", "add", "gain"):
        return [[value] if layer and layer.op == "dense" else []]
    parts = [part for source in layer.sources for part in _heads(wiring, source)]
    return parts if layer.op == "concat" else [[head for part in parts for head in part]]


def _paths_from(wiring: Wiring, start: int, needed: int) -> dict[int, list[int]]:
    """A short path to each later value, which avoids those with fewer than `needed` entries where it can."""
    found: dict[int, list[int]] = {}
    waiting = [(0, start, list[int]())]
    while waiting:
        cost, value, before = heappop(waiting)
        if value not in found:
            found[value] = [*before, value]
            for reader in wiring.readers[value]:
                heappush(waiting, (cost + (1000 if wiring.layers[reader].size <= needed else 1), reader, found[value]))
    return found


def _plans(wiring: Wiring) -> Iterator[list[Route]]:
    """A route for every head. The widest activations are tried first; then also the latest, which are heads' own."""
    activations = [value for value, layer in wiring.layers.items() if layer.op == "activation"]
    by_width = sorted(activations, key=lambda value: -wiring.layers[value].size)[:MAX_TRIES]
    before, parts = _paths_from(wiring, 0, wiring.inputs), _heads(wiring, wiring.last)
    latest = activations[::-1][: MAX_TRIES * len(parts)]
    after = {value: _paths_from(wiring, value, wiring.layers[wiring.last].size) for value in {*by_width, *latest}}

    def routes(heads: Sequence[int], order: Sequence[int]) -> Iterator[Route]:
        for work in order:
            yield from ((before[work] + after[work][head][1:], work) for head in heads if head in after[work])

    for order in (by_width, latest):
        yield from map(list, islice(zip(*(routes(heads, order) for heads in parts), strict=False), MAX_TRIES))


def _evidence(wiring: Wiring, plan: list[Route], after_norms: bool) -> dict[str, object]:
    """With `after_norms`, an activation straight after a normalisation approximates its cargo, not just hands it on."""
    cargo: dict[str, dict[int, set[int]]] = {"carry": defaultdict(set), "work": defaultdict(set)}
    for path, work in plan:
        for value in path[1:]:
            layer, piece = wiring.layers[value], INPUT if value < work else path[-1]
            follows_a_norm = value > 1 and layer.op == "activation" and wiring.layers[layer.sources[0]].op in NORMS
            if value == work or (after_norms and follows_a_norm):
                cargo["work"][value].add(piece)
            elif layer.op in MATRICES:
                cargo["carry"][value].add(piece)
    return {name: [{"layer": k, "cargo": sorted(each[k])} for k in sorted(each)] for name, each in cargo.items()}


@attempt
def _completed(core: Core, wiring: Wiring, evidence: dict[str, Any], name: str) -> Finding:
    """The proof, with a lemma for each working layer."""
    setting = Setting(wiring, evidence, Context())
    setting.require_head(wiring.last)
    lemmas = []
    for lemma in setting.lemmas:
        ((width, activation),) = (layer.values() for layer in lemma["hidden"])
        found = prove_dense(Core(lemma["inputs"], lemma["outputs"], (Hidden(width, activation, name),), core.grow))
        if found is None:
            raise NotFound
        lemmas.append(found)
    reason = (
        "Some weights can be set so that every other layer only hands numbers on, and a plain core remains. "
        f"In that, {lemmas[0].reason}"
    )
    return proved(reason, "specialised-core", proofs=[lemma.proof for lemma in lemmas], **evidence)


@attempt
def prove_wired(core: Core) -> Finding:
    wiring, signs = read_wiring(core.statement(), Context()), Signs()
    activations = dict.fromkeys(layer["expression"] for layer in wiring.layers.values() if layer.op == "activation")
    passing = {"passes": [passes(signs, activation) for activation in activations]}
    for plan in _plans(wiring):
        name = core.nodes[plan[0][1] - 1].name
        for after_norms in (False, True):
            found = _completed(core, wiring, passing | _evidence(wiring, plan, after_norms), name)
            if found and holds(DENSE_CORE(core.statement()), "proved", found.proof):
                return found
    raise NotFound
