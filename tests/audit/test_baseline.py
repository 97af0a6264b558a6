import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import verify
from verify import InputError
from verify.audit import baseline
from verify.audit.target import built_in
from verify.runner.commands.audit import read_baseline

SAMPLE = Path(__file__).with_name("baseline-format-1.json")
WORDS = st.sampled_from(["format", "cells", "results", "wrong", "id", "verdict", "aspect", "a/b/c", "tiny"])
JSON = st.recursive(
    st.none() | st.integers(0, 2) | WORDS | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(WORDS, inner, max_size=3),
    max_leaves=10,
)


@pytest.mark.parametrize(
    ("region", "verdict", "ratio", "status"),
    [
        ("tiny", "wrong", 1e6, "known"),
        ("tiny", "accurate", 1, "mended"),
        ("tiny", "marginal", 90, None),
        ("tiny", "skipped", None, None),
        ("zero", "wrong", 101, "new"),
        ("zero", "error", None, "new"),
        ("zero", "accurate", 1, None),
        ("bands", "wrong", 140, "known"),
        ("bands", "wrong", 1e5, "new"),
        ("bands", "wrong", None, "new"),
    ],
)
def test_the_stored_sample_opens_and_tells_new_faults_from_known_ones(region, verdict, ratio, status):
    cell = {"id": f"layer.elu/float32/value/{region}", "verdict": verdict, "ratio": ratio, "error": 0.1}
    assert read_baseline(SAMPLE).status(cell) == status
    assert baseline.marked(cell, read_baseline(SAMPLE)).get("fails", False) == (status == "new")


def test_what_is_written_is_the_stored_format():
    cells = [{"id": id, "verdict": verdict} for id, verdict in read_baseline(SAMPLE).verdicts.items()]
    stored = json.loads(SAMPLE.read_text())
    written = baseline.as_data([*cells, {"id": "a/b/c/d", "verdict": "accurate"}], stored["versions"], 0)
    assert written == stored | {"sizes": {}, "judged": {"layer.elu/float32": "value", "a/b": "c"}}
    assert json.loads(baseline.as_text(written)) == written


def relu(factor):
    return {"layer.relu": lambda x: np.maximum(x, 0) * factor}


def failing(run):
    return [result for result in run if "fails" in result.fields]


@pytest.mark.parametrize("name", ["baseline.json", "results.json"])
def test_a_known_fault_that_grows_much_worse_is_new(tmp_path, name):
    verify.run_audit(relu(1 + 1e-11), dtype="float64", out=tmp_path)
    assert not failing(verify.run_audit(relu(1 + 3e-11), dtype="float64", baseline=tmp_path / name))
    for factor in (1 + 1e-8, -1000, np.nan):
        first = failing(verify.run_audit(relu(factor), dtype="float64", baseline=tmp_path / name))[0]
        assert (first["region"], first["baseline"]) == ("typical", "new")
        assert "In the baseline the error was 1e-11" in first.reason


def test_a_run_keeps_the_baseline_that_it_reads(tmp_path):
    verify.run_audit(relu(1), dtype="float64", out=tmp_path)
    before = (tmp_path / "baseline.json").read_bytes()
    for _ in range(2):
        assert failing(verify.run_audit(relu(2), dtype="float64", out=tmp_path, baseline=tmp_path / "baseline.json"))
    assert (tmp_path / "baseline.json").read_bytes() == before
    assert "wrong" in read_baseline(tmp_path / "baseline.new.json").verdicts.values()


def unsupported(x):
    raise NotImplementedError


@pytest.mark.parametrize("tanh", [{"layer.tanh": unsupported}, {}], ids=["skipped", "removed"])
def test_an_operation_that_is_no_longer_judged_fails(tmp_path, tanh):
    verify.run_audit(relu(1) | {"layer.tanh": np.tanh}, dtype="float64", out=tmp_path)
    options = {"dtype": "float64", "baseline": tmp_path / "baseline.json"}
    (cell,) = failing(verify.run_audit(relu(1) | tanh, **options))
    assert (cell.id, cell.verdict, cell["baseline"]) == ("layer.tanh/float64/value/typical", "skipped", "new")
    assert not failing(verify.run_audit(relu(1) | tanh, ops="layer.relu", **options))


def test_judging_nothing_is_no_pass():
    assert "Nothing was judged" in failing(verify.run_audit({"layer.relu": unsupported}))[0].reason
    run = verify.run_audit(relu(2), dtype="float64")
    assert failing(verify.replay(run, run[0].id, target={"layer.relu": unsupported}))


@given(st.sampled_from(["cells", "results"]), JSON)
def test_any_data_gives_a_baseline_or_a_refusal(key, data):
    for content in (
        data,
        {"format": 1, key: data},
        {"format": 1, "cells": {"wrong": data}},
        *({"format": 1, "cells": {}, table: data} for table in ("sizes", "judged")),
    ):
        try:
            verdicts = baseline.from_data(content).verdicts
        except InputError:
            continue
        assert all(isinstance(word, str) for pair in verdicts.items() for word in pair)


@given(st.integers(0, 200), st.integers(0, 5), st.binary(max_size=4))
def test_a_damaged_file_gives_a_baseline_or_a_refusal(tmp_path_factory, start, length, patch):
    path, content = tmp_path_factory.getbasetemp() / "damaged.json", SAMPLE.read_bytes()
    path.write_bytes(content[:start] + patch + content[start + length :])
    try:
        assert set(read_baseline(path).verdicts.values()) <= {"wrong", "marginal"}
    except InputError as error:
        assert "damaged.json" in str(error)  # noqa: PT017


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "not valid JSON"),
        ("[" * 10**5, "nested too deeply"),
        ('{"format": 2, "cells": {}}', "not in format 1"),
        ('{"format": 1, "results": [{"id": "rank", "verdict": "proved"}]}', "not those of an audit"),
    ],
    ids=lambda text: text[:20],
)
def test_another_file_is_refused(tmp_path, content, message):
    (tmp_path / "file.json").write_text(content)
    with pytest.raises(InputError, match=message):
        read_baseline(tmp_path / "file.json")


def test_every_built_in_adapter_has_a_committed_baseline():
    folder = Path(__file__).parents[2] / "reports" / "baselines"
    faults = {name: set(read_baseline(folder / f"{name}.json").verdicts.values()) for name in built_in()}
    assert {path.stem for path in folder.glob("*.json")} == set(faults)
    assert faults["reference"] <= {"marginal"}
