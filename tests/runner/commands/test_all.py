import json
from xml.etree import ElementTree

import pytest
from support import tasks

from verify.cli.main import execute
from verify.runner.cases import bundled, read_cases
from verify.runner.kinds import explained


@pytest.fixture
def run_cases(tmp_path):
    """Runs cases given as id=(expected verdict, check), and gives the exit code and the results by id."""

    def run(**cases):
        (tmp_path / "cases").mkdir()
        for id, (expected, check) in cases.items():
            (tmp_path / f"cases/{id}.toml").write_text(f'expected = "{expected}"\ncheck = {{{check}}}')
        places = [f"--{name}={tmp_path / name}" for name in ("cases", "out", "junit")]
        code = execute(["all", "--jobs=1", *places])
        results = json.loads((tmp_path / "out/results.json").read_text())["results"]
        return code, {result["id"]: result for result in results}

    return run


SQUARE = 'kind = "injective", formula = "x^2"'
EXPLAINED = 'kind = "explained"'


def test_expected_verdicts_exit_0(run_cases):
    code, results = run_cases(square=("refuted", SQUARE), words=("undecided", EXPLAINED))
    assert code == 0
    assert [results["square"][key] for key in ("verdict", "expected")] == ["refuted", "refuted"]
    assert (results["words"]["explained"], "certificate" in results["words"]) == (True, False)


def test_an_expectation_changes_the_exit_code_and_never_the_verdict(run_cases, tmp_path, capsys):
    code, results = run_cases(square=("proved", SQUARE), words=("proved", EXPLAINED))
    assert (code, results["square"]["verdict"], results["words"]["verdict"]) == (1, "refuted", "undecided")
    assert "square: refuted, expected proved" in capsys.readouterr().out
    assert ElementTree.parse(tmp_path / "junit").getroot().get("failures") == "2"


def test_one_crashing_case_is_an_error_and_the_rest_run(run_cases, monkeypatch):
    monkeypatch.setattr(explained, "explained_case", lambda spec: tasks.crash)
    code, results = run_cases(crash=("undecided", EXPLAINED), square=("refuted", SQUARE))
    assert (code, results["crash"]["verdict"], results["square"]["verdict"]) == (1, "error", "refuted")


def test_the_bundled_cases_cover_both_sources():
    cases = read_cases(bundled())
    folders = {case.id.rpartition("/")[0] for case in cases}
    statements = [*(f"3.{number}" for number in range(1, 27)), "eq2", "eq7", "eq9", "eq10", "distance"]
    assert {"resnet/width-2", *(f"noneuclidean/{statement}" for statement in statements)} <= folders
    assert [case.id for case in cases if case.about["form"] == "claim" or not case.about["source"]] == []
