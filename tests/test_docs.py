"""The examples in the docs run, page by page in a scratch folder. docs/development.md gives the conventions."""

import doctest
import os
import re
import shlex
import subprocess
import sys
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


def run_python(words):
    """In a process of its own, which sees each edit of a file."""
    environment = os.environ | {"PYTHONPATH": str(ROOT), "PYTHONDONTWRITEBYTECODE": "1"}
    done = subprocess.run([sys.executable, *words], env=environment, capture_output=True, text=True, check=False)
    return done.returncode, done.stdout + done.stderr


def apply_diff(path, block):
    old, new = ("".join(line[1:] for line in block.splitlines(True) if line[0] in sign + " ") for sign in "-+")
    source = path.read_text(encoding="utf-8")
    assert source.count(old) == 1, f"{path} does not have, once:\n{old}"
    path.write_text(source.replace(old, new), encoding="utf-8")


def run_console(block, capsys):
    for command, shown in re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", block.replace("\\\n", " "), re.MULTILINE):
        words = shlex.split(command, comments=True)
        if words[0] != "python":
            continue
        if words[1:3] == ["-m", "verify"]:
            code, output = execute(words[3:]), "".join(capsys.readouterr())
        else:
            code, output = run_python(words[1:])
        assert "internal error" not in output, command
        assert (code == 2) == shown.startswith("error:"), f"{command}\n{output}"
        for line in shown.splitlines():
            assert is_shown(line, output), f"{command}\ndoes not print\n{line}\nbut\n{output}"


def needs_torch(page):
    blocks = BLOCK.findall((ROOT / page).read_text(encoding="utf-8"))
    return any(re.search(r"import .*\btorch\b", block) for _, title, block in blocks if title or ">>> " in block)


@pytest.mark.parametrize("page", [pytest.param(page, marks=[pytest.mark.torch] * needs_torch(page)) for page in PAGES])
def test_examples(page, tmp_path, monkeypatch, capsys):
    if needs_torch(page):
        pytest.importorskip("torch")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("verify.cli.common.default_jobs", lambda: 1)
    names = {}
    for language, title, block in BLOCK.findall((ROOT / page).read_text(encoding="utf-8")):
        if title and language == "diff":
            apply_diff(Path(title), block)
        elif title:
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


def fragments(path):
    """Those that GitHub gives the page's headings."""
    headings = re.findall("^#+ (.*)", BLOCK.sub("", path.read_text(encoding="utf-8")), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere(page):
    prose = re.sub("`[^`]*`", "", BLOCK.sub("", (ROOT / page).read_text(encoding="utf-8")))
    broken = []
    for target, fragment in re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", prose):
        path = (ROOT / page).parent / target if target else ROOT / page
        if not path.exists() or (fragment and fragment not in fragments(path)):
            broken.append(f"{target}#{fragment}")
    assert broken == []


def test_every_kind_of_case_is_listed():
    listed = re.findall("`([a-z-]+)`", (ROOT / "docs/cases.md").read_text(encoding="utf-8"))
    assert set(KINDS) <= set(listed)


def test_a_wrong_example_is_noticed(capsys):
    run_console("$ python -m verify --version\nlayerproof ...\n", capsys)
    for block in ("$ python -m verify --version\nlayerproof 99\n", "$ python -m verify --no-such-flag\n"):
        with pytest.raises(AssertionError):
            run_console(block, capsys)
