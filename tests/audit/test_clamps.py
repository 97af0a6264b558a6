import numpy as np
import pytest
from support.targets import cells

import verify
from verify.audit.clamps import read_clamps
from verify.reference import poincare, spd


def projected(v, c):
    y = poincare.exp0(v, c)
    return y / np.maximum(np.sqrt(c) * np.linalg.norm(y, axis=-1, keepdims=True) / 0.996, 1)


def audit(op, function, *clamps):
    return verify.run_audit({"OPS": {op: function}, "CLAMPS": list(clamps)}, dtype="float64")


def test_a_declared_clamp_explains_only_the_value_that_it_predicts():
    run = audit("poincare.exp0", projected, {"result": "radius", "max": 0.996})
    assert (cells(run, "clamped"), cells(run, "wrong")) == ({"value/boundary"}, set())
    for other in ({"max": 0.99}, {"max": 0.996, "dtype": "float32"}, {"max": 0.996, "ops": "sphere.*"}):
        assert "value/boundary" in cells(audit("poincare.exp0", projected, {"result": "radius", **other}), "wrong")


def test_a_point_s_finding_gives_the_geodesic_error_too():
    finding = next(result for result in audit("poincare.exp0", projected) if "cause" in result.fields)
    (got,), (right,) = finding["got"], finding["right"]
    assert finding["error"] < 0.005
    assert finding["geodesic_error"] == pytest.approx(2 * abs(np.arctanh(got) - np.arctanh(right)), rel=1e-4)


def test_a_clamp_at_a_fixed_gap_from_the_boundary_depends_on_the_curvature():
    def inside(v, c):
        y = poincare.exp0(v, c)
        return y / np.maximum(np.linalg.norm(y, axis=-1, keepdims=True) / (c**-0.5 - 1e-4), 1)

    run = audit("poincare.exp0", inside, {"result": "gap", "min": 1e-4})
    assert "value/boundary" in cells(run, "clamped")
    assert not cells(run, "wrong")
    assert cells(audit("poincare.exp0", inside, {"result": "radius", "max": 1 - 1e-4}), "wrong")


def test_a_clamp_on_the_inputs():
    run = audit("spd.logeig", lambda x: spd.logeig(spd.reeig(x, np.array(1e-8))), {"inputs": "eigenvalue", "min": 1e-8})
    assert "value/small-scale" in cells(run, "clamped")
    assert not cells(run, "wrong")


@pytest.mark.parametrize(
    ("declared", "message"),
    [
        ({"poincare.exp": 0.9}, "CLAMPS is a list"),
        ([{"result": "radius"}], 'needs a number "min" or "max"'),
        ([{"result": "radius", "max": "0.9"}], 'needs a number "min" or "max"'),
        ([{"result": "norm", "max": 1}], "radius, eigenvalue, value"),
        ([{"result": "radius", "max": 1, "op": "x"}], "keys among"),
        ([{"result": "radius", "max": 1, "ops": "ball.*"}], r"CLAMPS\[0\]: unknown operation 'ball.\*'"),
        ([{"result": "radius", "max": 1, "dtype": "int8"}], "matches none"),
    ],
)
def test_a_malformed_clamp_is_refused(declared, message):
    with pytest.raises(verify.InputError, match=message):
        read_clamps(declared)
