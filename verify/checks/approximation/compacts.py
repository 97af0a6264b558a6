"""The metric of uniform convergence on compact sets, D(f, g) = Σ 2^-k s_k / (1 + s_k)."""

import math
from fractions import Fraction

from verify import figures
from verify.certificates import certificate, proof
from verify.checks.approximation.answers import comparison_plots
from verify.checks.approximation.bounding import QUICK, round_up
from verify.checks.approximation.box import Box
from verify.checks.approximation.goals import Euclidean, definedness
from verify.checks.approximation.search import search, written_down
from verify.kernel.expressions import Expression
from verify.kernel.rules.approximation.bounds import CLOSE_ON_COMPACTS
from verify.maps.domain import read_domain
from verify.maps.formula import Formula
from verify.results import Proposal
from verify.statements import sentence
from verify.statements.phrases import short


def close_on_compacts(target: Formula, activation: Expression, tolerance: Fraction, seed: int) -> Proposal:
    """Fit on the cube beyond which the terms sum to half the tolerance, and certify the error on each smaller cube."""
    terms = max(1, math.ceil(math.log2(2 / tolerance)))
    goals = [
        Euclidean(target, Box((f"[{-k},{k}]",) * target.inputs), tolerance / 2, "shallow") for k in range(1, terms + 1)
    ]
    outcome = search(goals[-1], [activation], seed, QUICK)
    network = outcome.chosen.core
    inner = [written_down(goal, [network], seed, QUICK).certified for goal in goals[:-1]]
    cubes = [cube for cube in (*inner, outcome.certified) if cube is not None]
    total = Fraction(1, 2**terms) + sum(cube.bound / (1 + cube.bound) / 2**k for k, cube in enumerate(cubes, 1))
    bound = min(round_up(float(total)), tolerance)
    statement = CLOSE_ON_COMPACTS(network.statement(), target.outputs, target.inputs, bound)
    claim = sentence(statement)
    if len(cubes) < terms or total > tolerance:
        return Proposal("compacts", claim, "The budget ran out. Try a larger tolerance or another activation.")
    lemmas = [{"bound": c.bound, "proof": proof(c.certificate["rule"], **c.certificate["evidence"])} for c in cubes]
    by = proof("nested-cubes", cubes=lemmas, defined=definedness(target, read_domain(None, target.inputs)))
    whole = certificate(statement, "proved", by)
    reason = (
        f"Certified: Taylor models bound the error on the cubes [-k, k] up to k = {terms}. The later terms sum to less"
        f" than 2^-{terms} however large the error is there, so D says nothing about those inputs."
    )
    wider = Box((f"[{-2 * terms},{2 * terms}]",) * target.inputs)
    table = figures.table(
        "The first terms", ["k", "certified bound on s_k"], [(k, short(c.bound)) for k, c in enumerate(cubes, 1)]
    )
    fields = {"bound": bound, "plots": comparison_plots(wider, goals[0].values, network), "tables": [table]}
    return Proposal("compacts", claim, reason, whole, fields=fields)
