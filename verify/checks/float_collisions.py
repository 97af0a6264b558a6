"""Distinct floats that a model maps to identical outputs. This says nothing about the map over the real numbers."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice

import numpy as np

from verify.certificates import certificate, exact, proof
from verify.checks.findings import holds, show_pair, total_work
from verify.checks.injectivity.boxes import Region, read_sides
from verify.checks.injectivity.proposals import stated_domain
from verify.errors import InputError
from verify.kernel.layers.claims import ROUNDED_INJECTIVE
from verify.kernel.rules.networks.collision import FORMATS
from verify.maps import forward
from verify.maps.graph import Graph
from verify.maps.numeric import Floats
from verify.maps.spec import suggestion
from verify.results import Proposal
from verify.statements import sentence

SIZES = (1, 2, 5, 10, 20, 50, 100, 1e3, 1e4, 1e6)
SEARCH_WORK = 2**34
KERNEL_STEPS = 20_000_000
MAX_CONFIRMATIONS = 16


def rounded(x: Floats, dtype: str) -> Floats:
    """The nearest numbers of the dtype, as float64; infinite where they overflow."""
    precision, top = FORMATS[dtype]
    exponents = np.maximum(np.frexp(x)[1], 2 - top) - precision
    nearest = np.ldexp(np.round(np.ldexp(x, -exponents)), exponents)
    return np.where(np.frexp(nearest)[1] > top + 1, np.inf, nearest)


def _candidates(region: Region, dtype: str) -> Iterator[tuple[Floats, Floats]]:
    """Pairs that saturate a unit, then pairs whose difference may be absorbed, and last neighbouring floats."""
    m, precision = len(region.low), FORMATS[dtype][0]
    first = np.eye(1, m)[0]
    for size in SIZES:
        for direction in (np.ones(m), -np.ones(m), region.rng.choice([-1.0, 1.0], m)):
            yield size * direction, size * direction * (1 + 0.2 * first)
    for bits in (*range(2, precision + 16, 2), FORMATS[dtype][1] + precision - 2):
        for x in (region.clip(np.zeros(m)), region.sample(), region.clip(region.sample(1e4) * 1e4)):
            yield x, x - np.sign(x[0] - region.centre[0] - 1e-300) * 2.0**-bits * first
    for x in (rounded(point, dtype) for point in region.samples(256)):
        k = int(region.rng.integers(m))
        yield x, x + np.eye(1, m, k)[0] * np.ldexp(1.0, np.frexp(x[k])[1] - precision)


def _meeting_layer(graph: Graph, pair: Floats, dtype: str) -> int | None:
    """The first cut at which the pair is equal, when each layer's output is rounded and none overflows."""
    values = [pair]
    for layer in graph.exact.layers:
        values.append(rounded(forward.apply(layer, [values[k] for k in layer.sources], 2), dtype))
    if not all(np.isfinite(value).all() for value in values):
        return None
    return next((cut for cut in graph.cuts()[1:] if np.array_equal(*values[cut])), None)


def _collisions(graph: Graph, region: Region, dtype: str) -> Iterator[tuple[Floats, int | None]]:
    """Pairs that collide when the graph is rounded, with their cut; for an unknown graph, every pair."""
    for candidate in islice(_candidates(region, dtype), max(SEARCH_WORK // (1 + total_work(graph.exact)), 48)):
        pair = rounded(np.array(candidate), dtype)
        if np.isfinite(pair).all() and region.holds(pair) and not np.array_equal(*pair):
            layer = None if graph.unknown else _meeting_layer(graph, pair, dtype)
            yield from [(pair, layer)] if layer or graph.unknown else []


def float_collisions(graph: Graph, domain: Sequence[str], dtype: str, seed: int) -> Proposal:
    """Whether distinct inputs stay distinct in the dtype. The kernel checks a pair, and the model is run on it."""
    if dtype not in FORMATS:
        raise InputError(f"the dtype {dtype[:40]!r} is unknown; {suggestion(dtype, FORMATS)}")
    box = read_sides(domain)
    statement = ROUNDED_INJECTIVE(graph.statement(), stated_domain(box, graph.inputs), dtype)
    claim = sentence(statement, *graph.notes)
    answer = Proposal(f"dtype/{dtype}", claim, "No such pair was found among those tried.", fields={"dtype": dtype})
    with np.errstate(all="ignore"):
        found = _collisions(graph, Region(box, graph.inputs, np.random.default_rng(seed)), dtype)
        for pair, layer in islice(found, MAX_CONFIRMATIONS * (4 if graph.unknown else 1)):
            outputs = graph.run(pair, dtype) if graph.run else None
            if outputs is not None and not (np.isfinite(outputs).all() and np.array_equal(*outputs)):
                continue
            inputs = show_pair(*pair)
            reason = f"{inputs} have identical outputs in {dtype}" + " when the model itself is run" * (
                outputs is not None
            )
            fields = {"dtype": dtype, **_witness(graph, pair)}
            by = proof("rounded-collision", x=pair[0], y=pair[1], layer=layer)
            if layer and holds(ROUNDED_INJECTIVE(graph.exact, box, dtype), "refuted", by, KERNEL_STEPS):
                reason += ". Over the real numbers they may well differ."
                return replace(answer, reason=reason, certificate=certificate(statement, "refuted", by), fields=fields)
            if outputs is not None:
                answer = replace(answer, reason=f"{reason}, but the kernel cannot confirm that.", fields=fields)
                if graph.unknown or total_work(graph.exact) > KERNEL_STEPS:
                    break
    return answer


def _witness(graph: Graph, pair: Floats) -> dict[str, object]:
    shape = {"input_shape": list(graph.input_shape)} if graph.input_shape and len(graph.input_shape) > 1 else {}
    return {"witness": {name: list(map(exact, row)) for name, row in zip("xy", pair.tolist(), strict=True)}, **shape}
