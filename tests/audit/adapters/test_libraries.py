"""Each built-in adapter against the real library, at the version that its committed baseline records."""

import importlib.util
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

import verify
from verify.audit.cache import Cache
from verify.audit.dtypes import DTYPES
from verify.audit.judge import Judge
from verify.audit.operations import OPERATIONS
from verify.audit.plan import make_plan
from verify.audit.samples import Sampler
from verify.audit.target import close_worker, find_target

pytestmark = pytest.mark.adapter

BASELINES = Path(__file__).parents[3] / "reports" / "baselines"
# Faults that the general search must flag. Their operations are audited in full, and held to the baseline.
FAULTS = {
    "geoopt": [
        "poincare.dist/float64/value/boundary",
        "poincare.log0/float32/value/tiny",
        "poincare.log0/float32/gradient/origin",
        "poincare.matvec/float64/gradient/zero-weight",
        "poincare.inner/float64/shape/typical",
        "hyperboloid.log/float64/value/nearby",
        "sphere.dist/float32/value/nearby",
        "sphere.exp/float64/gradient/zero-tangent",
        "stereographic.dist/float64/value/antipodal",
        "stiefel.exp/float64/value/typical",
        "stiefel.tangent/float64/value/typical",
        "spd.dist/float64/gradient/identity",
    ],
    "hypll": [
        "poincare.dist/float32/value/boundary",
        "poincare.fc/float32/value/large-weight",
        "poincare.inner/float64/shape/typical",
    ],
    "spd_learn": [
        "spd.dist/float32/value/small-scale",
        "spd.logeig/float32/batch/mixed",
        "matrix.logm/float64/hessian/typical",
    ],
    "pyriemann": ["spd_bures_wasserstein.dist/float64/value/nearby"],
    "torch": ["matrix.expm/float32/value/skew", "layer.softplus/float64/value/positive-tail"],
    "scipy": ["matrix.expm/float64/value/symmetric", "grassmann.dist/float64/value/cut-locus"],
    "geomstats": [
        "poincare.dist/float64/value/tiny",
        "poincare.log/float64/batch/mixed",
        "so3.log/float64/value/cut-locus",
        "grassmann.dist/float64/value/right-angle",
    ],
    "pymanopt": [
        "poincare.log/float64/value/coincident",
        "sphere.dist/float64/value/nearby",
        "grassmann.dist/float64/value/nearby",
    ],
    "kornia": ["quaternion.exp/float64/hessian/identity"],
    "roma": ["so3.dist/float32/value/cut-locus", "so3.project/float32/gradient/small-scale"],
    "pypose": [
        "se3.exp/float32/value/tiny",
        "se3.exp/float32/gradient/typical",
        "align.rigid/float64/value/three-points",
    ],
    "pytransform3d": ["so3.log/float64/value/cut-locus", "so3.project/float64/value/typical"],
    "hyperbolix": ["poincare.dist/float64/hessian/coincident", "poincare.mlr/float32/value/boundary"],
    "jax": ["so3.exp/float32/gradient/identity", "layer.gelu_tanh/float32/value/negative-tail"],
    "torch_distributions": ["normal_cdf/float32/value/whole"],
    "torch_losses": ["binary_cross_entropy_with_logits/float64/value/tails"],
    "torch_norms": ["layer_norm/float32/value/huge"],
    "nflows": ["tanh/float32/log-det/uniform", "quadratic_spline/float32/round-trip/uniform"],
    "zuko": ["signed_power/float32/value/zero"],
}

# These are wrong on easy inputs, and by no convention.
OTHER_FORMULAS = {
    "geoopt": {"stiefel.exp", "stiefel.tangent"},
    "pypose": {"align.rigid"},
}


@pytest.fixture(params=FAULTS)
def library(request):
    if importlib.util.find_spec(
        request.param.partition("_")[0] if "torch_" in request.param else request.param
    ) is None and not os.environ.get("VERIFY_REQUIRE_ADAPTERS"):
        pytest.skip(f"{request.param} is not installed")
    yield request.param
    close_worker()


def test_every_operation_follows_our_conventions(library):
    plan = make_plan(find_target(library))
    assert plan.operations
    for name in (name for name in plan.operations if name not in plan.functions):
        judge = Judge(plan.target.connect(), OPERATIONS[name], DTYPES["float64"], (), Cache())
        errors = [trial.error for trial in judge.trials(Sampler(judge.operation, judge.dtype, 0).easy())]
        assert errors, name
        assert (max(errors) > 1e-5) == (name in OTHER_FORMULAS.get(library, ())), name


def test_the_known_faults_are_found_and_no_others(library, tmp_path):
    found = {}
    for dtype in sorted({id.split("/")[1] for id in FAULTS[library]}):
        ops = [id.split("/")[0] for id in FAULTS[library] if dtype in id]
        run = verify.run_audit(
            library, ops=ops, dtype=dtype, baseline=BASELINES / f"{library}.json", out=tmp_path / dtype
        )
        found |= {result.id: result for result in run}
    assert [id for id in FAULTS[library] if found[id].verdict != "wrong"] == []
    # Each kind of processor has its own BLAS kernels, so a known fault may show in one more region.
    known = set().union(*json.loads((BASELINES / f"{library}.json").read_text())["cells"].values())
    new = [id for id, result in found.items() if "fails" in result.fields]
    assert [id for id in new if id.rpartition("/")[0] not in known] == []
    assert len(new) <= 2, new
    last = found[FAULTS[library][-1]]
    script = tmp_path / last["dtype"] / last["script"]
    done = subprocess.run([sys.executable, "-I", script], capture_output=True, text=True, timeout=300, check=False)
    assert done.stderr.splitlines()[-1].startswith("AssertionError")


@pytest.mark.parametrize("library", ["normflows"], indirect=True)
def test_sound_flows_pass_their_laws(library):
    verify.assert_accurate(library, ops="affine,planar,logit", dtype="float32", aspects="round-trip,log-det")


@pytest.mark.parametrize("library", ["jax"], indirect=True)
def test_what_was_compiled_is_used_again_and_hides_no_change(library, tmp_path, monkeypatch):
    monkeypatch.setenv("VERIFY_CACHE", str(tmp_path))
    adapter = tmp_path / "adapter.py"

    def audit(formula):
        adapter.write_text(f'import jax.numpy as jnp\nFRAMEWORK = "jax"\nOPS = {{"layer.tanh": lambda x: {formula}}}')
        run = verify.run_audit(adapter, dtype="float32")
        return {result.id: result.verdict for result in run}, set(tmp_path.glob("compiled-by-jax/*"))

    verdicts, compiled = audit("jnp.tanh(x)")
    assert compiled
    assert verdicts["layer.tanh/float32/value/typical"] == "accurate"
    assert audit("jnp.tanh(x)") == (verdicts, compiled)
    assert audit("jnp.tanh(x) * 1.001")[0]["layer.tanh/float32/value/typical"] == "wrong"
