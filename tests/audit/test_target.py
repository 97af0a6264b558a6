"""The worker: whatever the target does, only that cell is lost."""

import ast
import subprocess
import sys
from pathlib import Path

import pytest
from support.targets import cells, write_adapter

import verify
from verify.audit import target
from verify.cli.main import execute

MISBEHAVES = """
import os, sys, time
import numpy as np

def relu(x):
    if x.shape[1] == 1:
        {}
    return np.maximum(x, 0)

OPS = {{"layer.relu": relu}}
"""


@pytest.mark.parametrize(
    ("statement", "reason"),
    [
        ("time.sleep(1000)", "no answer within 0.4 s"),
        ("10**10**10", "no answer within 0.4 s"),
        ("os.kill(os.getpid(), 9)", "ended by a signal"),
        ("print('farewell', flush=True); os._exit(3)", "exited with status 3 after printing: farewell"),
        ("sys.exit(0)", "raised SystemExit"),
        ("hoard = np.ones(2**25); time.sleep(5)", "memory limit"),
        ("input()", "raised EOFError"),
        ("return 'text'", "not an array of numbers"),
    ],
)
def test_only_the_cell_is_lost(tmp_path, monkeypatch, statement, reason):
    monkeypatch.setitem(target.MEMORY_BYTES, "cpu", 2**27)
    patience = 0.4 if "answer" in reason else None
    run = verify.run_audit(write_adapter(tmp_path, MISBEHAVES.format(statement)), dtype="float64", timeout=patience)
    assert cells(run, "error") == {"value/one-dimension"}
    assert reason in next(result for result in run if result.verdict == "error").reason
    assert {"value/high-dimension", "batch/mixed"} <= cells(run, "accurate")


def test_what_the_target_prints_changes_nothing(tmp_path, capfd):
    noise = r"""print('@layerproof []'); os.write(1, b'\xff' * 10**5); print('{', file=sys.stderr)"""
    run = verify.run_audit(write_adapter(tmp_path, MISBEHAVES.format(noise) + "print('loaded')"), dtype="float64")
    assert "value/one-dimension" in cells(run, "accurate")
    assert capfd.readouterr() == ("", "")


def test_an_operation_that_never_answers_is_given_up_and_the_next_runs(tmp_path):
    source = 'import os, numpy\nOPS = {"layer.relu": lambda x: os._exit(1), "layer.tanh": numpy.tanh}'
    run = verify.run_audit(write_adapter(tmp_path, source), dtype="float64")
    values = [result for result in run if result["aspect"] == "value"]
    assert {(result["op"], result.verdict) for result in values} == {
        ("layer.relu", "error"),
        ("layer.tanh", "accurate"),
    }
    assert sum("Not tried" in result.reason for result in values) > 5


@pytest.mark.parametrize(
    ("source", "flags", "message"),
    [
        ("import no_such_library.part", [], "needs no_such_library"),
        ("\n1 / 0", [], "failed to import at line 2: ZeroDivisionError"),
        ("def (", [], "SyntaxError"),
        ("import os; os._exit(0)", [], "would not start"),
        ("ops = {}", [], "declares nothing to audit"),
        ("OPS = {'layer.relu': 1}", [], "must be a function"),
        ("OPS = {'poincare.distance': abs}", [], "Did you mean poincare.dist"),
        ("FRAMEWORK = 'tensorflow'; OPS = {'layer.relu': abs}", [], "not 'tensorflow'"),
        ("DTYPES = ['int8']; OPS = {'layer.relu': abs}", [], "unknown dtype 'int8'"),
        ("OPS = {'layer.relu': abs}", ["--ops", "spd.*"], "It has layer.relu"),
        ("OPS = {'layer.relu': abs}", ["--device", "cuda"], "runs on the CPU"),
        ("OPS = {'layer.relu': abs}", ["--ops", "dist"], "or poincare.dist or"),
        ("", ["--dtype", "float8"], "unknown dtype"),
        ("", ["--device", "tpu"], "cpu, cuda or cuda:N"),
        ("", ["--timeout", "nan"], "positive number"),
        ("", ["--python", "no/such/python"], "is no program"),
        ("", ["--baseline", "no/such.json"], "such.json is missing"),
    ],
)
def test_bad_input_is_exit_2_with_the_cause(tmp_path, capsys, source, flags, message):
    assert execute(["audit", str(write_adapter(tmp_path, source)), "--out", str(tmp_path / "out"), *flags]) == 2
    assert message in capsys.readouterr().err
    assert not (tmp_path / "out").exists()


def test_a_misspelt_target_gets_a_suggestion():
    with pytest.raises(verify.InputError, match="Did you mean geoopt"):
        verify.run_audit("geopt")


@pytest.mark.skipif(sys.platform == "win32", reason="needs a shell script")
def test_a_program_that_is_no_python_is_refused(tmp_path):
    program = write_adapter(tmp_path, "#!/bin/sh\necho 'bad option' >&2\nexit 4", "program")
    program.chmod(0o755)
    with pytest.raises(verify.InputError, match="status 4 after printing: bad option"):
        verify.run_audit("reference", python=program)


def test_an_adapter_imports_its_neighbours_and_may_share_its_library_s_name(tmp_path):
    write_adapter(tmp_path, "from numpy import tanh", "my_layers.py")
    adapter = write_adapter(tmp_path, "\ufeffimport my_layers\r\nOPS = {'layer.tanh': my_layers.tanh}\r\n", "numpy.py")
    assert "value/typical" in cells(verify.run_audit(adapter, dtype="float32"), "accurate")


def test_a_script_finds_the_adapter_s_neighbours_and_skips_its_demonstration(tmp_path):
    write_adapter(tmp_path, "def relu(x):\n    return abs(x)", "my_layers.py")
    source = """
        from __future__ import annotations
        import my_layers
        OPS = {f"layer.{name}": getattr(my_layers, name) for name in ["relu"]}
        if __name__ == "__main__":
            raise SystemExit(0)
    """
    run = verify.run_audit(write_adapter(tmp_path, source), dtype="float32", out=tmp_path / "out")
    done = subprocess.run([sys.executable, run.folder / run[0]["script"]], capture_output=True, text=True, check=False)
    assert "AssertionError: off by" in done.stderr


def test_a_dtype_that_the_target_lacks_is_skipped():
    run = verify.run_audit({"layer.relu": abs}, dtype="bfloat16")
    assert [(result.id, result.verdict) for result in run] == [("layer.relu/bfloat16/value/typical", "skipped")]


def test_what_runs_in_the_target_s_interpreter_is_python_3_8_and_independent_of_us():
    folder = Path(target.__file__).parent
    for path in [*folder.glob("worker/*.py"), *folder.glob("adapters/*.py")]:
        tree = ast.parse(path.read_text(encoding="utf-8"), feature_version=(3, 8))
        imported = {
            getattr(node, "module", None) or node.names[0].name
            for node in ast.walk(tree)
            if isinstance(node, ast.Import | ast.ImportFrom)
        }
        assert path.name == "reference.py" or not {name.split(".")[0] for name in imported} & {"verify", "pickle"}


@pytest.mark.parametrize("message", ["CUDA error: illegal access", "INTERNAL: failed\\nCUDA_ERROR_ILLEGAL_ADDRESS"])
def test_a_worker_is_restarted_after_an_error_of_the_device(tmp_path, message):
    statement = f"np.maximum = None; raise RuntimeError('{message}')"
    run = verify.run_audit(write_adapter(tmp_path, MISBEHAVES.format(statement)), dtype="float64")
    assert cells(run, "error") == {"value/one-dimension"}
