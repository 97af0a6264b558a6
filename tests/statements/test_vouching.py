"""`recheck` rejects a result that shows anything other than what its certificate establishes."""

import json
from dataclasses import replace
from fractions import Fraction
from functools import partial

import numpy as np
import pytest
from support import tasks

import verify
from verify.cli.main import execute
from verify.maps.graph import Graph, activation, affine
from verify.results import Proposal
from verify.runner.results_file import SOURCE
from verify.runner.session import Session
from verify.statements.figures import FIGURES

FOLDING = Graph.chain(2, [affine(np.eye(2)), activation(("relu", "x1")), affine(np.ones((3, 2)))])
RUNS = {
    "collision": partial(verify.check, "x^2"),
    "near collision": partial(verify.check, "x*exp(x)"),
    "collision in a lemma": partial(verify.check, "(cos(x^2), sin(x^2))", "covering"),
    "layers": partial(verify.check, FOLDING),
    "rounded": partial(verify.check, "tanh(x)", dtype="float16"),
    "stability": partial(verify.check, Graph.chain(2, [affine(np.eye(2) * 3)])),
    "universality": partial(verify.check, "x^2", "universal"),
    "rank": partial(verify.rank, "rademacher", [2, 3]),
    "approximation": partial(verify.approximate, "x^2", domain="[0,1]", tolerance=0.2),
    "steps": partial(verify.approximate, [1, 2], "narrow", "[0,1]", 0.5),
    "floor": partial(verify.error_floor, "x^2"),
    "refuted draw": partial(verify.run_all, only="noneuclidean/3.20/printed"),
}


def edit(folder, change):
    path = folder / "results.json"
    data = json.loads(path.read_text())
    change(data)
    path.write_text(json.dumps(data))


def forgeries(figure):
    """The figure with one of its parts changed, in every way."""
    if isinstance(figure, dict):
        yield from (figure | {key: forged} for key, part in figure.items() for forged in forgeries(part))
    elif isinstance(figure, list):
        yield [*figure[:-1], *forgeries(figure[-1])]
    elif isinstance(figure, float):
        yield figure + 0.375
    else:
        yield "l2" if figure in ("sup", "l1", None) else str(Fraction(figure) + Fraction(7, 3))


@pytest.mark.parametrize("make", RUNS.values(), ids=RUNS)
def test_every_edited_figure_is_rejected(tmp_path, make):
    run = make(out=tmp_path)
    assert "error" not in {result.verdict for result in (*run, *verify.recheck(tmp_path))}
    certified = [result.to_json() for result in run if "certificate" in result.fields]
    forged = [
        entry | {name: value}
        for entry in certified
        for name in FIGURES
        if entry.get(name)
        for value in forgeries(entry[name])
    ]
    assert forged
    edit(tmp_path, lambda data: data.update(results=forged))
    assert all("does not establish" in result.reason for result in verify.recheck(tmp_path).results[: len(forged)])


@pytest.mark.parametrize(
    "figure",
    [
        {"witness": {"x": ["1"], "y": ["-1"]}},
        {"bound": "1"},
        {"floor": "1"},
        {"probability": {"exact": "1"}},
        {"witness": 3},
    ],
)
def test_a_figure_that_the_certificate_lacks_is_rejected(tmp_path, figure):
    verify.check("x^3", out=tmp_path)
    edit(tmp_path, lambda data: data["results"][0].update(figure))
    assert "does not establish" in verify.recheck(tmp_path)[0].reason


def test_a_check_cannot_show_a_figure_that_its_certificate_lacks():
    fields = {"floor": "1", "witness": {"x": ["0", "0"], "y": ["1", "1"]}, "steps": ["kept"]}
    with Session(["test"]) as session:
        (result,) = session.settle([Proposal("id", "", "", tasks.narrowing(2), fields=fields)])
        assert (result.verdict, result.fields.keys() & fields.keys()) == ("refuted", {"steps"})
        with pytest.raises(RuntimeError, match="only the kernel"):
            session.finish([replace(result, claim="Something else.")])


@pytest.mark.parametrize(
    "words",
    [
        {"claim": "x^3 is injective on R."},
        {"conclusion": "x^3 is not injective on R."},
        {"notes": "Mine."},
        {"rules": []},
    ],
)
def test_edited_words_are_rejected(tmp_path, words):
    verify.check("x^2", out=tmp_path)
    edit(tmp_path, lambda data: data["results"][0].update(words))
    assert "not its certificate's" in verify.recheck(tmp_path)[0].reason


def test_a_certificate_must_name_its_result(tmp_path):
    path = tmp_path / verify.check("x^2", out=tmp_path)[0]["certificate"]
    path.write_text(path.read_text().replace('"result":', '"other":'))
    assert "names none" in verify.recheck(tmp_path)[0].reason


def test_a_claim_in_the_words_of_another_version_is_answered_with_what_is_proved(tmp_path, capsys, monkeypatch):
    monkeypatch.setattr("verify.report.terminal.MAX_LINES", 0)
    verify.check("x^3", out=tmp_path)

    def shown(*flags):
        assert execute(["recheck", str(tmp_path), "--jobs", "1", *flags]) == 0
        return "x^3 is continuous and injective on R." in capsys.readouterr().out

    assert (shown(), shown("--show")) == (False, True)
    edit(tmp_path, lambda data: (data["versions"].pop(SOURCE), data["results"][0].update(claim="x^2 is injective.")))
    assert shown()


@pytest.mark.parametrize("property", ["injective", "section", "covering"])
def test_the_notes_of_a_reader_reach_the_certificate_and_cannot_be_left_out(tmp_path, property):
    note = "A cast was left out."
    run = verify.check(replace(Graph.chain(2, [affine(np.eye(2))]), notes=(note,)), property, out=tmp_path)
    assert all(result.claim.endswith(note) for result in run)
    assert verify.recheck(tmp_path / run[0]["certificate"])[0].claim == run[0].claim
    edit(tmp_path, lambda data: data["results"][0].update(claim=run[0].claim.removesuffix(f" {note}")))
    assert verify.recheck(tmp_path)[0].verdict == "error"
