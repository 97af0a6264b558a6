from xml.etree import ElementTree

import pytest
from support.reports import HOSTILE, case, run_of

from verify.report import junit, terminal
from verify.report.progress import progress_bar
from verify.results import Result


def results(*verdicts):
    return [Result(verdict, verdict) for verdict in verdicts]


@pytest.mark.parametrize(
    ("run", "outcomes"),
    [
        (
            run_of(["all"], case("a", "refuted"), case("b", expected="refuted"), case("c", "error", expected="proved")),
            ["system-out", "failure", "error"],
        ),
        (run_of(["check"], *results("proved", "refuted")), ["system-out", "system-out"]),
        (run_of(["check"], *results("refuted", "error")), ["failure", "error"]),
        (run_of(["check"], *results("supported")), ["skipped"]),
        (run_of(["recheck"], *results("refuted", "error")), ["system-out", "error"]),
        (
            run_of(["audit"], *results("skipped", "wrong"), Result("new", "wrong", fields={"fails": True})),
            ["skipped", "system-out", "failure"],
        ),
    ],
)
def test_junit_fails_where_the_command_does(run, outcomes):
    suite = ElementTree.XML(junit.render(run)).find("testsuite")
    assert [test[0].tag for test in suite] == outcomes
    totals = [int(suite.get(name)) for name in ("tests", "failures", "errors", "skipped")]
    assert totals == [len(outcomes), *map(outcomes.count, ("failure", "error", "skipped"))]


def test_junit_has_only_the_attributes_of_junit_10_xsd():
    allowed = {
        "testsuites": {"name", "time", "tests", "failures", "errors"},
        "testsuite": {"name", "time", "tests", "failures", "errors", "skipped"},
        "testcase": {"name", "time", "classname", "group"},
        "system-out": set(),
    } | dict.fromkeys(("failure", "error", "skipped"), frozenset({"type", "message"}))
    root = ElementTree.XML(junit.render(run_of(["experiment"], *results("supported", "skipped", "error"))))
    assert [node.tag for node in root.iter() if not node.attrib.keys() <= allowed[node.tag]] == []


def test_names_stay_text_in_junit():
    root = ElementTree.XML(junit.render(run_of(["check"], Result(HOSTILE, "refuted", HOSTILE, HOSTILE))).encode())
    assert [node.tag for node in root.iter()] == ["testsuites", "testsuite", "testcase", "failure"]
    assert "<script>alert(1)</script>" in root.find("*/testcase").get("name")


@pytest.mark.parametrize("command", ["all", "check", "experiment", "recheck"])
def test_names_stay_text_in_the_terminal(command, capsys):
    result = Result(HOSTILE, "error", HOSTILE, HOSTILE, case("", title=HOSTILE).fields)
    terminal.summarise(run_of([command], result, result))
    output = capsys.readouterr().out
    assert "[/bold]{{7*7}}\\x1b[2J" in output
    assert "\x1b" not in output


def test_an_answer_shows_its_numbers(capsys):
    fields = {"probability": {"exact": "169/256"}, "witness": {"x": ["1", "0"], "y": ["0", "1/2"]}}
    terminal.summarise(run_of(["rank"], Result("id", "proved", "The claim.", "The reason.", fields)))
    assert capsys.readouterr().out.splitlines() == [
        "proved: The claim.",
        "  The reason.",
        "  probability, exact: 169/256 ≈ 0.660156",
        "  x = (1, 0)",
        "  y = (0, 1/2)",
    ]


def test_a_layer_goes_by_its_name(capsys):
    layer = Result("layers/3", "refuted", "", "It folds.", {"layer": {"name": "encoder.2", "op": "Relu", "size": 4}})
    terminal.summarise(run_of(["check"], Result("injective", "refuted"), layer))
    assert "refuted   encoder.2 (Relu)  It folds." in capsys.readouterr().out


def test_a_terminal_gets_a_progress_bar(capsys, monkeypatch):
    monkeypatch.setattr("sys.stderr.isatty", lambda: True)
    monkeypatch.setenv("TERM", "xterm")
    with progress_bar("all", 3, 1, shown=True) as advance:
        advance("[/bold]")
    error = capsys.readouterr().err
    assert all(part in error for part in ("Resuming: 1 of 3", "2/3", "[/bold]"))
