"""Laws of random weights and lists of widths, as users name, type or save them."""

import json
import os
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from itertools import takewhile
from pathlib import Path
from typing import Any

from verify.certificates import exact
from verify.errors import InputError
from verify.kernel import Rejected, laws
from verify.maps.spec import suggestion
from verify.maps.table import MINUS_SIGNS, Row, heading, plain_number, read_text, split_rows

FINITE = {"rademacher": (-1, 1), "binary": (0, 1), "ternary": (-1, 0, 1)}
ALIASES = {"normal": "gaussian", "sign": "rademacher", "signs": "rademacher", "±1": "rademacher"}
MAX_LENGTH = 2**20
ROUNDING = Fraction(1, 10**9)  # how far from 1 probabilities that were printed from floats may sum

_HEADINGS = (
    ("value", "values", "atom", "atoms", "support", "x"),
    ("probability", "probabilities", "prob", "probs", "p", "mass", "count", "counts", "frequency", "proportion"),
)
# What pandas, R and spreadsheets write above the numbers of the rows.
_INDEX_HEADINGS = ("", "index", "unnamed0", "level0", "id", "row", "no", "nr")
_NAME_THE_COLUMNS = 'head the right columns "value" and "probability" or "count"'


@dataclass(frozen=True)
class Law:
    """The law of one weight: its values in order with their probabilities, or none if it has no atoms."""

    name: str
    atoms: tuple[tuple[Fraction, Fraction], ...] = ()

    def statement(self) -> Any:
        """The law as a certificate holds it."""
        return [[exact(value), exact(mass)] for value, mass in self.atoms] or self.name

    @cached_property
    def exact(self) -> laws.Law:
        return laws.read_law(self.statement())

    def __getstate__(self) -> dict[str, object]:
        return {"name": self.name, "atoms": self.atoms}

    def spelling(self) -> str:
        """Text that `read_law` reads as this law."""
        return self.name or ",".join(f"{value}:{mass}" for value, mass in self.atoms)

    def __str__(self) -> str:
        listed = ", ".join(f"{value}: {mass}" for value, mass in self.atoms)
        return self.name or (f"{{{listed}}}" if len(listed) <= 80 else f"the given law of {len(self.atoms)} values")


def read_law(law: object) -> Law:
    """A name, `-1,0,1`, `-1:1/4,0:1/2,1:1/4`, a CSV or JSON file, a mapping to probabilities, or a list of values."""
    if isinstance(law, Law):
        return law
    if isinstance(law, os.PathLike):
        return _read_file(Path(law))
    if not isinstance(law, str):
        return _finite(_pairs(list(law) if isinstance(law, set | frozenset) else law))
    name = ALIASES.get(law.strip().lower(), law.strip().lower())
    if name in FINITE:
        return Law(name, _finite(_pairs(FINITE[name])).atoms)
    if name in laws.ATOMLESS:
        return Law(name)
    if os.path.exists(law) or re.search(r"\.[a-z]{3,4}$", name):
        return _read_file(Path(law))
    if not name or name[0].isalpha():
        hint = suggestion(name, [*FINITE, *laws.ATOMLESS])
        raise InputError(f"unknown law {law[:40]!r}; {hint} (a law of your own is written like 0:1/2,1:1/4,-1:1/4)")
    return _finite(_typed(law))


def _read_file(path: Path) -> Law:
    text = read_text(path).rstrip()
    is_table = "\n" in text.lstrip() and not text.lstrip().startswith(("{", "["))
    try:
        return _finite(_tabled(text) if is_table else _typed(text))
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def as_text(item: object) -> str:
    """`str`, which Python refuses for an integer of thousands of digits."""
    try:
        return str(item)
    except ValueError:
        raise InputError("a number has thousands of digits, which is beyond every limit") from None


def _check_length(text: str) -> None:
    if len(text) > MAX_LENGTH:
        raise InputError(f"the law has {len(text)} characters; the limit is {MAX_LENGTH}")


def _typed(text: str) -> list[tuple[object, object]]:
    _check_length(text)
    try:
        # Numbers stay text, so that 0.1 is a tenth; objects stay lists of pairs, so that a repeated key is seen.
        data = json.loads(text, parse_float=str, parse_int=str, object_pairs_hook=_Object)
    except (ValueError, RecursionError):
        data = None
    if not isinstance(data, list) or not any(isinstance(item, list) for item in data):
        _refuse_commas_in_numbers(text)
    if isinstance(data, list):
        return _pairs(data)
    items = re.sub(" ?([:=/]) ?", r"\1", " ".join(text.split()).strip("{}[]()"))
    parts = [re.split("[:=]", item) for item in re.split(r"[,;\s]+", items) if item]
    return _pairs([part[0] if len(part) == 1 else part for part in parts])


def _refuse_commas_in_numbers(text: str) -> None:
    """A comma between digits separates only if nothing else does, and if no number then reads 000 or -0."""
    groups = [group for group in re.split(r"[;|]|,?\s+", text.translate(MINUS_SIGNS).strip("{}[]() \n,;")) if group]
    for part in (part for group in groups for part in re.split("[:=]", group)):
        is_mixed = len(groups) > 1 and re.fullmatch(r"[-+]?[0-9]+(,[0-9]+)+%?", part)
        if is_mixed or re.search(r"[0-9],0[0-9]|(?<![0-9eE])-0,[0-9]", part):
            raise InputError(
                f"a comma in {part[:40]!r} may be part of a number; write decimals with a point, as in -1.5,1.5, "
                "thousands without a mark, and one kind of separator"
            )


class _Object(list[tuple[str, Any]]):
    """The members of a JSON object, in order."""


def _decimal_mark(cells: Sequence[str]) -> str:
    """The mark that some number needs. 1,500 alone could be either."""
    needed = [mark for mark, other in (".,", ",.") for cell in cells if _is_number_only_with(cell, mark, other)]
    if not needed and (unclear := [cell for cell in cells if "," in cell and parse_number(cell) is not None]):
        raise InputError(f"the comma in {unclear[0][:40]!r} may mark decimals or thousands; write it without a comma")
    return needed[0] if needed else "."


def _is_number_only_with(cell: str, mark: str, other: str) -> bool:
    return parse_number(cell, mark) is not None and parse_number(cell, other) is None


def _header_and_rows(text: str, separator: str) -> tuple[list[str], list[Row]]:
    """The headings and the rows under them. Before the first number, only titles and the header are left out."""
    rows = split_rows(text, separator)
    before = [[heading(cell) for cell in row.cells] for row in takewhile(lambda row: not _holds_a_number(row), rows)]
    known = [k for k, names in enumerate(before, 1) if set(names) & {*_HEADINGS[0], *_HEADINGS[1]}]
    start = known[-1] if known else len(before)
    return before[start - 1] if start else [], rows[start:]


def _holds_a_number(row: Row) -> bool:
    """A cell with digits and no letters counts even if it cannot be read, so that it is never taken for a title."""
    return any(_is_numeric(cell) for cell in row.cells)


def _is_numeric(cell: str) -> bool:
    is_number = any(parse_number(cell, mark) is not None for mark in ".,")
    return is_number or (any(map(str.isdigit, cell)) and not any(map(str.isalpha, cell)))


def _may_be_one_column(rows: Sequence[Row]) -> bool:
    """Whether rows that were split at commas could as well be numbers with decimal commas."""
    lines = [",".join(row.cells) for row in rows]
    return any(len(row.cells) == 2 for row in rows) and all(parse_number(line, ",") is not None for line in lines)


def _columns(header: Sequence[str], rows: Sequence[Row]) -> list[int]:
    """The column of the values, and then that of their probabilities if there is one."""
    values, masses = ([k for k, name in enumerate(header) if name in names] for names in _HEADINGS)
    cells = {k: [row.cells[k] for row in rows if row.cells[k:]] for k in range(max(len(row.cells) for row in rows))}
    others = [k for k in cells if any(cells[k]) and k not in values + masses]
    if values and any(k >= len(header) for k in others):
        raise InputError(f"the rows have more cells than the header; {_NAME_THE_COLUMNS}")
    if values:
        others = [k for k in others if not masses and any(map(_is_numeric, cells[k]))]
        others = [k for k in others if header[k] not in _INDEX_HEADINGS or (k > values[0] and not header[k])]
    if len(values + others + masses) > 2:
        raise InputError(f"there are more than two columns; {_NAME_THE_COLUMNS}")
    if header[1:] and not masses and len(values + others) == 2:
        numbering = [[str(start + k) for k in range(len(rows))] for start in (0, 1)]
        if not values and (header[0] in _INDEX_HEADINGS or cells[others[0]] in numbering):
            raise InputError(f"the first column may only number the rows; {_NAME_THE_COLUMNS}")
        if values and all(map(str.isdigit, cells[others[0]])):
            raise InputError(f"the column {header[others[0]][:40]!r} may or may not hold counts; {_NAME_THE_COLUMNS}")
    return values + others + masses


def _tabled(text: str) -> list[tuple[Any, Any]]:
    """Rows of a value and perhaps its probability, under any title. A header may name them among other columns."""
    _check_length(text)
    last = text.rpartition("\n")[2]
    separator = next((mark for mark in ";\t|:," if mark in last), " ")
    header, rows = _header_and_rows(text, separator)
    if separator == "," and len(header) < 2 and _may_be_one_column(rows):
        if not set(header) & set(_HEADINGS[0]):
            shown = ",".join(next(row.cells for row in rows if len(row.cells) == 2))
            raise InputError(f"{shown[:40]!r} may be a decimal, or a value and its count; {_NAME_THE_COLUMNS}")
        header, rows = _header_and_rows(text, ";")
    if not rows:
        raise InputError("no row holds a number")
    if len(rows) > laws.MAX_ATOMS:
        raise InputError(f"the law lists {len(rows)} values; the limit is {laws.MAX_ATOMS}")
    columns = _columns(header, rows)
    cells = [[row.cells[k] if k < len(row.cells) else "" for k in columns] for row in rows]
    mark = _decimal_mark([cell for row in cells for cell in row])
    pairs = []
    for row, found in zip(rows, cells, strict=True):
        value, *mass = (_number(cell, mark, f"row {row.line}: ") for cell in found)
        pairs.append((value, mass[0] if mass else None))
    return pairs


def _pairs(data: Any) -> list[tuple[object, object]]:
    """(value, probability), with None for the probability where only values are given."""
    if hasattr(data, "to_dict") and heading(str(getattr(data, "name", ""))) in _HEADINGS[1]:
        data = data.to_dict()  # what `value_counts` gives in pandas: the values are in the index
    if isinstance(data, Mapping | _Object):
        members = list(data.items() if isinstance(data, Mapping) else data)
        named = {heading(as_text(key)): value for key, value in members}
        values, masses = ([named[key] for key in keys if key in named] for keys in _HEADINGS)
        if not values:
            return members
        if len(values) + len(masses) < len(members) or len(values) > 1 or len(masses) > 1:
            raise InputError('expected the keys "values" and "probabilities", and no others')
        if not _is_list(values[0]):
            return [(values[0], masses[0] if masses else None)]
        if masses and (not _is_list(masses[0]) or len(masses[0]) != len(values[0])):
            raise InputError("the law needs as many probabilities as values")
        return list(zip(values[0], masses[0] if masses else [None] * len(values[0]), strict=True))
    if not _is_list(data):
        raise InputError(f"a law is a name, a list of values or a mapping to probabilities, not {as_text(data)[:40]!r}")
    if len(data) > laws.MAX_ATOMS:
        raise InputError(f"the law lists {len(data)} values; the limit is {laws.MAX_ATOMS}")
    pairs = []
    for item in data:
        if isinstance(item, Mapping | _Object):
            pairs += _pairs(item)
        elif _is_list(item) and len(item) != 2:
            raise InputError(f"expected a value and its probability, got {as_text(item)[:40]}")
        else:
            pairs.append((item[0], item[1]) if _is_list(item) else (item, None))
    return pairs


def _is_list(data: object) -> bool:
    return (isinstance(data, Sequence) and not isinstance(data, str | bytes)) or getattr(data, "ndim", 0) > 0


def parse_number(item: object, decimal_mark: str = ".") -> Fraction | None:
    """The exact value of 0.25, 1/4 or 25%. A float is read as the decimal that it prints as."""
    text = as_text(item).strip().strip("'\"").translate(MINUS_SIGNS)
    parts = text.removesuffix("%").split("/")
    numbers = [plain_number(part.strip(), decimal_mark) for part in parts]
    if len(numbers) > 2 or None in numbers:
        return None
    top, bottom, *_ = [Fraction(str(number)) for number in (*numbers, 1)]
    return top / bottom / (100 if text.endswith("%") else 1) if bottom else None


def _number(item: object, decimal_mark: str = ".", place: str = "") -> Fraction:
    number = parse_number(item, decimal_mark)
    if number is None:
        raise InputError(f"{place}{str(item)[:40]!r} is not a number such as 2, -0.5 or 1/3")
    if max(abs(number.numerator), number.denominator).bit_length() > laws.MAX_BITS:
        raise InputError(f"{place}{str(item)[:40]!r} needs more than {laws.MAX_BITS} bits")
    return number


def _finite(pairs: list[tuple[object, object]]) -> Law:
    """Values alone are equally likely, and whole numbers in place of probabilities are counts."""
    if not 1 <= len(pairs) <= laws.MAX_ATOMS:
        raise InputError(f"the law lists {len(pairs)} values; it needs 1 to {laws.MAX_ATOMS}")
    if len({mass is None for _, mass in pairs}) > 1:
        raise InputError("give a probability for every value or for none, as in -1:0.25,0:0.5,1:0.25")
    masses: dict[Fraction, Fraction] = defaultdict(Fraction)
    for item, mass in pairs:
        value = _number(item)
        if mass is not None and value in masses:
            raise InputError(f"the law gives the value {value} twice")
        masses[value] += _number(1 if mass is None else mass)
        if masses[value] < 0:
            raise InputError(f"the value {value} has the negative probability {mass}")
    total = sum(masses.values(), Fraction(0))
    are_counts = total > 0 and all(mass.denominator == 1 for mass in masses.values())
    if not are_counts and abs(total - 1) > ROUNDING:
        shown = f"{float(min(total, Fraction(10**300))):.10g}"
        raise InputError(f"the probabilities sum to {shown}, not 1; fractions such as 1/3 are read exactly")
    law = Law("", tuple(sorted((value, mass / total) for value, mass in masses.items() if mass)))
    try:
        _ = law.exact
    except Rejected:
        raise InputError(f"the law's numbers need more than {laws.MAX_BITS} bits over a common denominator") from None
    return law


def _refuse_thousands(widths: str) -> None:
    """1,024 is no list, as no width starts with 0. Nor is 1,536 one, where something else separates the widths."""
    groups = [group for group in re.split(r"->|[;→]|,?\s+", widths.strip("[]() ,")) if group]
    pattern = r"[0-9]{1,3},[0-9]{3}(?![0-9])" if len(groups) > 1 else r"[0-9]{1,3},0[0-9]{2}(?![0-9])"
    if grouped := re.search(rf"{pattern}|[0-9]{{1,3}}\s0[0-9]{{2}}(?![0-9])", widths):
        raise InputError(f"{grouped[0]!r} may be one width or two; write thousands without a mark, as in 1024,1024")


def read_widths(widths: str | Iterable[int]) -> tuple[int, ...]:
    """`4,8,8`: the input's width, then each layer's."""
    if isinstance(widths, str):
        _refuse_thousands(widths)
        items = [item for item in re.split(r"(?:->|[\s,;→\[\]()])+", widths) if item]
    else:
        items = [as_text(width) for width in widths] if isinstance(widths, Iterable) else [as_text(widths)]
    for item in items[: laws.MAX_DEPTH + 1]:
        if not re.fullmatch(r"\+?[0-9]{1,9}", item) or not 1 <= int(item) <= laws.MAX_WIDTH:
            raise InputError(f"widths are whole numbers from 1 to {laws.MAX_WIDTH}, as in 4,8,8; got {item[:40]!r}")
    if not 2 <= len(items) <= laws.MAX_DEPTH + 1:
        raise InputError(f"give the input's width and then those of 1 to {laws.MAX_DEPTH} layers, as in 4,8,8")
    return tuple(map(int, items))
