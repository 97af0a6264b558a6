import base64
import html as markup
import re
import shlex
import tomllib
from dataclasses import replace
from xml.etree import ElementTree

import pytest
from support.reports import HOSTILE, case, everything, parse, run_of

import verify
from verify.cli.main import execute
from verify.maps.graph import Graph, affine
from verify.report import html
from verify.report.collision import collision
from verify.report.outline import outline
from verify.report.plots import draw
from verify.results import Result
from verify.runner.cases import bundled, find_cases
from verify.runner.wording import read_wording


def test_statements_are_grouped_in_numerical_order_with_the_printed_form_first():
    (paper,) = outline(
        [
            case("p/3.10/a", source="Doe (2020), Theorem 3.10"),
            case("p/3.9/a", source="Doe (2020), Lemma 3.9, repaired", form="repaired"),
            case("p/3.9/b", "refuted", "printed", source="Doe (2020), Lemma 3.9"),
        ]
    )
    assert paper.name == "Doe (2020)"
    assert [(statement.name, [result.id for result in statement.results]) for statement in paper.statements] == [
        ("Lemma 3.9", ["p/3.9/b", "p/3.9/a"]),
        ("Theorem 3.10", ["p/3.10/a"]),
    ]


@pytest.mark.parametrize(
    ("results", "standing"),
    [
        ([case("p/1/a", "refuted", "printed"), case("p/1/b", form="repaired")], "False as printed"),
        ([case("p/1/a"), case("p/1/b"), case("p/1/c", "refuted", "violation")], "Checked on 2 instances"),
        ([case("p/1/a", "undecided", "printed", explained=True), case("p/1/b")], "Objection, in words"),
        ([case("p/1/a", form="repaired"), case("p/1/b", "refuted", "violation")], "Checked as repaired"),
        ([case("p/1/a", "supported")], "Supported by sampling"),
        ([case("p/1/a", "undecided")], "Undecided"),
        ([case("p/1/a"), case("p/1/b", "error", expected="proved")], "Unexpected verdict"),
        ([case("mine", "refuted", "claim")], "Refuted"),
    ],
)
def test_a_standing_says_no_more_than_its_cases(results, standing):
    assert outline(results)[0].statements[0].standing[1] == standing


def test_the_tally_and_the_surprises_come_before_the_claims():
    results = case("p/1/a", "refuted", "printed"), case("p/2/a", "undecided", expected="proved")
    text = parse(html.render(run_of(["all", "--only", "p"], *results))).text
    order = "1 is false as printed", "1 refuted", "Unexpected verdicts", "Title of p/2/a", "Claim of p/1/a"
    assert sorted(order, key=text.index) == list(order)
    assert "python -m verify all --only p/1/a" in text


def test_what_is_explained_is_never_shown_as_proved():
    page = parse(html.render(run_of(["all"], case("p/1/a", "undecided", explained=True))))
    assert {span["class"] for span in page.all("span") if "badge" in span.get("class", "")} == {"badge explained"}


@pytest.mark.parametrize("command", ["all", "check", "experiment", "recheck"])
def test_names_stay_text(command):
    prose = dict.fromkeys(("title", "source", "statement", "note"), HOSTILE)
    fields = case("", **prose).fields | everything(HOSTILE)
    results = [Result(HOSTILE + tail, "proved", HOSTILE, HOSTILE, fields) for tail in ["", "!"]]
    source = html.render(run_of([command, HOSTILE], *results))
    page = parse(source)
    assert "</script><img src=x>[/bold]{{7*7}}\\x1b[2J\\x00\\ud800$\\frac{$ costs $5" in page.text
    assert "could not be drawn" not in page.text
    assert page.all("script") == [{}]  # our own, which is the same on every page
    ids = [attributes["id"] for _, attributes in page.tags if "id" in attributes]
    assert len(set(ids)) == len(ids)
    for image in page.all("img"):
        kind, _, content = image["src"].partition(";base64,")
        assert kind in ("data:image/png", "data:image/svg+xml")
        if "svg" in kind:
            assert not any(node.tag.endswith("script") for node in ElementTree.XML(base64.b64decode(content)).iter())


def test_the_chain_has_each_layer_in_the_colour_of_its_verdict():
    verdicts = "proved", "refuted", "undecided"
    layers = [Result(name, name, fields={"layer": {"name": name, "op": "affine", "size": 3}}) for name in verdicts]
    page = parse(html.render(run_of(["check"], Result("whole", "refuted"), *layers)))
    chain = [(link["class"], link["href"]) for link in page.all("a") if link.get("class") in verdicts]
    assert chain == [(verdict, f"#result-{verdict}") for verdict in verdicts]


def test_a_collision_of_huge_numbers_is_shown_by_its_difference():
    big = "1" + "0" * 6000
    pair = collision(Result("", "refuted", fields={"witness": {"x": ["1/3", big], "y": ["1/2", big]}}))
    assert pair.rows == [(1, "1/3", "1/2", "0.166667"), (2, "≈ 1.00000e+6000", "≈ 1.00000e+6000", "0")]


@pytest.mark.parametrize(
    ("shape", "pictures"), [([3, 4, 4], 3), ([4, 4, 3], 3), ([1, 6, 8], 3), ([2, 4, 6], 3), ([48], 0), ([2, 24], 0)]
)
def test_colliding_images_are_pictures(shape, pictures):
    pair = collision(Result("", "refuted", fields=everything("") | {"input_shape": shape}))
    assert (len(pair.pictures), pair.differing, pair.rows) == (pictures, 1, [(1, "0", "1/2", "0.5")])


def test_a_function_without_a_command_line_is_reproduced_by_its_call():
    run = replace(run_of(["verify.error_floor(..., '[0,1]')"], Result("id", "proved", fields={"floor": "1/4"})), seed=3)
    text = parse(html.render(run)).text
    assert "error floor 1/4 ≈ 0.25" in text
    assert "Reproduce verify.error_floor(..., '[0,1]', seed=3)" in text


def test_a_near_collision_is_not_called_exact():
    result = Result("", "refuted", fields={"near_collision": {"x": [0.25], "y": [0.75]}})
    text = parse(html.render(run_of(["check"], result))).text
    assert "Approximately where two inputs collide coordinate x y y − x 1 0.25 0.75 0.5" in text
    assert "same output" not in text


def test_a_broken_plot_costs_only_itself():
    drawing = draw({"kind": "xy", "title": "T", "series": [{"label": "a", "x": [1, 2], "y": [1]}]})
    assert (drawing.pictures, drawing.caption[:28]) == ([], "This plot could not be drawn")


def test_every_bundled_statement_is_stated_and_each_false_one_repaired():
    cases = {id: tomllib.loads(path.read_text(encoding="utf-8")) for id, path in find_cases(bundled()).items()}
    results = [case(id, data["expected"], data["form"], source=data["source"]) for id, data in cases.items()]
    wording = read_wording(bundled(), cases)
    statements = [statement for source in outline(results, wording) for statement in source.statements]
    assert {each.key for each in statements if each.text} == {key for key in wording if "/" in key}
    assert [each.key for each in statements if not each.text] == []
    assert all(each.repair for each in statements if each.counterexamples)


def test_a_source_states_its_statements_in_a_file_of_its_own(tmp_path):
    (tmp_path / "doe/1").mkdir(parents=True)
    check = 'check = { kind = "injective", formula = "x^2" }'
    (tmp_path / "doe/1/a.toml").write_text(f'expected = "refuted"\nform = "printed"\n{check}')
    (tmp_path / "doe/statements.md").write_text("# Doe, <b>Squares</b>\n## 1: Lemma 1\nAll.\n\nRepair: Only some.")
    text = parse(html.render(verify.run_all(tmp_path))).text
    assert "Lemma 1 Doe says All. but doe/1/a repair Only some." in text
    assert "Doe, <b>Squares</b>" in text
    (tmp_path / "doe/statements.md").write_bytes(b"\xff")
    with pytest.raises(verify.InputError, match="not UTF-8"):
        verify.run_all(tmp_path)


def test_refuted_cases_are_told_from_false_statements():
    results = case("p/1/a", "refuted", "printed"), *(case(f"p/2/{id}", "refuted", "violation") for id in "ab")
    text = parse(html.render(run_of(["all"], *results))).text
    assert "Of the 3 refuted, 1 is a counterexample to a statement as printed, and 2 break an assumption" in text


def test_an_answer_says_what_is_true_and_shows_the_shared_output():
    run = verify.check("x1 + x2")
    page = html.render(run)
    assert "is not injective on R^2" in re.search("<h1.*?</h1>", page)[0]
    assert f"f(x) = f(y) = ({run[0]['shared_output']['values'][0]})" in parse(page).text


def test_the_page_answers_a_risk_first_and_tells_how_to_save():
    # A matrix of signs with N rows and 2 columns loses rank with probability 2^(1 - N).
    assert re.search(r"<h1>[^<]*\b5\b", html.render(verify.rank("rademacher", [2, 2], risk=0.1)))
    assert "--save network.onnx" in html.render(verify.approximate("x^2", domain="[0,1]", tolerance="0.1"))


def test_each_command_runs_from_the_folder_that_the_page_names(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "my cases").mkdir()
    (tmp_path / "my cases/a.toml").write_text('expected = "proved"\ncheck = { kind = "injective", formula = "x" }')
    verify.run_all("my cases", out="run")
    page = (tmp_path / "run/index.html").read_text(encoding="utf-8")
    commands = re.findall(">python -m verify ([^<]*)<", page)
    assert len(commands) == 4
    assert (page.count(str(tmp_path)), page.count("the folder that holds this page")) == (2, 2)
    for command in commands:
        monkeypatch.chdir(tmp_path / "run" if command.startswith("recheck") else tmp_path)
        assert execute(shlex.split(markup.unescape(command))) == 0


def test_no_command_is_offered_for_a_python_object():
    assert "python -m verify check" in html.render(verify.check("2*x"))
    assert "python -m verify check" not in html.render(verify.check(Graph.chain(1, [affine([[2.0]])])))
