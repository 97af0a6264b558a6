import json

import pytest

from verify.cli.main import execute


@pytest.fixture
def check(tmp_path):
    return lambda *arguments: execute(["check", *arguments, "--out", str(tmp_path), "--jobs", "1"])


@pytest.mark.parametrize(
    ("arguments", "code"),
    [
        (["-x^3"], 0),
        (["x^2", "--domain", "[0,1]"], 0),
        (["x^2"], 1),
        (["x^2", "--property", "Section"], 0),
        (["x^2", "--property", "section", "--section", "x"], 1),
        (["(cos(x), sin(x), cos(sqrt(2)*x), sin(sqrt(2)*x))"], 3),
    ],
)
def test_the_exit_code_answers_and_the_folder_rechecks(check, tmp_path, arguments, code):
    assert check(*arguments) == code
    assert (tmp_path / "index.html").exists()
    assert (execute(["recheck", str(tmp_path)]) == 0) == (code != 3)


def test_the_tangent_is_said_not_to_be_continuous(check, capsys):
    assert check("tan(x)") == 1
    assert "not continuous" in capsys.readouterr().out


def test_a_collision_in_a_dtype_is_reported_apart(check, tmp_path):
    assert check("tanh(x)", "--dtype", "float32") == 0
    first, *_, last = json.loads((tmp_path / "results.json").read_text())["results"]
    assert (first["verdict"], last["verdict"], last["dtype"]) == ("proved", "refuted", "float32")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["x +"], "column 4"),
        (["x", "--domain", "[1,0]"], "empty"),
        (["log(x)"], "give a --domain"),
        (["x", "--property", "bijective"], "no property 'bijective'"),
        (["x", "--dtype", "int8"], "no dtype"),
        (["x", "--space", "sphere"], "sphere(1) is a finite set"),
        (["x", "--property", "section", "--section", "(x, x)"], "has 1 outputs"),
        (["(x, x)", "--property", "universal", "--as", "activation"], "one formula in x"),
        (["x", "--property", "universal", "--as", "readout", "--space", "torus"], "coordinates of a torus"),
    ],
)
def test_bad_input_is_exit_2_with_the_cause(check, capsys, arguments, message):
    assert check(*arguments) == 2
    assert message in capsys.readouterr().err
