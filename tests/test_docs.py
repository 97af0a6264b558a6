"""The examples in the docs run, page by page in a scratch folder. docs/development.md gives the conventions."""

import doctest
import re
import shlex
from pathlib import Path

import pytest

from verify.cli.main import execute
from verify.runner.kinds import KINDS

ROOT = Path(__file__).parents[1]
PAGES = sorted(path.relative_to(ROOT).as_posix() for path in [*ROOT.glob("README.md"), *ROOT.glob("docs/**/*.md")])
BLOCK = re.compile(r'^```(\w*)(?: title="([^"\n]+)")?\n(.*?)^```$', re.MULTILINE | re.DOTALL)


def is_shown(line, output):
    pattern = ".*".join(re.escape(part.strip()) for part in re.split(r"\.\.\.|…", " ".join(line.split())))
    return re.search(pattern, " ".join(output.split())) is not None


def run_console(block, capsys):
    for command, shown in re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", block.replace("\\\n", " "), re.MULTILINE):
        words = shlex.split(command, comments=True)
        if words[:3] != ["python", "-m", "verify"]:
            continue
        code = execute(words[3:])
        output = "".join(capsys.readouterr())
        assert "internal error" not in output, command
        assert (code == 2) == shown.startswith("error:"), f"{command}\n{output}"
        for line in shown.splitlines():
            assert is_shown(line, output), f"{command}\ndoes not print\n{line}\nbut\n{output}"


@pytest.mark.parametrize("page", PAGES)
def test_examples(page, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("verify.cli.common.default_jobs", lambda: 1)
    names = {}
    for language, title, block in BLOCK.findall((ROOT / page).read_text(encoding="utf-8")):
        if title:
            Path(title).parent.mkdir(parents=True, exist_ok=True)
            Path(title).write_text(block, encoding="utf-8")
        elif language == "console":
            run_console(block, capsys)
        elif ">>> " in block:
            test = doctest.DocTestParser().get_doctest(block, names, page, page, 0)
            runner = doctest.DocTestRunner(verbose=False, optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE)
            complaints = []
            runner.run(test, out=complaints.append, clear_globs=False)
            assert not complaints, "".join(complaints)
            names = test.globs


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere(page):
    prose = re.sub("`[^`]*`", "", BLOCK.sub("", (ROOT / page).read_text(encoding="utf-8")))
    targets = re.findall(r"\]\((?!https?:)([^)#\s]+)[^)]*\)", prose)
    assert [target for target in targets if not (ROOT / page).parent.joinpath(target).exists()] == []


def test_every_kind_of_case_is_listed():
    listed = re.findall("`([a-z-]+)`", (ROOT / "docs/cases.md").read_text(encoding="utf-8"))
    assert set(KINDS) <= set(listed)


def test_a_wrong_example_is_noticed(capsys):
    run_console("$ python -m verify --version\nlayerproof ...\n", capsys)
    for block in ("$ python -m verify --version\nlayerproof 99\n", "$ python -m verify --no-such-flag\n"):
        with pytest.raises(AssertionError):
            run_console(block, capsys)
