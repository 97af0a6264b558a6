import json
from fractions import Fraction

import pytest

import verify
from verify.checks.rank import curve, effort
from verify.cli.main import execute
from verify.statements.random_layers import chance


@pytest.fixture(autouse=True)
def short_curve(monkeypatch):
    monkeypatch.setattr(curve, "ENTRIES", 20_000)


def by_id(run):
    return {result.id: result for result in run}


def test_four_by_four_signs(tmp_path, capsys):
    assert execute(["rank", "--law", "rademacher", "--widths", "4,4", "--jobs", "1", "--out", str(tmp_path)]) == 0
    assert "169/256" in capsys.readouterr().out
    first = json.loads((tmp_path / "results.json").read_text())["results"][0]
    assert first["verdict"] == "proved"
    assert first["probability"] == {"exact": "169/256", "low": 169 / 256, "high": 169 / 256}
    exact, sampled, *_ = first["plots"][0]["series"]
    assert exact["y"][1:4] == [1 / 2, 5 / 8, 169 / 256]
    assert all(low < y < high for low, y, high in zip(sampled["low"], sampled["y"], sampled["high"], strict=True))
    assert execute(["recheck", str(tmp_path)]) == 0


def test_a_stack_with_its_layers_injectivity_and_width():
    run = verify.rank("rademacher", [2, 2, 3], risk=0.125)
    exact = [result["probability"]["exact"] for result in run.results[:4]]
    assert exact == ["5/8", "1/2", "1/4", "3/8"]
    assert by_id(run)["rank/width/layer"]["metrics"]["width"] == 5
    advice = by_id(run)["rank/width/stack"]
    assert 14 <= advice["metrics"]["width"] <= 16
    assert advice["risk"]["high"] < 0.125


def test_floats_enclose_an_exact_probability():
    for widths in ("2,2", "1,2000"):
        found = verify.rank("ternary", widths)[0]["probability"]
        assert found["low"] < Fraction(found["exact"]) < found["high"]


@pytest.mark.parametrize(("law", "widths", "exact"), [("uniform", "9,900", "0"), ("gaussian", "4,8,7", "1")])
def test_certain_answers_exit_with_0(tmp_path, law, widths, exact):
    assert execute(["rank", "--law", law, "--widths", widths, "--jobs", "1", "--out", str(tmp_path)]) == 0
    assert verify.read_run(tmp_path)[0]["probability"]["exact"] == exact


def test_narrowing_after_widening_does_not_decide_injectivity():
    assert by_id(verify.rank("gaussian", "2,8,4"))["rank/injectivity"].verdict == "undecided"
    assert by_id(verify.rank("gaussian", "4,8,2"))["rank/injectivity"]["probability"]["exact"] == "0"


@pytest.mark.parametrize(("law", "truth"), [("rademacher", 169 / 256), ("gaussian", 0)])
def test_samples_force_monte_carlo(law, truth):
    first = verify.rank(law, "4,4", "1e4")[0]
    assert (first.verdict, first["probability"]["exact"], first["probability"]["samples"]) == (
        "supported",
        None,
        10_000,
    )
    assert first["probability"]["low"] <= truth < first["probability"]["high"] < truth + 0.03


def test_shards_give_one_answer_on_any_number_of_processes(monkeypatch):
    monkeypatch.setattr(effort, "SHARD_STEPS", 10**6)
    one, two, other = (
        verify.rank("rademacher", "5,5", 20_001, **options)[0]["probability"]
        for options in ({}, {"jobs": 2}, {"seed": 1})
    )
    assert one == two != other
    assert one["samples"] == 20_001


def test_what_cannot_be_counted_is_sampled_or_bounded():
    sampled = verify.rank("rademacher", "15,15", risk=0.5)[0]
    assert sampled.verdict == "supported"
    assert sampled["probability"]["estimate"] == pytest.approx(0.075, abs=0.004)
    tall = verify.rank("rademacher", "768,3072")
    assert (tall[0].verdict, tall[0]["probability"]["exact"]) == ("proved", None)
    assert by_id(tall)["rank/width/layer"]["metrics"]["width"] == 775


def test_a_level_beyond_sampling_is_met_by_widening():
    advice = by_id(verify.rank("rademacher", "2,2,2", risk="1e-12"))["rank/width/stack"]
    assert advice.verdict == "proved"
    assert advice["risk"]["high"] < 1e-12


def test_words_round_outwards():
    assert chance(Fraction(1, 3), Fraction(2, 3)) == "from 0.3333 to 0.6667"
    assert chance(*(1 - Fraction(k, 3 * 10**400) for k in (2, 1))) == "from 1 − 6.667e-401 to 1 − 3.333e-401"


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["--widths", "4"], "input's width"),
        (["--widths", "4,4", "--samples", "0"], "samples must be"),
        (["--widths", "4,4", "--samples", "1e30"], "samples must be"),
        (["--widths", "4,4", "--risk", "1"], "risk"),
        (["--widths", "5000,5000"], "at most 4,194,304 entries"),
        (["--widths", "2000,2000", "--samples", "1e9"], "the limit is"),
    ],
)
def test_bad_input(tmp_path, capsys, words, cause):
    assert execute(["rank", "--law", "-1,0,1", "--out", str(tmp_path / "out"), *words]) == 2
    assert cause in capsys.readouterr().err
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    "change",
    [
        lambda n: {"law": [n, 1]},
        lambda n: {"law": {n: 1}},
        lambda n: {"law": n},
        lambda n: {"law": [[n, 1, 2]]},
        lambda n: {"widths": [n, 2]},
        lambda n: {"widths": n},
        lambda n: {"samples": n},
        lambda n: {"risk": Fraction(1, n)},
    ],
)
def test_an_integer_too_long_to_print_is_bad_input(change):
    with pytest.raises(verify.InputError, match="thousands of digits"):
        verify.rank(**{"law": "sign", "widths": "2,2", **change(10**5000)})
