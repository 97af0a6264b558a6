import re
from fractions import Fraction
from xml.etree import ElementTree

import pytest
from support.reports import HOSTILE, case, run_of

import verify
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


@pytest.mark.parametrize(
    ("verdict", "fields", "line"),
    [
        ("refuted", {"conclusion": "It is not so."}, "refuted: It is not so."),
        ("refuted", {}, "refuted: This is false: It is so."),
        ("undecided", {}, "undecided: Open question: It is so."),
        ("error", {}, "error: Not checked: It is so."),
    ],
)
def test_an_answer_never_reads_as_its_opposite(verdict, fields, line, capsys):
    terminal.summarise(run_of(["check"], Result("id", verdict, "It is so.", "The reason.", fields)))
    assert capsys.readouterr().out.splitlines()[0] == line


def test_a_collision_shows_its_shared_output_and_recheck_vouches_for_it(tmp_path, capsys):
    run = verify.check("x1 + x2 + 1/3", out=tmp_path)
    output = str(sum(map(Fraction, run[0]["witness"]["x"])) + Fraction(1, 3))
    terminal.summarise(run)
    assert f"f(x) = f(y) = ({output})" in capsys.readouterr().out
    assert [result.verdict for result in verify.recheck(tmp_path)] == ["refuted"]
    stored = tmp_path / "results.json"
    stored.write_text(stored.read_text().replace(f'"values": ["{output}"]', '"values": ["77"]'))
    assert "shared_output" in verify.recheck(tmp_path)[0].reason


def test_the_answer_to_a_risk_comes_first_only_if_one_was_given(capsys):
    # A matrix of signs with N rows and 2 columns loses rank with probability 2^(1 - N).
    terminal.summarise(verify.rank("rademacher", [2, 2], risk=0.1))
    assert re.search(r"\b5\b", capsys.readouterr().out.splitlines()[0])
    terminal.summarise(verify.rank("rademacher", [2, 2]))
    assert "probability 1/2" in capsys.readouterr().out.splitlines()[0]


def test_an_approximator_tells_how_to_save_it(capsys):
    terminal.summarise(verify.approximate("x^2", domain="[0,1]", tolerance="0.1"))
    assert "add --save network.onnx" in capsys.readouterr().out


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
