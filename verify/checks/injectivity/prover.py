"""Proving a layer graph injective on a box: by which rule, and from which of its parts."""

import math
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from verify.certificates import exact, proof
from verify.checks import formula
from verify.checks.findings import Finding, attempt, checked, guessed, proved, total_work
from verify.checks.formula.search import Collide
from verify.checks.injectivity import blocks, convolutions, distant_collisions, local_collisions, matrices
from verify.checks.injectivity.activations import has_flats, is_piecewise_linear, linear_pieces
from verify.checks.injectivity.boxes import Region, enclosures, proper, spell
from verify.checks.injectivity.cell_pairs import PairSearch
from verify.checks.injectivity.flat_points import flat_points
from verify.checks.injectivity.projections import monotone_projection
from verify.checks.injectivity.relu_cells import CellSearch, Stopped
from verify.kernel import rational
from verify.kernel.core import Context
from verify.kernel.graph import LINEAR, Map
from verify.kernel.intervals import LINE
from verify.kernel.layers.ranges import Box, hull, spread
from verify.kernel.layers.reductions import alone, before_normalising, block_box, formula_map, window_map
from verify.kernel.rules.networks.cell_pairs import double
from verify.kernel.rules.networks.collapse import dimension
from verify.kernel.rules.networks.recovery import Recovery
from verify.kernel.rules.networks.relu_layer import read_arrangement
from verify.kernel.rules.networks.symmetric import strand
from verify.maps.formula import Formula
from verify.maps.graph import cuts

MAX_MERGED = 5  # cuts that one stage may span, unless it starts at the input
MAX_WHOLE_WORK = 2**11  # for such a stage
MAX_CELLS = 100  # of as many hyperplanes as there are units; every pair of cells is visited
MAX_CHECKED_CLAUSES = 100  # a larger tree of cells is worth checking only once
MAX_FORMULA_WORK = 600  # divided by the square of the number of inputs


def _last_to_need_a_box(graph: Map) -> int:
    """The last layer that could gain from knowing the range of its inputs, or 0."""
    for value, layer in reversed(list(enumerate(graph.layers, 1))):
        if len(layer.sources) > 1:
            return value
        if layer.op not in (*LINEAR, "exp_affine", "standardize") and not blocks.single_layer(alone(layer), [LINE]):
            return value
    return 0


class Stage(NamedTuple):
    """The part of a graph between two cuts, found injective on a box that holds its inputs."""

    start: int
    stop: int
    box: Box
    graph: Map
    found: Finding


class Prover:
    """One question's searches for proofs. They share a random generator, and remember what they found of each part."""

    def __init__(self, seed: int, collide: Collide) -> None:
        self.collide = collide
        self.rng = np.random.default_rng(seed)
        self.memory: dict[Hashable, tuple[Map, Finding | None]] = {}
        # Refutations that the search for a proof came across.
        self.stumbled: dict[Hashable, Finding] = {}

    @staticmethod
    def key(graph: Map, box: Box) -> Hashable:
        return graph.inputs, tuple((id(layer.fields), layer.sources) for layer in graph.layers), tuple(box)

    def remember(self, task: str, graph: Map, box: Box, search: Callable[[], Finding | None]) -> Finding | None:
        key = task, self.key(graph, box)
        if key not in self.memory:
            self.memory[key] = graph, attempt(search)()  # holding the graph keeps its ids from being reused
        return self.memory[key][1]

    def prove(self, graph: Map, box: Box, thorough: bool) -> Finding | None:
        def search() -> Finding | None:
            if graph.outputs < graph.inputs:
                return None
            return self.stages(graph, box, thorough) if len(cuts(graph)) > 2 else self.stage(graph, box, thorough)

        return self.remember(f"prove {thorough}", graph, box, search)

    def stages(self, graph: Map, box: Box, thorough: bool) -> Finding | None:
        """A composition. A stage that fails alone is tried again together with those before it."""
        values, last_in_need = cuts(graph), _last_to_need_a_box(graph)
        reached: dict[int, tuple[Box, Stage | None]] = {0: (box, None)}
        furthest, is_small = 0, total_work(graph) <= MAX_WHOLE_WORK
        for index, stop in enumerate(values[1:], 1):
            starts = values[max(index - MAX_MERGED, 0) : index][::-1]
            if starts[-1] > furthest and not is_small:
                return None
            for start in starts + [0] * (is_small and starts[-1] > 0):
                if start not in reached or graph.sizes[stop] < graph.sizes[start]:
                    continue
                inputs, part = reached[start][0], graph.part(start, stop)
                if found := self.stage(part, inputs, thorough):
                    after = (enclosures(part, inputs) if stop < last_in_need else None) or [[LINE]]
                    reached[stop], furthest = (proper(after[-1]), Stage(start, stop, inputs, part, found)), stop
                    break
        path: list[Stage] = []
        while stage := reached.get(path[-1].start if path else values[-1], (box, None))[1]:
            path.append(stage)
        if len(path) <= 1:
            return path[0].found if path else None
        listed = [{"stop": item.stop, "domain": spell(item.box), "proof": item.found.proof} for item in path[::-1]]
        steps = tuple(f"{span(item.graph)}: {item.found.reason}" for item in path[::-1])
        reason = f"It is a composition of {len(path)} injective stages."
        return replace(proved(reason, "composition", stages=listed), steps=steps)

    def stage(self, graph: Map, box: Box, thorough: bool) -> Finding | None:
        """One rule for the whole of this graph, though its lemmas may be anything."""
        first_layer = graph.layers[0]
        if len(graph.layers) == 1 and box == [LINE] and has_flats(first_layer) and is_piecewise_linear(first_layer):
            return None  # as with a lone ReLU, which every network of them asks about
        quick = [blocks.single_layer, self.every_block, self.window, self.linear, blocks.one_neuron]
        quick += [self.every_coordinate, blocks.radial_blocks]
        quick += [self.normalisation, self.recovery, self.relu_layer, blocks.contraction]
        slow = [blocks.slope_corners, monotone_projection, blocks.sector_form, self.cell_pairs, self.formula_stage]

        def first(searches: Sequence[Callable[[Map, Box], Finding | None]]) -> Finding | None:
            return next(filter(None, (attempt(search)(graph, box) for search in searches)), None)

        found = self.remember("quick stage", graph, box, lambda: first(quick))
        return found or (self.remember("slow stage", graph, box, lambda: first(slow)) if thorough else None)

    def linear(self, graph: Map, box: Box) -> Finding | None:
        return self.remember("rank", graph, [], lambda: convolutions.banded_rank(graph) or matrices.full_rank(graph))

    def every_block(self, graph: Map, box: Box) -> Finding | None:
        block = matrices.blocks(graph)
        found = block and self.prove(block, block_box(box, block.inputs), thorough=True)
        if not block or not found:
            return None
        reason = f"It acts alike on each block of {block.inputs}. {found.reason}"
        return replace(proved(reason, "every-block", width=block.inputs, proof=found.proof), steps=found.steps)

    def every_coordinate(self, graph: Map, box: Box) -> Finding | None:
        curve, side = strand(graph), [hull(box)]
        if 1 in (graph.inputs, curve.outputs) or matrices.is_linear(graph):
            return None
        found = self.prove(curve, side, thorough=True) or self.by_formula(curve, side)
        if not found or found.verdict != "proved":
            return None
        return proved(f"It acts alike on each coordinate. {found.reason}", "every-coordinate", proof=found.proof)

    def window(self, graph: Map, box: Box) -> Finding | None:
        for counts in matrices.window_counts(graph):
            small, inputs = window_map(graph, box, counts)
            if found := self.linear(small, inputs) or self.relu_layer(small, inputs):
                places = " × ".join(map(str, counts))
                reason = (
                    f"The outputs at {places} places determine the {small.inputs} inputs under them. {found.reason}"
                )
                return proved(reason, "window", counts=counts, proof=found.proof)
        return None

    def normalisation(self, graph: Map, box: Box) -> Finding | None:
        last = graph.layers[-1]
        found = self.prove(before_normalising(graph), box, thorough=False) if dimension(last) >= graph.inputs else None
        kept = "all of its input" if last.op == "rms_norm" else "the differences within each block"
        reason = f"{last.label} keeps {kept}, and that determines the input."
        return found and proved(reason, "normalisation", proof=found.proof)

    def recovery(self, graph: Map, box: Box) -> Finding | None:
        """Skips and coupling layers, with a lemma for each injective part whose output is known."""
        joins = any(len(layer.sources) > 1 for layer in graph.layers)
        boxes = enclosures(graph, box) if joins else None
        if boxes is None:
            return None
        state, lemmas = Recovery(graph, boxes, Context(steps=20_000_000)), list[dict[str, Any]]()
        while not state.run({lemma["stop"]: lemma["start"] for lemma in lemmas}):
            lemma = next(self.recovery_lemmas(state, {lemma["stop"] for lemma in lemmas}), None)
            if lemma is None:
                return None
            lemmas.append(lemma)
        kept = graph.layers[-1].op == "concat" and 0 in graph.layers[-1].sources
        reason = "The output holds the input itself." if kept else "The output gives back the input, part by part."
        return proved(reason, "recovery", lemmas=lemmas)

    def recovery_lemmas(self, state: Recovery, done: set[int]) -> Iterator[dict[str, object]]:
        graph = state.graph
        for stop in range(len(graph.layers) - 1, 0, -1):
            layer = graph.layers[stop - 1]
            partly = layer.op == "activation" and not state.known[stop] <= state.known[layer.sources[0]]
            if stop in done or not (partly or state.is_whole(stop)):
                continue
            for start in range(stop - 1, -1, -1) if state.is_whole(stop) else layer.sources:
                part = (
                    None
                    if state.is_whole(start) or graph.sizes[start] > layer.size
                    else attempt(graph.part)(start, stop)
                )
                inputs = proper(state.boxes[start])
                if part and (found := self.prove(part, inputs, thorough=False)):
                    yield {"start": start, "stop": stop, "domain": spell(inputs), "proof": found.proof}

    def relu_layer(self, graph: Map, box: Box) -> Finding | None:
        """Linear layers and then a ReLU, decided by branch and bound."""
        *linear, last = graph.layers
        shape = linear_pieces(last["expression"]) if has_flats(last) else None
        if not shape or len(shape.knots) != 1 or not linear or any(layer.op not in LINEAR for layer in linear):
            return None
        region = Region(box, graph.inputs, self.rng)
        if graph.inputs > 8 and next(flat_points(graph, len(graph.layers), region), None) is not None:
            return None
        arrangement = read_arrangement(graph, box, Context(steps=20_000_000))
        reason = f"In every cell of the ReLU layer's hyperplanes, the active rows have the full rank {graph.inputs}."
        for careful in (False, True):
            try:
                tree = CellSearch(arrangement, box, careful).prove()
            except Stopped as stopped:
                found = None if stopped.point is None else local_collisions.collide_near(graph, region, stopped.point)
                self.stumble(graph, box, found)
                if found or stopped.point is None:
                    return None
                continue
            confirm = guessed if len(tree["evidence"]["clauses"]) > MAX_CHECKED_CLAUSES else checked
            if found := confirm(graph, box, Finding("proved", tree, reason)):
                return found
        return None

    def cell_pairs(self, graph: Map, box: Box) -> Finding | None:
        units = [layer for layer in graph.layers if layer.op not in LINEAR]
        count = sum(layer.size for layer in units)
        cells = sum(math.comb(count, k) for k in range(graph.inputs + 1)) if graph.inputs <= 8 else math.inf
        if not units or not all(map(is_piecewise_linear, units)) or cells > MAX_CELLS:
            return None
        try:
            trees = PairSearch(double(graph, box, Context())).prove()
        except Stopped as stopped:
            if stopped.point is not None:
                pair = stopped.point[: graph.inputs], stopped.point[graph.inputs :]
                region = Region(box, graph.inputs, self.rng)
                self.stumble(graph, box, distant_collisions.exact_pair(graph, len(graph.layers), region, pair))
            return None
        reason = "It is piecewise linear, and in no pair of its cells can two different inputs have one output."
        return checked(graph, box, Finding("proved", trees, reason))

    def formula_stage(self, graph: Map, box: Box) -> Finding | None:
        found = self.by_formula(graph, box) if [layer.op for layer in graph.layers] == ["formula"] else None
        return found if found and found.verdict == "proved" else None

    def by_formula(self, graph: Map, box: Box) -> Finding | None:
        """A small graph, written out and handed to the searches about formulas."""

        def search() -> Finding | None:
            written = Formula(graph.inputs, formula_map(graph, Context()).layers[0]["expressions"])
            answer = formula.injectivity(written, tuple(spell(spread(box, graph.inputs))), self.collide)
            if answer.certificate is None:
                return None
            verdict = answer.certificate["verdict"]
            lemma = proof(answer.certificate["rule"], **answer.certificate["evidence"])
            by = proof("injective-formula" if verdict == "proved" else "colliding-formula", proof=lemma)
            pair = answer.fields.get("witness")
            witness = pair and ([rational(exact(x)) for x in pair["x"]], [rational(exact(y)) for y in pair["y"]])
            return checked(graph, box, Finding(verdict, by, answer.reason, witness=witness))

        formulas_only = [layer.op for layer in graph.layers] == ["formula"]
        small = total_work(graph) * graph.inputs**2 <= MAX_FORMULA_WORK and not matrices.is_linear(graph)
        return self.remember("formula", graph, box, search) if small or formulas_only else None

    def stumble(self, graph: Map, box: Box, found: Finding | None) -> None:
        if found:
            self.stumbled[self.key(graph, box)] = found


def span(graph: Map) -> str:
    first, last = graph.layers[0].label, graph.layers[-1].label
    return first if first == last else f"{first} to {last}"
