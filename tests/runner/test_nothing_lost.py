"""No command replaces its input, a file that the user edited, or a fuller report."""

import json
import os
import pickle
import shutil
from functools import partial
from pathlib import Path

import pytest
from support import tasks

import verify
from verify.cli.main import execute
from verify.errors import InputError
from verify.results import Result
from verify.runner.session import Session, Task

CASE = 'expected = "proved"\ncheck = { kind = "injective", formula = "x" }\n'


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def command(line):
    return execute([*line.split(), "--jobs", "1"])


@pytest.mark.parametrize("out", ["A", "./A/", "B/../A", "link", "B"])
@pytest.mark.parametrize("first", ["A", "A/results.json", "link"])
def test_compare_keeps_its_inputs_by_any_name(tmp_path, first, out):
    for name in "AB":
        tasks.run([tasks.refuting("a")], out=name)
    os.symlink("A", "link")
    before = tasks.contents(tmp_path)
    with pytest.raises(InputError, match="is an input"):
        verify.compare(first, "B", out=out)
    assert tasks.contents(tmp_path) == before


def test_a_folder_inside_an_input_may_be_written_again():
    runs = [tasks.run([tasks.refuting("a")], out=name) for name in "AB"]
    for _ in range(2):
        assert verify.compare(*runs, out="A/compared")[0].verdict == "same"


def test_a_file_that_a_run_wrote_is_neither_replaced_nor_swept_while_it_is_read():
    tasks.run([], {"baseline.json": "old"}, out="R")
    with pytest.raises(InputError, match="is an input"):
        tasks.run([], {"baseline.json": "new"}, out="R", reads=["R/baseline.json"])
    tasks.run([], out="R", reads=["R/baseline.json"])
    assert Path("R/baseline.json").read_text() == "old"


@pytest.mark.parametrize(
    ("name", "text", "line"),
    [
        ("law.csv", "0\n1\n", "rank --law law.csv --widths 1,1"),
        ("map.toml", 'formula = "x"\n', "check map.toml"),
        ("case.toml", CASE, "all --cases case.toml"),
        ("notes.txt", "mine", "check x"),
    ],
)
def test_junit_replaces_no_input_and_no_file_of_the_users(name, text, line):
    Path(name).write_text(text)
    assert command(f"{line} --junit {name}") == 2
    assert Path(name).read_text() == text


def test_junit_does_not_replace_the_report():
    with pytest.raises(InputError, match="where the report goes"):
        tasks.run([], out="R", junit="R/results.json")


@pytest.mark.parametrize("name", ["R/index.html", "R/results.json", "junit.xml"])
def test_an_edited_file_stops_the_run(tmp_path, name):
    for _ in range(2):
        tasks.run([tasks.refuting("a")], out="R", junit="junit.xml")
    assert not list(tmp_path.rglob("*.bak"))
    edited = Path(name).read_text().replace("It narrows.", "My note.")
    Path(name).write_text(edited)
    with pytest.raises(InputError, match="has been edited"):
        tasks.run([tasks.refuting("b")], out="R", junit="junit.xml")
    assert Path(name).read_text() == edited


def test_what_may_have_been_edited_is_set_aside(tmp_path):
    (result,) = tasks.run([tasks.refuting("a")], out="R")
    shutil.rmtree("R/.layerproof")
    for name in ("R/index.html", f"R/{result['certificate']}"):
        Path(name).write_text(Path(name).read_text() + "My note.")
    Path("junit.xml").write_text("<testsuites>My note.</testsuites>")
    tasks.run([tasks.refuting("a")], out="R", junit="junit.xml")
    assert [path.read_text().count("My note.") for path in tmp_path.rglob("*.bak")] == [1, 1, 1]
    assert verify.recheck("R")[0].verdict == "refuted"


def test_save_replaces_only_its_own_unedited_network():
    onnx = pytest.importorskip("onnx")
    save = partial(verify.approximate, [1, 2], "narrow", "[0,1]", 0.5, save="net.onnx")
    save()
    save()
    with pytest.raises(InputError, match="is an input"):
        verify.approximate_between("x", "[0,1]", features="net.onnx", save="net.onnx")
    model = onnx.load("net.onnx")
    model.graph.name = "tuned"
    onnx.save(model, "net.onnx")
    with pytest.raises(InputError, match="has been edited"):
        save()
    assert onnx.load("net.onnx").graph.name == "tuned"


@pytest.mark.parametrize("line", ["check x+", "check x --domain", "check x --seed -1", "rank --law none --widths 2,2"])
def test_a_failed_command_leaves_no_junit_file(line):
    tasks.run([], junit="junit.xml")
    assert command(f"{line} --junit junit.xml") == 2
    assert not Path("junit.xml").exists()


def test_a_failed_call_leaves_no_junit_file():
    tasks.run([], junit="junit.xml")
    with pytest.raises(InputError):
        verify.assert_injective("x +", junit="junit.xml")
    assert not Path("junit.xml").exists()
    assert pickle.loads(pickle.dumps(verify.check)) is verify.check


def test_some_of_the_cases_go_beside_the_report_of_all(capsys):
    Path("mine").mkdir()
    for name in "ab":
        Path(f"mine/{name}.toml").write_text(CASE)
    for line in ("--only a", "", "--only b", "--only b --resume"):
        assert command(f"all --cases mine {line}") == 0
    whole, part = sorted(Path("reports").iterdir())
    assert [[result.id for result in verify.read_run(folder)] for folder in (whole, part)] == [["a", "b"], ["b"]]
    assert str(part / "index.html") in capsys.readouterr().out
    assert command("all --cases mine --only a --out reports/all") == 2
    assert len(json.loads((whole / "results.json").read_text())["results"]) == 2


@pytest.mark.parametrize(
    ("earlier", "later", "parts", "is_refused"),
    [
        ("all", "all --cases mine", 1, True),
        ("all --cases mine", "all --cases other", 1, False),
        ("all --cases mine", "all --cases mine", 1, False),
        ("all --only a", "all --only b", 2, False),
        ("audit a.py --dtype float32,float64", "audit ./a.py --dtype float32", 1, True),
        ("audit a.py --dtype float32", "audit b.py --ops exp --dtype float32", 1, True),
        ("audit a.py --dtype float32", "audit b.py --dtype float32", 1, False),
        ("check a.onnx", "check a.onnx --to 3", None, True),
        ("check a.onnx --to 3", "check a.onnx", None, False),
        ("check a.onnx", "check b.onnx --to 3", None, False),
        ("experiment resnet", "experiment resnet --quick", None, True),
    ],
)
def test_which_runs_are_partial(earlier, later, parts, is_refused, monkeypatch):
    monkeypatch.setattr("verify.report.html.render", lambda run: "")
    with Session(earlier.split(), out="R") as session:
        session.finish(Result(id, "undecided") for id in "ab")
    assert (Session(later.split(), parts=parts, default_out=Path("R")).out != Path("R")) == is_refused


def test_resume_needs_the_same_fingerprint_and_the_same_code(monkeypatch):
    log = Path("log").absolute()

    def runs_again(fingerprint, resumable=True):
        log.write_text("")
        task = Task("a", partial(tasks.logged, log, "a"), resumable)
        tasks.run([task], out="R", resume=True, fingerprint=fingerprint)
        return bool(log.read_text())

    assert [runs_again("old"), runs_again("old"), runs_again("new")] == [True, False, True]
    assert runs_again("new", resumable=False)
    monkeypatch.setattr("verify.runner.results_file.source_hash", lambda: "edited")
    assert runs_again("new")
