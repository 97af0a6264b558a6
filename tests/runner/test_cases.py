import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.mutation import spliced

from verify.errors import InputError
from verify.runner.cases import bundled, find_cases, read_case, read_cases
from verify.runner.kinds import explained

CLEAN = r"""title = "A loop"
statement = '''The map $\tanh$
is odd.'''
expected = "undecided"
[check]
kind = "explained"
"""


def read(folder, content):
    (folder / "case.toml").write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_case(folder / "case.toml", "case")


@pytest.mark.parametrize(
    "saved",
    [
        "\ufeff" + CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        "# My case\n\n" + CLEAN.replace(" = ", "=").rstrip(),
        CLEAN.replace("title", "Title").replace("[check]", "[CHECK]").replace('"undecided"', '" Undecided"'),
    ],
    ids=["byte-order mark", "CRLF", "CR", "spacing", "letter case"],
)
def test_files_as_people_save_them(tmp_path, saved):
    about = read(tmp_path, saved).about
    assert about == read(tmp_path, CLEAN).about
    assert (about["title"], about["statement"], about["expected"]) == (
        "A loop",
        "The map $\\tanh$\nis odd.",
        "undecided",
    )


MALFORMED = {
    "field 'expected': missing (is 'expcted'": CLEAN.replace("expected", "expcted"),
    "field 'expected': 'prove' is unknown; did you mean 'proved'?": CLEAN.replace("undecided", "prove"),
    "field 'title': expected text": CLEAN.replace('"A loop"', "3"),
    "field 'check': missing": CLEAN.partition("[check]")[0],
    "field 'check.kind': 'os.path' is unknown": CLEAN.replace("explained", "os.path"),
    "field 'check.reasn': unknown here; did you mean 'reason'?": CLEAN + 'reasn = "a"',
    "field 'statement': a backslash was read as an escape": CLEAN.replace("'''", '"""'),
    "between single quotes": CLEAN.replace("A loop", r"$\sigma$"),
    "straight quotes": CLEAN.replace('"A loop"', "“A loop”"),
    "line 5": CLEAN.replace("[check]", "[check"),
    "save it as UTF-8": CLEAN.encode("utf-16"),
    "nested too deeply": "a = " + "[" * 10**5,
    "nested too": "a." * 10**5 + "a = 1",
    "not valid TOML": "a = 1e99999999999999999999999",
    "larger than the limit": "#" * 2**23,
}


@pytest.mark.parametrize("message", MALFORMED)
def test_a_malformed_case_names_its_file_and_the_cause(tmp_path, message):
    with pytest.raises(InputError) as refusal:
        read(tmp_path, MALFORMED[message])
    assert str(refusal.value).startswith(f"{tmp_path / 'case.toml'}: ")
    assert message in str(refusal.value)


def test_a_reader_that_crashes_fails_only_its_own_case(tmp_path, monkeypatch):
    monkeypatch.setattr(explained, "explained_case", lambda spec: 1 / 0)
    case = read(tmp_path, CLEAN)
    with pytest.raises(RuntimeError, match="ZeroDivisionError"):
        case.search(0)


@pytest.fixture
def folder(tmp_path):
    for name in ("p/3.10/a.toml", "p/3.2/b.TOML", "p/3.2/a.toml", "p/3.20/[a].toml", "p/._a.toml", "p/a.toml~"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(CLEAN)
    return tmp_path


@pytest.mark.parametrize(
    ("only", "ids"),
    [
        ([], "p/3.2/a p/3.2/b p/3.10/a p/3.20/[a]"),
        (["p/3.2"], "p/3.2/a p/3.2/b"),
        (["*/a", "P/3.2/"], "p/3.2/a p/3.2/b p/3.10/a"),
        (["p/3.20/[a]"], "p/3.20/[a]"),
    ],
)
def test_selection_and_numerical_order(folder, only, ids):
    assert [case.id for case in read_cases(folder, only)] == ids.split()


def test_nothing_to_run(folder):
    (folder / "empty").mkdir()
    with pytest.raises(InputError, match=r"no case matches '3.10'; an id looks like 'p/3.10/a'"):
        read_cases(folder, ["p", "3.10"])
    with pytest.raises(InputError, match="no case files"):
        read_cases(folder / "empty")
    with pytest.raises(InputError, match="no folder of cases"):
        read_cases(folder / "absent")


def test_every_malformed_file_is_named_at_once(folder):
    for name in ("x.toml", "y.toml"):
        (folder / name).write_text("")
    with pytest.raises(InputError, match=r"x\.toml.*\n.*y\.toml"):
        read_cases(folder)


BUNDLED = find_cases(bundled())
VALUES = ["0", "-1", "1e400", "nan", "true", '""', '"x^"', '"(x, x2)"', '"[1,0]"', "[]", "[[]]", "[[1], [1, 2]]", "{}"]
VALUES += ["[0]", "[-1, 0]", "[{}]", '["a"]', "[[0]]", "1999-01-01", "99999999999", "[99999999999, 2]", '"1/0"']


@st.composite
def damaged_cases(draw):
    """A bundled case with damaged bytes, or with one line of its check dropped or given another value."""
    content = BUNDLED[draw(st.sampled_from(list(BUNDLED)))].read_bytes()
    head, mark, check = content.partition(b"[check]")
    if draw(st.booleans()):
        return head + draw(spliced(mark + check))
    lines = check.split(b"\n")
    index = draw(st.sampled_from([index for index, line in enumerate(lines) if b"=" in line]))
    value = draw(st.sampled_from([None, *VALUES]))
    lines[index] = b"" if value is None else lines[index].partition(b"=")[0] + b"= " + value.encode()
    return head + mark + b"\n".join(lines)


@given(st.lists(damaged_cases(), min_size=8, max_size=8))
def test_a_damaged_case_is_read_or_refused(tmp_path, contents):
    for content in contents:
        try:
            outcome = repr(read(tmp_path, content).search)
        except InputError as refusal:
            outcome = str(refusal)
        assert "reading the case raised" not in outcome


def test_cases_in_a_linked_folder_are_found_and_a_loop_adds_none(tmp_path):
    for name in ("mine/a.toml", "common/b.toml"):
        (tmp_path / name).parent.mkdir()
        (tmp_path / name).write_text(CLEAN)
    (tmp_path / "mine/common").symlink_to("../common")
    (tmp_path / "common/back").symlink_to("../mine")
    assert list(find_cases(tmp_path / "mine")) == ["a", "common/b"]
    (tmp_path / "mine/gone").symlink_to("../missing")
    with pytest.raises(InputError, match="gone is a link that leads nowhere"):
        find_cases(tmp_path / "mine")
