"""Functions that cannot be recorded: references, laws, domains, bad input, and every way to name a function."""

import json
import math
import subprocess
import sys

import mpmath
import numpy as np
import pytest

import verify
from verify.audit.dtypes import DTYPES
from verify.audit.functions.declared import Function
from verify.audit.functions.domains import Domain, inferred
from verify.audit.functions.laws import distance_from
from verify.audit.samples import Sampler
from verify.cli.main import execute
from verify.maps.spaces import read_space

pytest_plugins = ["pytester"]
LAYER = "import numpy as np\n\ndef shrink(x):\n    return np.log(1 + x)\n\ndef grow(y):\n    return np.expm1(y)\n"


def audit(function, *inputs, **options):
    return verify.run_audit(function, inputs=inputs, **{"framework": "numpy", "dtype": "float32"} | options)


def wrong(run):
    return {(cell["aspect"], cell["region"]) for cell in run if cell.verdict in ("wrong", "error")}


def aspects(run):
    return {aspect for aspect, _ in wrong(run)}


def fails(script):
    done = subprocess.run([sys.executable, "-I", script], capture_output=True, text=True, check=False)
    assert done.returncode == 0 or "AssertionError" in done.stderr, done.stderr
    return done.returncode != 0


@pytest.mark.parametrize("reference", ["log1p(x)", lambda x: [mpmath.log(1 + entry) for entry in x]])
def test_a_reference_tells_the_stable_form_from_the_other(reference):
    assert ("value", "tiny") in wrong(audit(lambda x: np.log(1 + x), "(-1,9]^2", reference=reference))
    assert not wrong(audit(np.log1p, "(-1,9]^2", reference=reference))


def test_a_reference_that_absorbs_a_term_at_low_precision_accuses_nobody():
    run = audit(
        lambda x: np.logaddexp(x, 0), "[-700,0]", reference=lambda x: mpmath.log(1 + mpmath.exp(x)), dtype="float64"
    )
    assert not wrong(run)


@pytest.mark.parametrize("reference", [math.exp, lambda x: mpmath.exp(x) + mpmath.mpf(1) / mpmath.mp.prec])
def test_a_reference_that_is_not_exact_judges_nothing(reference):
    run = audit(np.exp, "[-1,1]", reference=reference)
    assert {cell.verdict for cell in run} == {"skipped"}
    assert "reference" in run[0].reason
    assert run[0]["fails"]


def test_without_a_reference_the_rest_is_judged_and_the_report_says_what_is_not():
    def leaky(x):
        x -= x.mean(axis=0) / 4
        return x

    run = audit(leaky, "[-2,2]^2")
    assert aspects(run) == {"batch", "mutation"}
    assert run.fields["ranges"][0]["left_out"].keys() == {"value", "gradient", "hessian", "jump"}
    with pytest.raises(AssertionError, match=r"no value was judged\. A NumPy function cannot be recorded"):
        verify.assert_accurate(np.sin, ["R"], framework="numpy")


def test_a_batch_as_long_as_another_axis_is_tried():
    assert wrong(audit(lambda x: x.T if len(x) == x.shape[1] else x, "[-2,2]^7")) == {("batch", "mixed")}


@pytest.mark.parametrize(
    ("function", "inverse", "domain"),
    [
        (np.tanh, np.arctanh, "R^2"),
        (np.tanh, lambda y: np.arctanh(np.clip(y, -1 + 2.0**-24, 1 - 2.0**-24)), "[-50,50]"),
        (np.exp, np.log, "R^2"),
        (np.cos, np.arccos, "[0,3]"),
        (np.arctan, np.tan, "R^2"),
        (lambda x: x + 1000, lambda y: y - 1000, "R"),
        (lambda x: x**3, np.cbrt, "R"),
    ],
)
def test_a_saturating_round_trip_is_not_wrong(function, inverse, domain):
    run = audit(function, domain, inverse=inverse, aspects="round-trip")
    assert not wrong(run)
    assert {cell.verdict for cell in run} >= {"accurate"}


@pytest.mark.parametrize(
    ("function", "inverse"),
    [(np.expm1, lambda y: np.log(1 + y)), (np.square, np.sqrt), (lambda x: 2 * x, lambda y: np.sqrt(-y * y - 1))],
)
def test_a_wrong_inverse_is_found(function, inverse):
    assert aspects(audit(function, "[-1,1]", inverse=inverse)) == {"round-trip"}


@pytest.mark.parametrize("reference", [None, "sinh(x)"])
def test_a_log_determinant_is_judged(reference):
    def run(log_det):
        return audit(np.sinh, "[-5,5]^2", log_det=log_det, reference=reference, aspects="log-det")

    assert not wrong(run(lambda x: np.log(np.cosh(x)).sum(-1)))
    assert ("log-det", "typical") in wrong(run(lambda x: -np.log(np.cosh(x)).sum(-1)))


def test_the_output_must_lie_in_its_domain_or_on_its_edge():
    def unit(x, epsilon):
        return x / (np.linalg.norm(x.astype(float), axis=-1, keepdims=True) + epsilon).astype(x.dtype)

    assert not wrong(audit(np.tanh, "R^2", output="(-1,1)"))
    assert not wrong(audit(lambda x: unit(x, 0), "nonzero(3)", output="sphere(3)"))
    assert ("output", "tiny") in wrong(audit(lambda x: unit(x, 1e-8), "nonzero(3)", output="sphere(3)"))


@pytest.mark.parametrize(
    "text", ["(0,1)^3", "[-3,3]^(2,2)", "[1,inf)", "(-inf,-2)x[0.1,0.3]", "ball(2)", "so(3)", "spd(2)"]
)
@pytest.mark.parametrize("dtype", DTYPES.values(), ids=DTYPES)
def test_every_sample_lies_in_its_domain(text, dtype):
    space = read_space(text)
    function = Function("f", "numpy", {"x": Domain(space), "y": Domain(space)}, (), ())
    sampler = Sampler(function.operation(), dtype, 0)
    for region in sampler.regions:
        for array in (array for rows in sampler.batches(region)[:2] for row in rows for array in row.arguments):
            slack = 0 if text[0] in "([" else 8 * dtype.eps * np.linalg.norm(array)
            assert distance_from(space, array.ravel()) <= slack, region.name
            assert text != "(0,1)^3" or (array.min() > 0 and array.max() < 1)


@pytest.mark.parametrize(
    ("example", "domain"),
    [
        ([0.6, -0.8], "sphere(2)"),
        ([0.2, 0.3, 0.5], "simplex(3)"),
        ([[2, 1], [1, 2]], "spd(2)"),
        ([[0, -1], [1, 0]], "so(2)"),
        ([[0, 1], [1, -3]], "sym(2)"),
        ([1, 0], "R^2"),
        ([0.5, 3], "(0,inf)^2"),
    ],
)
def test_an_example_gives_its_domain(example, domain):
    assert inferred(np.array([example], dtype=float)).space == read_space(domain)


def test_an_example_is_a_batch_or_a_sample_as_the_function_takes_it():
    def domains(function):
        (entry,) = audit(function, np.arange(-5.5, 6).reshape(4, 3), aspects="shape").fields["ranges"]
        assert entry["inferred"] == ["x"]
        return entry["domains"]

    assert domains(lambda x: x @ np.ones(3, x.dtype)) == {"x": "R^3"}
    assert domains(lambda x: x.sum(axis=(1, 2))) == {"x": "R^(4,3)"}


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ({"inverce": np.log}, "unknown key 'inverce'. Did you mean 'inverse'"),
        ({"inputs": ["bal(3)"]}, "unknown space 'bal'"),
        ({"inputs": ["[1,0]"]}, r"f: .*\[1,0\]|empty"),
        ({"inputs": []}, "1 to 16 arguments"),
        ({"inputs": [[1.0, math.nan]]}, "NaN"),
        ({"inputs": ["R^20000"]}, "the limit is 16,384"),
        ({"function": lambda x: x @ np.ones(2)}, r"raised ValueError.* at .*\.py:\d+. .* x of shape \(1, 3\)"),
        ({"reference": lambda x: x.exp()}, "the reference raised AttributeError.*nested lists"),
        ({"reference": lambda x: x[0]}, "reference gives 1 numbers for one sample, and the function 3"),
        ({"reference": "x1 + x4"}, "the reference takes 4 numbers"),
        ({"reference": "exp(x)", "same_as": np.exp}, "'reference' or 'same_as'"),
        ({"same_as": np.exp}, "same_as must be a function that can be replayed"),
        ({"log_det": lambda x: x}, "log_det gives 3 numbers for one sample, in place of 1"),
        ({"inverse": lambda y, z: y}, "its inverse raised TypeError"),
        ({"output": "so(3)"}, "does not fit a result of shape"),
    ],
)
def test_bad_input_is_one_error_with_its_cause(entry, message):
    with pytest.raises(verify.InputError, match=message):
        verify.run_audit({"f": {"function": np.exp, "inputs": ["R^3"]} | entry}, framework="numpy")


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["layer:shrink"], "needs the domain of each argument"),
        (["layer:absent", "--inputs", "R"], "cannot import name 'absent'"),
        (["absent.py:f", "--inputs", "R"], "there is no file absent.py"),
        (["layer:shrink", "--inputs", "R", "--inverse", "grow; print(1)"], "names no function"),
        (["layer:shrink", "--inputs", "R", "--aspects", "gradiant"], "Did you mean gradient"),
        (["scipy", "--inputs", "R"], "declares its own"),
    ],
)
def test_bad_words_are_exit_2(words, message, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "layer.py").write_text(LAYER)
    assert execute(["audit", *words]) == 2
    assert message in capsys.readouterr().err


def test_a_named_function_has_scripts_a_baseline_and_a_replay(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "layer.py").write_text(LAYER)
    command = ["audit", "layer:shrink", "--inputs", "[0,1]^2", "--reference", "log1p(x)", "--inverse", "layer:grow"]
    command += ["--output", "[0.1,1]", "--dtype", "float32", "--jobs", "1"]
    assert execute([*command, "--out", "first"]) == 1
    results = {cell["id"]: cell for cell in json.loads((tmp_path / "first" / "results.json").read_text())["results"]}
    ids = [f"shrink/float32/{aspect}/tiny" for aspect in ("value", "round-trip", "output")]
    assert [fails(tmp_path / "first" / results[id]["script"]) for id in ids] == [True] * 3
    assert execute([*command, "--out", "second", "--baseline", "first"]) == 0
    assert execute(["replay", "first", ids[1]]) == 1
    (tmp_path / "layer.py").write_text(LAYER.replace("np.log(1 + x)", "np.log1p(x)"))
    assert [fails(tmp_path / "first" / results[id]["script"]) for id in ids] == [False, False, True]
    assert execute(["replay", "first", ids[1]]) == 0


def test_pytest_audits_an_adapters_functions(pytester):
    entry = '{"function": shrink, "inputs": ["[0,1]"], "reference": "log1p(x)"}'
    pytester.makepyfile(adapter=f'{LAYER}\nFRAMEWORK = "numpy"\nFUNCTIONS = {{"shrink": {entry}}}')
    words = ["--audit", "adapter.py", "--audit-dtype", "float32", "--audit-aspects", "value", "-k", "typical or tiny"]
    pytester.runpytest_inprocess("-p", "verify.cli.pytest_plugin", *words).assert_outcomes(passed=1, failed=1)
