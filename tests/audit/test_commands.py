"""`audit`, `replay`, `compare`, `value` and the pytest plugin, as a user runs them."""

import json
import os
import subprocess
import sys
from decimal import Decimal
from pathlib import Path
from xml.etree import ElementTree

import mpmath
import numpy as np
import pytest
from support.targets import write_adapter

import verify
from verify.cli.main import execute

ADAPTER = """
import numpy as np

UNUSED = "not in the script"

def elu(x):
    return np.where(x > 0, x, {negative})

def tanh(x):
    return {tanh}

DTYPES = ["float32"]
OPS = {{"layer.elu": elu, "layer.tanh": tanh, "layer.relu": lambda x: np.maximum(x, 0)}}
"""
FAULTY = ADAPTER.format(negative="np.exp(x) - 1", tanh="np.tanh(x)")
CHANGED = ADAPTER.format(negative="np.expm1(x)", tanh="np.tanh(x, out=x)")
TINY = "layer.elu/float32/value/tiny"
HOSTILE = "<img src=x onerror=alert(1)>[red]'\"\x1b[2J{{7}}"


def audit(adapter, out, *flags):
    return execute(["audit", str(adapter), "--out", str(out), "--jobs", "1", *map(str, flags)])


@pytest.fixture(scope="module")
def faulty(tmp_path_factory):
    folder = tmp_path_factory.mktemp("faulty")
    assert audit(write_adapter(folder, FAULTY), folder / "out") == 1
    return folder / "out"


def run_file(path):
    return subprocess.run([sys.executable, "-I", path], capture_output=True, text=True, timeout=60, check=False)


def test_results_have_the_documented_fields_and_the_range(faulty):
    data = json.loads((faulty / "results.json").read_text(), parse_constant=pytest.fail)
    assert all(r["id"] == "/".join(r[key] for key in ("op", "dtype", "aspect", "region")) for r in data["results"])
    assert {r["aspect"] for r in data["results"]} == {"value", "gradient", "hessian", "batch", "shape", "mutation"}
    assert data["ranges"][1]["range"].startswith("5 digits where magnitude ≥ 0.")
    page = (faulty / "index.html").read_text()
    assert page.index("standalone script") < page.index("<h2>Safe ranges") < page.index('class="heat"')


def test_a_script_stands_alone_fails_and_passes_once_the_fault_is_mended(faulty, tmp_path):
    finding = next(result for result in verify.read_run(faulty) if result.id == TINY)
    done, source = run_file(faulty / finding["script"]), (faulty / finding["script"]).read_text()
    assert (done.returncode, done.stdout) == (1, f"got   {finding['got']}\nright {finding['right']}\n")
    assert not any(word in source for word in ("verify", "UNUSED", "tanh"))
    assert run_file(write_adapter(tmp_path, source.replace("np.exp(x) - 1", "np.expm1(x)"))).returncode == 0


@pytest.mark.parametrize(
    "function",
    [
        lambda x: np.tanh(x, out=x),
        lambda x: np.tanh(x)[None],
        lambda x: np.tanh(x).astype("f8"),
        lambda x: np.tanh(x[::-1]),
    ],
)
def test_faults_of_form_have_scripts_and_replay(function):
    run = verify.run_audit({"layer.tanh": function}, dtype="float32")
    (finding,) = (result for result in run if "cause" in result.fields)
    with pytest.raises(AssertionError):
        exec(finding["source"], {"OPS": {"layer.tanh": function}})
    exec(finding["source"], {"OPS": {"layer.tanh": np.tanh}})
    assert len(finding.fields.get("batch", [])) <= 2
    assert verify.replay(run, finding.id, target={"layer.tanh": function})[0].verdict == "wrong"
    assert verify.replay(run, finding.id, target={"layer.tanh": np.tanh})[0].verdict == "accurate"


@pytest.mark.parametrize("name", ["baseline.json", "results.json"])
def test_known_faults_pass(faulty, tmp_path, name):
    assert audit(faulty.parent / "adapter.py", tmp_path, "--baseline", faulty / name, "--ops", "layer.elu") == 0


def test_a_new_fault_fails_a_mended_one_is_announced_and_compare_shows_both(faulty, tmp_path, capsys):
    out, junit = tmp_path / "out", tmp_path / "junit.xml"
    assert audit(write_adapter(tmp_path, CHANGED), out, "--baseline", faulty, "--junit", junit) == 1
    mended, new = capsys.readouterr().out.split("Mended since the baseline:")[1].split("New faults:")
    assert TINY in mended
    assert "layer.tanh/float32/mutation/typical" in new
    assert execute(["compare", str(faulty), str(out), "--out", str(tmp_path / "both")]) == 0
    rows = {row.id: row for row in verify.read_run(tmp_path / "both")}
    assert [rows[f"layer.{op}/float32"].verdict for op in ("elu", "tanh", "relu")] == ["different", "different", "same"]
    assert {"id": TINY, "verdicts": ["wrong", "accurate"]} in rows["layer.elu/float32"]["changes"]


def test_replay_fails_until_the_fault_is_mended(faulty, tmp_path, capsys):
    assert execute(["replay", str(faulty), TINY, "--out", str(tmp_path / "again")]) == 1
    assert execute(["replay", str(faulty), TINY, "--target", str(write_adapter(tmp_path, CHANGED))]) == 0
    assert execute(["replay", str(faulty), TINY + "x"]) == 2
    assert f"One that it has is {TINY}" in capsys.readouterr().err


@pytest.mark.parametrize("inputs", [None, {"x": "text"}, {"x": []}, {"x": [[1]]}, {"y": [1]}])
def test_a_malformed_finding_is_refused(inputs):
    cell = {"op": "layer.tanh", "dtype": "float32", "aspect": "value", "inputs": inputs}
    run = verify.Run(("audit",), 0, {}, (verify.Result(TINY, "wrong", fields=cell),))
    with pytest.raises(verify.InputError, match="malformed"):
        verify.replay(run, TINY, target={"layer.tanh": np.tanh})


def test_two_processes_and_a_resumed_run_give_the_same_results(faulty, tmp_path, monkeypatch):
    adapter, expected = faulty.parent / "adapter.py", verify.read_run(faulty).results
    assert verify.run_audit(adapter, jobs=2, out=tmp_path).results == expected
    monkeypatch.setattr("verify.audit.cells.unless_unchanged", None)
    assert verify.run_audit(adapter, out=tmp_path, resume=True).results == expected


@pytest.mark.skipif(sys.platform == "win32", reason="no such file name there")
def test_names_stay_text(tmp_path, capsys):
    source = f"""
        def relu(x):
            raise ValueError({HOSTILE!r})
        OPS = {{"layer.relu": relu}}
    """
    adapter = write_adapter(tmp_path, source, HOSTILE + "\nimport os.py")
    assert audit(adapter, tmp_path / "out", "--dtype", "float32", "--junit", tmp_path / "junit.xml") == 1
    assert execute(["compare", *[str(tmp_path / "out")] * 2, "--out", str(tmp_path / "both")]) == 0
    printed = capsys.readouterr().out
    assert "[red]" in printed
    assert "\x1b" not in printed
    for page in ((tmp_path / name / "index.html").read_text() for name in ("out", "both")):
        assert "<img" not in page
        assert "&lt;img src=x" in page
    assert "<img src=x" in ElementTree.parse(tmp_path / "junit.xml").find(".//error").text
    script = next((tmp_path / "out" / "scripts").iterdir())
    assert "import os" not in script.read_text()
    assert "ValueError: <img" in run_file(script).stderr


def run_pytest(folder, *words):
    """The outcome of each test by its id, and the finished process."""
    environment = os.environ | {
        "PYTHONPATH": str(Path(verify.__file__).parents[1]),
        "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
    }
    command = [sys.executable, "-m", "pytest", "-p", "verify.cli.pytest_plugin", "-v", *words]
    done = subprocess.run(
        command, cwd=folder, env=environment, capture_output=True, text=True, timeout=120, check=False
    )
    lines = [line for line in done.stdout.splitlines() if line.startswith("audit:") and "%" in line]
    return dict(line.split()[:2] for line in lines), done


def test_the_plugin_has_one_test_per_cell_and_honours_the_baseline(faulty, tmp_path):
    write_adapter(tmp_path, ADAPTER.format(negative="np.exp(x) - 1", tanh="np.tanh(x)[None]"))
    known = json.loads((faulty / "baseline.json").read_text())
    known["cells"]["wrong"]["layer.relu/float32/value"] = "zero"
    (tmp_path / "known.json").write_text(json.dumps(known))
    (tmp_path / "pytest.ini").write_text("[pytest]\naudit = adapter.py\naudit_baseline = known.json\n")
    outcomes, done = run_pytest(tmp_path)
    assert list(outcomes) == [f"audit:adapter.py::{result.id}" for result in verify.read_run(faulty)]
    assert outcomes[f"audit:adapter.py::{TINY}"] == "XFAIL"
    assert {id.split("/")[2] for id, outcome in outcomes.items() if outcome == "FAILED"} == {"shape"}
    assert "layer.relu/float32/value/zero" in done.stdout.split("mended since the baseline")[1]


def test_the_plugin_s_ids_differ_between_folders_and_pytest_accepts_them(tmp_path):
    for folder, body in {"good": "numpy.tanh(x)", "bad": "x", "none": "unsupported()"}.items():
        (tmp_path / folder).mkdir()
        source = f"import numpy\ndef unsupported(): raise NotImplementedError\nOPS = {{'layer.tanh': lambda x: {body}}}"
        write_adapter(tmp_path / folder, source)
    ids = [f"audit:{folder}/adapter.py::layer.tanh/float64/value/typical" for folder in ("good", "bad", "none")]
    assert run_pytest(tmp_path, *ids)[0] == dict(zip(ids, ["PASSED", "FAILED", "FAILED"], strict=True))


def test_value_gives_certified_digits(capsys):
    assert (
        execute(["value", "poincare.dist", "[0.999969482421875, 0]", "[0, 0.999969482421875]", "1", "--digits", "25"])
        == 0
    )
    assert capsys.readouterr().out == "21.48753208001302207799409\n"
    with mpmath.workdps(120):
        assert verify.value("layer.tanh", ["1/3"], digits=100) == [
            Decimal(mpmath.nstr(mpmath.tanh(mpmath.mpf(1) / 3), 100))
        ]


def test_value_reads_floats_as_floats_and_strings_exactly():
    assert verify.value("layer.relu", [0.1, "0.1", -1], digits=20) == [
        Decimal("0.10000000000000000555"),
        Decimal("0.1"),
        0,
    ]
    assert verify.value("layer.relu", [0.1], digits=10, dtype="float32") == [Decimal("0.1000000015")]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["poincare.dist", "[0]", "[1]", "1"], "ball"),
        (["poincare.dist", "[0]", "[0.5]"], "takes 3 arguments"),
        (["poincare.dist", "[0]", "[0.5, 0]", "1"], "poincare.dist(x, y, c): "),
        (["poincare.dist", "[[0]]", "[0.5]", "1"], "x (point of the ball): one number is needed"),
        (["layer.relu", "[NaN]"], "argument 1 is not valid JSON"),
        (["layer.relu", "[1e999]"], "NaN or an infinity"),
        (["layer.relu", '["1e99999999"]'], "is not a number"),
        (["layer.relu", '["1/0"]'], "is not a number"),
        (["layer.relu", "[1]", "--digits", "0"], "from 1 to 1000"),
        (["matrix.expm", "[[1, 2], [3]]"], "rows differ"),
        (["matrix.expm", "[[1e300]]"], "the limit"),
        (["matrix.logm", "[[-1]]"], "positive definite"),
        (["ball.dist"], "unknown operation"),
    ],
)
def test_value_refuses_bad_input(capsys, words, message):
    assert execute(["value", *words]) == 2
    assert message in capsys.readouterr().err


@pytest.mark.cluster
def test_a_cluster_gives_the_same_results(faulty):
    distributed = pytest.importorskip("distributed")
    with distributed.LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    ) as cluster:
        run = verify.run_audit(faulty.parent / "adapter.py", scheduler=cluster.scheduler_address)
    assert run.results == verify.read_run(faulty).results
