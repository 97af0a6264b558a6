"""Deciding whether a layer graph is injective on a box: which arguments to try, and in which order."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import chain, islice

import numpy as np

from verify.checks.findings import Finding, attempt, checked, collision, refuted, total_work
from verify.checks.formula import search as formula_search
from verify.checks.formula.structure import graph_of
from verify.checks.injectivity import convolutions, distant_collisions, local_collisions, matrices
from verify.checks.injectivity.activations import has_flats
from verify.checks.injectivity.boxes import Region, exact_point
from verify.checks.injectivity.flat_points import flat_corners, flat_points
from verify.checks.injectivity.prover import MAX_MERGED, Prover, span
from verify.kernel.graph import Map
from verify.kernel.layers.ranges import Box
from verify.kernel.rules.formulas.subjects import Subject
from verify.kernel.rules.networks.collapse import dimension
from verify.maps.forward import floats
from verify.maps.graph import cuts
from verify.maps.numeric import Floats

SMALL = 64  # inputs; larger maps are first reduced to one of their blocks


def _flat_inputs(graph: Map, region: Region) -> Iterator[Floats]:
    for value, layer in enumerate(graph.layers, 1):
        if has_flats(layer):
            yield from flat_points(graph, value, region)
            yield from flat_corners(graph, value, region)


def formula_collision(seed: int, subject: Subject) -> Finding | None:
    """A collision of a formula, by the searches of layer graphs: lost dimensions, folds and crossings."""
    return attempt(Search(seed).refute)(graph_of(subject).exact, list(subject.box), True)


def decide_formula(subject: Subject, seed: int) -> Finding | None:
    """Whether a formula that is known to be continuous is injective."""
    return formula_search.decide(subject, partial(formula_collision, seed))


class Search(Prover):
    """The quick proofs come first, then refutations, and only then the thorough proofs, which enumerate."""

    def __init__(self, seed: int) -> None:
        super().__init__(seed, partial(formula_collision, seed))

    def decide(self, graph: Map, box: Box, explicit: bool = True) -> Finding | None:
        """With `explicit`, a refutation names two exact inputs wherever they can be had."""
        return (
            (None if self.bottleneck(graph) else self.prove(graph, box, thorough=False))
            or self.remember("refute", graph, box, lambda: self.refute(graph, box, explicit))
            or self.prove(graph, box, thorough=True)
            or self.stumbled_on(graph, box)
            or self.by_formula(graph, box)
        )

    def stumbled_on(self, graph: Map, box: Box) -> Finding | None:
        """A collision that was found while trying to prove the map injective up to one of its cuts."""
        for value in cuts(graph)[1:] if self.stumbled else ():
            found = self.stumbled.get(self.key(graph.part(0, value), box))
            if found and found.witness:
                return collision(graph, box, value, *found.witness)
            if found:
                return checked(graph, box, found)
        return None

    @staticmethod
    def bottleneck(graph: Map) -> Finding | None:
        for value in cuts(graph)[1:]:
            layer = graph.layers[value - 1]
            if dimension(layer) < graph.inputs:
                reason = (
                    f"All {graph.inputs:,} dimensions of the input pass through {dimension(layer):,} at {layer.label}, "
                    "and no continuous map can do that without a collision."
                )
                return refuted(reason, "bottleneck", layer=value)
        return None

    def refute(self, graph: Map, box: Box, explicit: bool) -> Finding | None:
        """The first exact pair that turns up, or else the first argument that there is a collision."""
        narrow = self.bottleneck(graph)
        if narrow and not explicit:
            return narrow
        best, patience = narrow, 3
        for found in self.refutations(graph, box, explicit, narrow is not None):
            if found and (found.witness or not explicit):
                return replace(found, reason=f"{narrow.reason} {found.reason}") if narrow else found
            best, patience = best or found, patience - bool(best)
            if patience < 0:
                break
        return best

    def refutations(self, graph: Map, box: Box, explicit: bool, narrow: bool) -> Iterator[Finding | None]:
        if graph.inputs > SMALL and not narrow and (found := self.first_block(graph, box)):
            yield found
            return
        yield self.stumbled_on(graph, box)
        if graph.inputs > local_collisions.MAX_POINT:
            return
        region = Region(box, graph.inputs, self.rng)
        yield distant_collisions.on_lattice(graph, region)
        yield convolutions.blind_pixel(graph, region) if graph.inputs > SMALL else None
        plain, flat = [region.sample(), region.centre], _flat_inputs(graph, region)
        # In a large graph, it pays to switch off more units before solving for a pair exactly.
        for x in chain(plain, flat) if narrow or graph.inputs <= SMALL else chain(flat, plain):
            yield local_collisions.collide_near(graph, region, x, explicit, counting=not narrow)
        if narrow:
            return
        yield distant_collisions.through_matrix(graph, region)
        yield self.low_rank(graph, box)
        for x in region.samples(8 if total_work(graph) < 2**16 else 0):
            yield local_collisions.collide_near(graph, region, x, explicit)
        suspects = self.suspects(graph, box)
        for value in suspects:
            yield distant_collisions.fold(graph, value, region)
        for value in suspects:
            yield distant_collisions.crossing(graph, value, region)

    def suspects(self, graph: Map, box: Box) -> list[int]:
        """The first cuts up to which the map is not known to be injective and is narrow enough to cross itself."""
        values = cuts(graph)[1:]
        narrow = (value for value in values[:-1] if graph.sizes[value] <= 2 * graph.inputs)
        unproved = (value for value in narrow if not self.prove(graph.part(0, value), box, thorough=False))
        return [*islice(unproved, 3), values[-1]]

    def low_rank(self, graph: Map, box: Box) -> Finding | None:
        """A run of linear layers whose matrix has a smaller rank than the input has dimensions."""
        values = cuts(graph)
        for first, start in enumerate(values):
            for stop in values[first + 1 : first + 1 + MAX_MERGED]:
                part = graph.part(start, stop)
                matrix = matrices.expanded(part) if total_work(part) <= 2**22 else None
                if matrix is None:
                    break
                entries = np.nan_to_num(floats(matrix))
                if np.linalg.matrix_rank(entries) < graph.inputs:
                    reason = f"The matrix of {span(part)} has a rank below {graph.inputs}, the dimension of the input."
                    if found := checked(graph, box, refuted(reason, "low-rank", start=start, layer=stop), 30_000_000):
                        return found
        return None

    def first_block(self, graph: Map, box: Box) -> Finding | None:
        block = matrices.blocks(graph)
        found = block and self.decide(block, box[: block.inputs])
        if not block or not found or found.verdict != "refuted":
            return None
        reason = f"It acts alike on each block of {block.inputs}. On the first: {found.reason}"
        answer = refuted(reason, "first-block", width=block.inputs, proof=found.proof)
        if not found.witness or graph.inputs > local_collisions.MAX_POINT:
            return answer
        rest = exact_point(Region(box, graph.inputs, self.rng).centre)[block.inputs :]
        return replace(answer, witness=(found.witness[0] + rest, found.witness[1] + rest))
