"""The cells of piecewise-linear graphs: their inequalities, ranks and Jacobians, against direct computation."""

import operator
from fractions import Fraction
from itertools import product

import numpy as np
import pytest
from flint import arb, arb_mat, fmpq, nmod_mat
from scipy.linalg import null_space
from support.guards import not_proved
from support.networks import gaussian, network, scale

from verify.certificates import certificate, proof, submit
from verify.kernel.claims import INJECTIVE
from verify.kernel.core import Context
from verify.kernel.intervals import read_box
from verify.kernel.layers.linear import unfold
from verify.kernel.rules.networks import cell_pairs, projection, relu_layer
from verify.maps.graph import affine
from verify.maps.tangents import linearise

WEIGHT, BIAS = np.array([[2, -3, 5], [-4, 7, 3]]), np.array([6, -5])
RELATIONS = {"=": operator.eq, ">=": operator.ge, ">": operator.gt}


@pytest.mark.parametrize(("name", "knot", "active"), [("max(x, -2)", -2, 1), ("min(x, 3)", 3, -1)])
def test_an_arrangement_has_a_row_for_each_unit_and_each_finite_face(name, knot, active):
    graph, box = network(3, affine(WEIGHT, BIAS), name).exact, read_box(["[2,5]", "(-inf,7]", "[-3,4]"])
    units = active * np.column_stack([BIAS - knot, WEIGHT])
    faces = [[1, 0, 0, 0], [-2, 1, 0, 0], [5, -1, 0, 0], [7, 0, -1, 0], [3, 0, 0, 1], [4, 0, 0, -1]]
    assert relu_layer.read_arrangement(graph, box, Context()).rows == [*units.tolist(), *faces]


def test_rows_are_contradictory_if_their_one_dependence_has_one_sign():
    for rows in np.random.default_rng(0).integers(-2, 3, (200, 3, 2)):
        dependences = null_space(rows.T).round(9)
        expected = dependences.shape[1] == 1 and not dependences.min() < 0 < dependences.max()
        assert relu_layer.is_contradictory(rows.tolist()) == expected


def residues(rows):
    return nmod_mat(*rows.shape, rows.ravel().tolist(), relu_layer.PRIME)


def test_choices_are_complete_if_each_gives_full_rank():
    rng = np.random.default_rng(0)
    for missing, count in [*product(range(4), repeat=2)] + [(2, 2), (3, 3)] * 100:
        seen, choices = np.triu(rng.integers(2, 5, (3 - missing, 3))), rng.integers(-3, 4, (count, 2, 3))
        ranks = {np.linalg.matrix_rank(np.vstack([np.zeros(3), seen, *rows])) for rows in product(*choices)}
        basis = relu_layer.unseen(residues(seen))
        assert relu_layer.complete(basis, list(map(residues, choices))) == (missing == count and ranks == {3})


@pytest.mark.parametrize(
    ("group", "sure"),
    [
        ([[8, 2, -3]], True),  # zero at the corner (2, 4)
        ([[7, 2, -3]], False),
        ([[-4, 2, 0]], True),
        ([[4, 2, -6], [-6, -3, 9]], True),  # one hyperplane, from both sides
        ([[4, 2, -6], [-5, -3, 9]], True),
        ([[4, 2, -6], [-7, -3, 9]], False),
        ([[4, 2, -6], [5, -3, 8]], False),
        ([[4, 2, -6], [5, 0, 0]], False),
    ],
)
def test_a_direction_is_sure_if_its_rows_leave_no_gap(group, sure):
    assert relu_layer.is_sure(group, read_box(["[2,5]", "[-3,4]"])) == sure


def test_a_clause_may_use_the_constant_row_and_no_row_beyond_its_own():
    statement = INJECTIVE(network(1, affine([[2], [-3]], [5, 7]), "relu").statement(), ["(-inf,inf)"])
    evidence = {"clauses": [[[2], [0, 1]]], "sure": [], "tree": [[0]]}
    assert submit(certificate(statement, "proved", proof("relu-cells", **evidence))).verdict == "proved"
    for change in ({"clauses": [[[3], [0, 1]]]}, {"clauses": [[[], [2]]]}, {"sure": [[2]]}, {"tree": [[1]]}):
        not_proved("an integer", statement, "relu-cells", **evidence | change)


def test_two_inputs_meet_the_constraints_of_their_own_cells_and_no_others():
    graph = network(2, affine([[2, -1], [1, 3]], [3, -4]), "min(max(x, -2), 5)", [[2, 3]])
    system = cell_pairs.double(graph.exact, read_box(["[-3,4)", "(-2,5]"]), Context())
    grid = np.array(list(product([-4, -3, -1, 2, 4], [-2, 1, 3, 5, 6])))
    _, arguments, units, outputs = graph.values(grid)
    inside = [-3 <= a < 4 and -2 < b <= 5 for a, b in grid]

    def meets(constraints, vector):
        return all(RELATIONS[relation](sum(map(operator.mul, row, vector)), 0) for row, relation in constraints)

    for i, j in product(range(len(grid)), repeat=2):
        vector = [1, *map(int, [*grid[i], *units[i], *grid[j], *units[j]])]
        assert meets(system.common, vector) == (inside[i] and inside[j] and outputs[i, 0] == outputs[j, 0])
        assert [sum(map(operator.mul, gap, vector)) for gap in system.gaps] == (grid[i] - grid[j]).tolist()
        if i == (2 * j) % len(grid):
            for cases, t in zip(system.cases, [*arguments[i], *arguments[j]], strict=True):
                assert [meets(case, vector) for case in cases] == [t <= -2, -2 < t <= 5, t > 5]


@pytest.mark.parametrize("tree", [[[3, "1"]], {"unit": 2, "cases": []}])
def test_a_tree_names_only_its_own_constraints_and_units(tree):
    not_proved("an integer", INJECTIVE(network(1, "relu").statement(), ["(-inf,inf)"]), "cell-pairs", trees=[tree])


def test_the_root_of_a_bounded_box_is_the_box():
    ((t, *sides),) = projection.roots(read_box(["[-5,2]", "[3,7]"]), 2)
    assert t == (1, 0)
    assert [(centre - radius, centre + radius) for centre, radius in sides] == [(-5, 2), (3, 7)]


def test_a_tiny_cell_has_the_jacobian_of_its_centre():
    first, second = affine(gaussian(4, 2), gaussian(4)), affine(gaussian(5, 4, seed=1), gaussian(5, seed=2))
    graph = network(2, first, scale(-0.75, 3, op="prelu"), second, "relu", affine(gaussian(2, 5, seed=3))).exact
    form = unfold(graph, Context())
    levels = projection.levels(graph, form, Context())
    balls = [(arb_mat(level.arguments), [(arb(a), arb(b)) for a, b in level.slopes]) for level in levels]
    for x in gaussian(20, 2, seed=4).tolist():
        cell = [(fmpq(*Fraction(centre).as_integer_ratio()), fmpq(1, 10**9)) for centre in (1, *x)]
        found = np.array(projection._jacobian(cell, balls, arb_mat(form.outputs)).tolist(), float)
        assert np.allclose(found[:, 1:], linearise(graph, np.array(x))[1])


def crelu_leaf(rows, bias=None):
    """Each row beside its negative, with a leaf that takes one of each pair."""
    weight, count = np.array([sign * np.array(row) for row in rows for sign in (1, -1)]), len(rows)
    statement = INJECTIVE(network(len(rows[0]), affine(weight, bias), "relu").statement(), ["(-inf,inf)"])
    clauses = [[[], [2 * k, 2 * k + 1]] for k in range(count)]
    return statement, {"sure": [], "clauses": clauses, "tree": [list(range(count))]}


def test_a_leaf_of_three_clauses_needs_three_independent_directions():
    statement, evidence = crelu_leaf([[1, 2, 3], [0, 1, 1], [1, 3, 5]])
    assert submit(certificate(statement, "proved", proof("relu-cells", **evidence))).verdict == "proved"
    statement, evidence = crelu_leaf([[1, 2, 3], [0, 1, 1], [1, 3, 4]])
    not_proved("too small a rank", statement, "relu-cells", **evidence)


def test_a_leaf_has_at_most_three_clauses():
    statement, evidence = crelu_leaf(np.eye(4).tolist())
    not_proved("too many clauses", statement, "relu-cells", **evidence)


def test_opposed_rows_with_a_gap_are_not_sure():
    statement, _ = crelu_leaf([[1]], bias=[-1, -1])
    not_proved("may be unseen", statement, "relu-cells", sure=[[0, 1]], clauses=[], tree=[[]])
