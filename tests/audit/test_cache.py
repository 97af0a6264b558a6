from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from support.targets import write_adapter

import verify
from verify.audit import cache, cells, findings, transcript, truth
from verify.audit.cache import Cache

OPS = {"layer.softplus": lambda x: np.log1p(np.exp(x))}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("VERIFY_CACHE", str(tmp_path))
    return tmp_path


def stored(numbers):
    entry = Cache("name")
    entry.get(b"question", lambda: np.array(numbers))
    entry.save()


def test_a_second_audit_gives_the_same_results_without_the_oracle(monkeypatch):
    first = verify.run_audit(OPS, dtype="float32")
    monkeypatch.setattr(truth, "evaluate", None)
    monkeypatch.setattr(findings, "evaluate", None)
    monkeypatch.setattr(transcript, "_answers_alike", lambda line, exchanges: False)
    assert verify.run_audit(OPS, dtype="float32").results == first.results
    assert any(result.verdict == "wrong" for result in first)


def test_an_unchanged_target_is_called_again_in_full_and_not_judged_again(monkeypatch):
    calls = []

    def counted(x):
        calls.append(x.tolist())
        return OPS["layer.softplus"](x)

    first, made = verify.run_audit({"layer.softplus": counted}, dtype="float32"), len(calls)
    monkeypatch.setattr(cells, "Survey", None)
    assert verify.run_audit({"layer.softplus": counted}, dtype="float32").results == first.results
    assert calls[made:] == calls[:made]


def test_a_worker_that_answers_nan_is_not_judged_again(tmp_path, monkeypatch):
    adapter = write_adapter(tmp_path, 'OPS = {"layer.softsign": lambda x: x / x}')
    first = verify.run_audit(adapter, dtype="float32")
    monkeypatch.setattr(cells, "Survey", None)
    assert verify.run_audit(adapter, dtype="float32").results == first.results


def test_a_change_behind_an_unchanged_adapter_is_seen():
    slope = [1.0]
    ops = {"layer.relu": lambda x: np.maximum(x, 0) * (slope[0] if x.shape[1] == 300 else 1)}
    assert not any("fails" in result.fields for result in verify.run_audit(ops, dtype="float64"))
    slope[0] += 1e-9
    failing = [result.id for result in verify.run_audit(ops, dtype="float64") if "fails" in result.fields]
    assert failing == ["layer.relu/float64/value/high-dimension"]


@pytest.mark.parametrize("damage", [lambda data: data[:-3], lambda data: data[:-1] + b"\0", lambda data: b""])
def test_a_damaged_file_is_ignored(folder, damage):
    stored([1.5])
    (path,) = folder.iterdir()
    assert Cache("name").get(b"question", None).tolist() == [1.5]
    path.write_bytes(damage(path.read_bytes()))
    assert not Cache("name").entries


def test_writers_at_the_same_time_always_leave_a_whole_file(folder):
    def write_and_read(number):
        entry = Cache("name")
        entry.get(bytes([number]), lambda: np.full(5000, float(number)))
        entry.save()
        return Cache("name").get(b"question", None).tolist()

    stored([1.5])
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(write_and_read, range(40))) == [[1.5]] * 40
    assert len(list(folder.iterdir())) == 1


def test_values_of_other_code_are_not_used(monkeypatch):
    stored([1.5])
    monkeypatch.setattr(cache, "_code", lambda: "0" * 16)
    assert not Cache("name").entries


def test_a_folder_that_cannot_be_written_costs_only_time(folder, monkeypatch):
    (folder / "file").touch()
    monkeypatch.setenv("VERIFY_CACHE", str(folder / "file"))
    stored([1.5])
    assert not Cache("name").entries


def test_trimming_deletes_only_our_files(folder, monkeypatch):
    stored([1.5])
    (folder / "notes.cache").write_text("mine")
    monkeypatch.setattr(cache, "MAX_FOLDER_BYTES", 1)
    cache.trim()
    assert [path.name for path in folder.iterdir()] == ["notes.cache"]


def test_trimming_includes_what_jax_compiled(folder, monkeypatch):
    compiled = Path(cache.jax_settings()["JAX_COMPILATION_CACHE_DIR"])
    (compiled / "jit_loss-0123-cache").write_bytes(b"code")
    monkeypatch.setattr(cache, "MAX_FOLDER_BYTES", 1)
    cache.trim()
    assert not list(compiled.iterdir())


def test_machine_code_is_not_kept_where_others_can_write_or_when_the_cache_is_off(folder, monkeypatch):
    Path(cache.jax_settings()["JAX_COMPILATION_CACHE_DIR"]).chmod(0o777)
    assert cache.jax_settings() == {}
    monkeypatch.setenv("VERIFY_CACHE", "")
    assert cache.jax_settings() == {}
