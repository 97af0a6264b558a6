import math
import re
import shlex
from dataclasses import replace

import numpy as np
import pytest
from support.reports import HOSTILE, audit_of, cell, parse, passing

import verify
from verify.cli.main import execute
from verify.report import audit_terminal, faults, html
from verify.report.bug_report import bug_report
from verify.report.safe_ranges import safe_ranges


def printed(run, capsys):
    audit_terminal.summarise(run)
    return capsys.readouterr().out


@pytest.mark.parametrize(
    ("id", "error", "severity", "size"),
    [
        ("f/float32/gradient/typical", 0.88, "critical", "88% off"),
        ("f/float32/value/typical", None, "critical", ""),
        ("f/float32/value/typical", 1e-4, "serious", "relative error 0.0001"),
        ("f/float32/gradient/zero", None, "serious", ""),
        ("f/float32/value/boundary", 1.4e6, "serious", "relative error 1.4e+06"),
        ("f/float64/value/typical", 3e-13, "minor", "relative error 3e-13"),
        ("f/float64/hessian/zero", 1.0, "minor", "100% off"),
    ],
)
def test_severity_and_size_tell_faults_apart(id, error, severity, size):
    assert (faults.severity(cell(id, error)), faults.size(cell(id, error))) == (severity, size)


def test_one_line_is_one_fault_across_operations_dtypes_and_aspects(capsys):
    run = audit_of(
        cell("a/float64/hessian/zero"),
        cell("a/float64/value/tiny", 1e-9, line=7),
        cell("b/float32/gradient/typical", line=7),
        cell("b/float32/hessian/typical", follows="b/float32/gradient/typical"),
        cell("b/float32/value/far", line=9),
        cell("b/float32/value/edge", verdict="clamped", line=9),
        cell("c/float64/hessian/zero"),
    )
    found = [(fault.severity, fault.is_design, fault.each("op"), len(fault.cells)) for fault in faults.gather(run)]
    assert found == [
        ("critical", False, ["b", "a"], 3),
        ("serious", False, ["b"], 1),
        ("serious", True, ["b"], 1),
        ("minor", False, ["a", "c"], 2),
    ]
    output = printed(run, capsys)
    assert "1. critical: Cause of gradient in typical (50% off), in own_b (b), own_a (a)" in output
    assert (output.count("lib/text.py:7, in"), output.count("lib/text.py:9, in")) == (1, 1)
    text = parse(html.render(run)).text
    order = (
        "3 faults to fix",
        "(50% off) In own_b",
        "Cause of value in far",
        "These change results on purpose",
        "in edge",
    )
    assert sorted(order, key=text.index) == list(order)


def test_a_follower_that_does_more_harm_sets_the_headline():
    value = cell("f/float32/value/typical", 1e-4, line=7)
    (fault,) = faults.gather(audit_of(value, cell("f/float32/gradient/typical", 0.88, follows=value.id)))
    assert (fault.severity, fault.harm) == ("critical", "A fault in gradients on ordinary inputs (88% off)")
    assert fault.remedy["blame"]["line"] == 7


def test_bare_operators_of_a_framework_are_separate_faults():
    blames = [{"file": "torch", "line": None, "function": name} for name in ("aten::a", "aten::b")]
    assert len(faults.gather(audit_of(*(cell(f"f{n}/float32/value/x", blame=b) for n, b in enumerate(blames))))) == 2


def test_neither_side_of_a_jump_is_called_right(capsys):
    sides = {"symptom": "jump", "inputs": {"x": 0.1}, "batch": [{"x": 0.1}, {"x": 0.2}], "row": 0}
    output = " ".join(printed(audit_of(cell("f/float32/jump/thresholds", **sides)), capsys).split())
    assert "at x = 0.1 got [1.0] next to it, at x = 0.2 got [2.0]" in output


def holding(**where):
    return {"holds": [{"digits": 5, "where": {"radius": [0, 1]}}, {"digits": 3, "where": where}]}


def safe_range(family="ball", **ranges):
    (found,) = safe_ranges(audit_of(*(passing(f"{op}/float32/value/x") for op in ranges), family=family, ranges=ranges))
    return found


def test_a_safe_range_lies_within_that_of_every_operation():
    found = safe_range(a=holding(radius=[0.5, 9]), b=holding(radius=[0, 4], separation=[0.1, None]), c={})
    # tanh(0.25) = 0.24492 and tanh(2) = 0.96403
    assert found.words == "3 digits where 0.5 ≤ radius ≤ 4 (0.245 ≤ ‖x‖ ≤ 0.964), separation ≥ 0.1; none found for c"
    assert safe_range(a=holding(radius=[5, None]), b=holding(radius=[0, 4])).words == "no range found"


@pytest.mark.parametrize("radius", [1e-6, 0.05, 1, 5, 5.5, 12, 23])
@pytest.mark.parametrize(("family", "inverse"), [("ball", lambda x: 2 * math.atanh(x)), ("hyperboloid", math.acosh)])
def test_coordinates_are_rounded_inwards(family, inverse, radius):
    (limit,) = safe_range(family, a=holding(radius=[radius, radius])).conditions
    low, _, high = limit.coordinates.split(" ≤ ")
    low, high = (inverse(sum(map(float, text.replace("− ", "+ -").split(" + ")))) for text in (low, high))
    slack = 1e-3 if radius < 1e-3 else 1e-7  # that of this test's own floats
    assert 0.99 * radius < high <= radius * (1 + slack)
    assert radius * (1 - slack) <= low < 1.01 * radius


def function_entry(text):
    guard = {"file": text, "line": 3, "function": text, "code": text, "kind": "clamp", "effect": None}
    entry = {"domains": {text: "spd(2)"}, "inferred": [text], "truth": None, "left_out": {"gradient": text}}
    return entry | {"guards": [guard | {"inputs": {text: 0}}]}


def test_what_was_assumed_and_left_out_is_said(capsys):
    run = audit_of(passing("f/float32/value/x"), ranges={"f": function_entry("x")})
    output, text = printed(run, capsys), parse(html.render(run)).text
    assert "the domain was taken to be x in spd(2)" in output
    assert "Not checked in f: gradients. x" in output
    assert all(part in text for part in ("No fault", "inferred from its example", "Gradients. x", "is undefined"))


def test_the_audited_code_stays_text(capsys):
    cells = cell("f/float32/value/x", line=7, text=HOSTILE), cell("g/float32/value/x", None, line=9, text=HOSTILE)
    run = audit_of(*cells, name=HOSTILE, ranges={"f": function_entry(HOSTILE)})
    compared = verify.compare(run, audit_of(passing(cells[0].id), cells[1], name=HOSTILE))
    for each in (run, compared):
        page = parse(html.render(each))
        assert (page.all("script"), page.all("img")) == ([{}], [])
        assert "<script>alert(1)</script>" in page.text
        assert "\x1b" not in printed(each, capsys)


def test_a_bug_report_has_the_line_the_input_and_a_script_that_cannot_leave_its_fence():
    run = audit_of(cell("f/float32/value/x", line=7, source="'```'"))
    text = bug_report(run, faults.gather(run)[0], {})
    assert all(part in text for part in ("lib/text.py:7", "text = [0.25]", "````python\n'```'\n````", "lib 1.0"))


def test_an_audit_of_the_first_release_renders_and_compares():
    run = audit_of(cell("f/float32/value/x"), passing("f/float32/value/y"))
    ranges = [{"op": "f", "dtype": "float32", "range": "3 digits for radius up to 5"}]
    run = replace(run, fields=run.fields | {"ranges": ranges})
    for each in (run, verify.compare(run, run)):
        assert "3 digits for radius up to 5" in html.render(each)


def test_the_replay_command_runs_and_is_offered_only_where_it_can(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mine.py").write_text('OPS = {"layer.tanh": lambda x: x}')
    page = html.render(verify.run_audit("mine.py", dtype="float32", aspects="value", out="my run"))
    command = re.search("python -m verify (replay [^<]*)</code>.*?in the folder ([^<]*)<", page)
    assert command[2] == str(tmp_path)
    assert execute(shlex.split(command[1].replace("&#39;", "'"))) == 1
    run = verify.run_audit({"layer.tanh": np.sin}, dtype="float32", aspects="value", out="other")
    assert "python -m verify" not in html.render(run)


def test_compare_counts_shared_rows_and_the_cells_that_all_judged(capsys):
    ours = [cell("add/float32/value/far", 1.3e7), cell("add/float32/gradient/typical", None)]
    ours += [cell("exp/float32/value/far", None), cell("log/float32/value/typical")]
    theirs = [passing("add/float32/value/far"), passing("add/float32/gradient/typical", "skipped")]
    theirs += [cell("exp/float32/value/far", 1e-5), passing("log/float32/value/typical", "skipped")]
    run = verify.compare(audit_of(*ours), audit_of(*theirs, name="other"))
    assert [row.verdict for row in run] == ["different", "same", "alone"]
    assert [(each["operations"], each["shared"]["rows"], each["not_finite"]) for each in run.fields["totals"]] == [
        (3, {"serious": 2}, 1),
        (2, {"clean": 1, "minor": 1}, 0),
    ]
    assert run.fields["history"] == []
    for text in (printed(run, capsys), parse(html.render(run)).text):
        assert "1 of 2 shared rows differ" in text
        assert "relative error 1.3e+07" in text


def test_compare_says_what_a_new_version_mended_and_broke(capsys):
    ids = [f"f/float32/value/{region}" for region in ("mended", "broke", "grew", "stayed", "added")]
    before = cell(ids[0]), passing(ids[1]), cell(ids[2], 1e-5, ratio=1e2), cell(ids[3])
    after = passing(ids[0]), cell(ids[1]), cell(ids[2], 0.1, ratio=1e6), cell(ids[3]), cell(ids[4])
    run = verify.compare(audit_of(*before), audit_of(*after))
    (change,) = run.fields["history"]
    assert [[cause["cells"] for cause in change[key]] for key in ("mended", "broke")] == [
        [ids[:1]],
        [ids[1:2], ids[2:3]],
    ]
    assert "broke: 2 cells" in printed(run, capsys)
    assert "Mended: 1 cell" in html.render(run)


def test_compare_refuses_a_malformed_finding():
    run = audit_of(cell("f/float32/value/x", blame="text"))
    with pytest.raises(verify.InputError, match="malformed"):
        verify.compare(run, run)
