import subprocess
import sys
from pathlib import Path

import pytest

import verify
from verify.cli import all as all_command
from verify.cli.main import COMMANDS, build_parser, execute


def test_help_loads_nothing_heavy():
    script = (
        "import sys; from verify.cli.main import COMMANDS, execute; "
        "assert not any(execute([*words, '--help']) for words in [[], *zip(COMMANDS)]); print(*sys.modules)"
    )
    output = subprocess.check_output([sys.executable, "-c", script], cwd=Path(verify.__file__).parents[1], text=True)
    assert all(f"usage: python -m verify {command}" in output for command in COMMANDS)
    assert not {"numpy", "scipy", "sympy", "flint", "matplotlib", "jinja2", "rich"} & set(
        output.splitlines()[-1].split()
    )


def test_check_loads_the_slow_libraries_only_when_a_search_needs_them():
    script = "import sys, verify.runner.commands.check; print(*sys.modules)"
    output = subprocess.check_output([sys.executable, "-c", script], cwd=Path(verify.__file__).parents[1], text=True)
    slow = {"sympy", "matplotlib", "scipy.linalg", "scipy.optimize", "scipy.sparse", "scipy.special"}
    assert not slow & set(output.split())


@pytest.mark.parametrize("formula", ["-x^3", "-hardtanh(x)", "-1", "-(x)"])
def test_a_value_may_start_with_a_minus_sign_or_a_bracket(formula):
    for words in ([formula, "--domain", "[-1,1]"], ["--domain=[-1,1]", "--", formula]):
        values = vars(build_parser("check").parse_args(["check", *words])).values()
        assert formula in values
        assert "[-1,1]" in values


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ([], "COMMAND"),
        (["nonsense"], "invalid choice"),
        (["all", "--seed", "x"], "invalid int value"),
        (["all", "--only", "no-such-case"], "no case matches"),
        (["all", "--cases", "\x1b[2J"], "no folder of cases at \\x1b[2J"),
        (["all", "--cases", "a" * 5000], "no folder of cases"),
        (["recheck", "a" * 5000], "no file or folder"),
        (["recheck"], "required: PATH"),
    ],
)
def test_bad_input_is_exit_2_with_its_cause(words, message, capsys):
    assert execute(words) == 2
    assert message in "".join(capsys.readouterr())


@pytest.mark.parametrize(
    ("error", "code", "message"), [(KeyboardInterrupt, 130, "--resume"), (KeyError, 1, "internal error: KeyError")]
)
def test_no_traceback(error, code, message, monkeypatch, capsys):
    def fail(arguments):
        raise error

    monkeypatch.setattr(all_command, "run", fail)
    monkeypatch.delenv("VERIFY_TRACEBACK", raising=False)
    assert execute(["all"]) == code
    assert message in capsys.readouterr().err
