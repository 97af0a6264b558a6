"""The code judged is the code on disk now."""

import os
import py_compile
import subprocess
import sys

import pytest
from support.targets import cells, write_adapter

import verify
from verify.audit.cells import audit_operation
from verify.audit.plan import make_plan
from verify.audit.target import close_worker, find_target
from verify.errors import InputError

LIBRARY = "import numpy as np\ndef relu(x): return np.maximum(x, 0) * {}\n"
IMPORTING = "import lib\nOPS = {'layer.relu': lib.relu}"
LAZY = "def relu(x):\n    import lib\n    return lib.relu(x)\nOPS = {'layer.relu': relu}"
READING = "exec(open(__file__.replace('adapter', 'lib')).read())\nOPS = {'layer.relu': relu}"


def write_library(folder, factor):
    folder.mkdir(exist_ok=True)
    return write_adapter(folder, LIBRARY.format(factor), "lib.py")


def is_wrong(adapter, **options):
    return bool(cells(verify.run_audit(adapter, dtype="float64", **options), "wrong"))


@pytest.mark.parametrize("source", [IMPORTING, LAZY, READING], ids=["imported", "imported in a call", "opened"])
def test_resuming_sees_a_changed_library(tmp_path, source):
    adapter = write_adapter(tmp_path, source)
    write_library(tmp_path, 1)
    assert not is_wrong(adapter, out=tmp_path / "out")
    write_library(tmp_path, 2)
    assert is_wrong(adapter, out=tmp_path / "out", resume=True)


@pytest.mark.parametrize("source", [IMPORTING, LAZY], ids=["imported", "imported in a call"])
def test_a_process_left_from_an_earlier_audit_is_replaced(tmp_path, source):
    """As on a Dask worker, which outlives the command."""
    target, verdicts = find_target(write_adapter(tmp_path, source)), []
    try:
        for factor in (1, 2):
            write_library(tmp_path, factor)
            plan = make_plan(target)
            verdicts.append(audit_operation(plan, "layer.relu", "float64", 0)["cells"][0]["verdict"])
    finally:
        close_worker()
    assert verdicts == ["accurate", "wrong"]


def test_a_task_refuses_other_code_than_was_planned_for(tmp_path):
    write_library(tmp_path, 1)
    try:
        plan = make_plan(find_target(write_adapter(tmp_path, IMPORTING)))
        write_library(tmp_path, 2)
        with pytest.raises(verify.InputError, match=r"lib\.py differs"):
            audit_operation(plan, "layer.relu", "float64", 0)
    finally:
        close_worker()


def test_stale_bytecode_is_not_run(tmp_path):
    library = write_library(tmp_path, 1)
    py_compile.compile(library)
    before = library.stat()
    os.utime(write_library(tmp_path, 2), ns=(before.st_atime_ns, before.st_mtime_ns))
    assert is_wrong(write_adapter(tmp_path, IMPORTING))


def test_a_script_names_the_copy_that_was_audited(tmp_path):
    for name in ("old", "new"):
        write_library(tmp_path / name, 2)
        run = verify.run_audit(write_adapter(tmp_path / name, IMPORTING), dtype="float64")
    assert str(tmp_path / "new") in run[0]["source"]
    assert str(tmp_path / "old") not in run[0]["source"]


def test_a_checkout_beside_the_adapter_wins_and_is_named(tmp_path):
    (tmp_path / "scipy").mkdir()
    write_adapter(tmp_path / "scipy", "def expit(x): return x * 0 + 7", "special.py")
    write_adapter(tmp_path / "scipy", "", "__init__.py")
    adapter = write_adapter(tmp_path, "import scipy.special\nOPS = {'layer.sigmoid': scipy.special.expit}")
    run = verify.run_audit(adapter, dtype="float64", out=tmp_path / "out")
    assert run.fields["library_paths"]["scipy"] == str(tmp_path / "scipy")
    assert "scipy" not in run.fields["library_versions"]
    assert str(tmp_path / "scipy") in (run.folder / "index.html").read_text()
    done = subprocess.run([sys.executable, run.folder / run[0]["script"]], capture_output=True, text=True, check=False)
    assert "AssertionError: off by" in done.stderr


def test_a_built_in_adapter_audits_the_checkout_that_it_is_run_in(tmp_path, monkeypatch):
    (tmp_path / "pytransform3d").mkdir()
    write_adapter(tmp_path / "pytransform3d", "raise ValueError('the checkout was loaded')", "__init__.py")
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InputError, match="the checkout was loaded"):
        verify.run_audit("pytransform3d")


def test_no_module_of_the_standard_library_is_named_as_audited(tmp_path):
    adapter = write_adapter(tmp_path, "import json, math\nOPS = {'layer.relu': lambda x: x.clip(0)}")
    assert list(verify.run_audit(adapter, dtype="float64").fields["library_paths"]) == ["numpy"]


def test_neighbours_hide_neither_the_standard_library_nor_another_adapter_s_library(tmp_path):
    write_adapter(tmp_path, "OPS = {}", "mpmath.py")
    write_adapter(tmp_path, "", "colorsys.py")
    source = "from colorsys import rgb_to_hls\nfrom mpmath import mpf\nOPS = {'layer.relu': lambda x: x.clip(0)}"
    assert not is_wrong(write_adapter(tmp_path, source))
