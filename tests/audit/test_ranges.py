"""A stated range holds on the audit's own findings, and on inputs that it never saw."""

import math

import mpmath
import numpy as np
import pytest

import verify
from verify.audit.conditions import measure
from verify.audit.operations import OPERATIONS
from verify.reference import hyperboloid, poincare


def by_arcosh(x, y, c):
    squares = [c * (each * each).sum(-1) for each in (x - y, x, y)]
    return np.arccosh(1 + 2 * squares[0] / ((1 - squares[1]) * (1 - squares[2]))) / np.sqrt(c)


def exact_distance(x, y):
    x, y = mpmath.matrix(x.tolist()), mpmath.matrix(y.tolist())
    return 2 * mpmath.asinh(mpmath.norm(x - y) / mpmath.sqrt((1 - mpmath.norm(x) ** 2) * (1 - mpmath.norm(y) ** 2)))


def inside(where, measures):
    return all(
        (low is None or low <= measures[name][0]) and (high is None or measures[name][1] <= high)
        for name, (low, high) in where.items()
    )


@pytest.fixture(scope="module")
def distance():
    return verify.run_audit({"poincare.dist": by_arcosh}, dtype="float32")


def test_a_range_states_the_conditions_that_it_needs(distance):
    (entry,) = distance.fields["ranges"]
    assert [holds["digits"] for holds in entry["holds"]] == [5, 3]
    where = entry["holds"][1]["where"]
    assert where.keys() == {"radius", "separation"}
    assert (where["radius"][0], where["separation"][1]) == (0, None)
    assert where["radius"][1] > 5
    assert f"3 digits where radius ≤ {where['radius'][1]:g}, separation ≥ {where['separation'][0]:g}" in entry["range"]


def test_no_finding_contradicts_a_range(distance):
    findings = [result for result in distance if result["aspect"] == "value" and "inputs" in result.fields]
    assert findings
    for finding in findings:
        measures = measure(OPERATIONS["poincare.dist"], tuple(map(np.array, finding["inputs"].values())))
        for holds in distance.fields["ranges"][0]["holds"]:
            assert not inside(holds["where"], measures) or finding["error"] <= 10.0 ** -holds["digits"]


def test_a_range_holds_on_fresh_inputs(distance):
    random, tried = np.random.default_rng(1), 0
    for holds in distance.fields["ranges"][0]["holds"]:
        (_, radius), (separation, _) = holds["where"]["radius"], holds["where"]["separation"]
        for _ in range(300):
            u, v = (each / np.linalg.norm(each) for each in random.standard_normal((2, 1, 3)))
            x = u * math.tanh(radius * random.uniform(0.2, 1) ** 0.5 / 2)
            y = poincare.add(x, v * math.tanh(separation * 10 ** random.random() / 2), np.array(1.0))
            x, y = x.astype("f4"), y.astype("f4")
            if 2 * math.atanh(np.linalg.norm(y)) <= radius:
                with mpmath.workdps(40):
                    error = abs(float(by_arcosh(x, y, np.float32(1))[0]) / exact_distance(x[0], y[0]) - 1)
                assert error <= 10.0 ** -holds["digits"]
                tried += 1
    assert tried > 200


def test_a_result_that_can_cancel_is_a_condition():
    run = verify.run_audit({"sphere.inner": lambda x, u, v: (u * v).sum(-1)}, dtype="float32")
    assert all(holds["where"]["cosine"][0] > 0 for holds in run.fields["ranges"][0]["holds"])


@pytest.mark.parametrize(
    ("factor", "holds", "words"),
    [(1, [{"digits": 12, "where": {}}], "12 digits on every input tried"), (1.01, [], "no range found that keeps 8")],
)
def test_everywhere_and_nowhere(factor, holds, words):
    (entry,) = verify.run_audit({"layer.tanh": lambda x: np.tanh(x) * factor}, dtype="float64").fields["ranges"]
    assert entry["holds"] == holds
    assert entry["range"].startswith(words)


@pytest.mark.parametrize("space", [poincare, hyperboloid])
def test_radii_separations_and_lengths_are_geodesic_at_unit_curvature(space):
    c, name = np.array(4.0), space.__name__.rpartition(".")[2]
    x, y = np.array([[0.3, 0.1]]), np.array([[-0.1, 0.2]])
    radius = 2 * math.atanh(2 * math.hypot(0.3, 0.1))
    if space is hyperboloid:
        x, y = hyperboloid.from_ball(x, c), hyperboloid.from_ball(y, c)
    measures = measure(OPERATIONS[f"{name}.transport"], (x[0], y[0], space.log(x, y, c)[0], c))
    assert measures["radius"][1] == pytest.approx(radius)
    assert [measures["separation"][0], measures["length"][0]] == pytest.approx([2 * space.dist(x, y, c)[0]] * 2)
