"""Typed fields of a table in a case file. Every refusal names the file and the field."""

import difflib
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from decimal import Decimal
from fractions import Fraction
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from verify.errors import InputError

T = TypeVar("T")

REQUIRED: object = object()
MAX_INTEGER = 10**9
MAX_AXES = 8
NUMBER = re.compile(r"[-+]?(\d{1,400}/\d{1,400}|(\d{1,400}\.?\d{0,400}|\.\d{1,400})([eE][-+]?\d{1,3})?)")


def suggestion(word: str, known: Iterable[str]) -> str:
    """The end of a message about an unknown name: the nearest known one, or else all of them."""
    names = sorted(known)
    nearest = difflib.get_close_matches(word[:100].lower(), names, n=1)
    return f"did you mean {nearest[0]!r}?" if nearest else f"choose from {', '.join(names)}"


def _shown(value: object) -> str:
    text = str(value) if isinstance(value, Decimal) else repr(value)
    return text if len(text) <= 60 else text[:57] + "..."


def _typed(value: object, kind: type, description: str) -> Any:
    if not isinstance(value, kind) or (isinstance(value, bool) and kind is not bool):
        raise InputError(f"expected {description}, got {_shown(value)}")
    return value


def _text(value: object) -> str:
    return str(_typed(value, str, "text in quotes"))


def _list(value: object) -> list[object]:
    return list(_typed(value, list, "a list in square brackets"))


def _number(value: object) -> Fraction:
    """A decimal literal is that exact decimal, quoted or not, and "1/3" is a third."""
    text = re.sub(" ?/ ?", "/", str(value).strip()) if isinstance(value, str | int | float | Decimal | Fraction) else ""
    if not NUMBER.fullmatch(text) or re.search("/0+$", text):
        raise InputError(f'expected a finite number such as 2, -0.5 or "1/3", got {_shown(value)}')
    return Fraction(text)


def _integer(value: object, low: int, high: int) -> int:
    number = _number(value)
    if number.denominator != 1 or not low <= number <= high:
        raise InputError(f"expected an integer from {low} to {high}, got {_shown(value)}")
    return int(number)


def _array(value: Any, axes: int | None) -> NDArray[np.object_]:
    shape: list[int] = []
    entries = [value]
    while entries and all(isinstance(entry, list) for entry in entries) and len(shape) < MAX_AXES:
        shape.append(len(entries[0]))
        if any(len(entry) != shape[-1] for entry in entries):
            raise InputError("the rows differ in length")
        entries = [item for entry in entries for item in entry]
    if not entries:
        raise InputError("the list is empty")
    if axes not in (None, len(shape)):
        example = "[" * axes + "1, 2" + "]" * axes if axes else "1"
        raise InputError(f"expected numbers nested like {example}, got {_shown(value)}")
    return np.array([_number(entry) for entry in entries], dtype=object).reshape(shape)


class Spec:
    """A TOML table. Each reader takes the field's name, in any letter case, and a default if it may be absent.

    A default is returned as given. Fields that nothing has read are reported by `refuse_unread`.
    """

    def __init__(self, data: Mapping[str, object], origin: str = "case", prefix: str = "") -> None:
        self.origin = origin
        self._prefix = prefix
        self._data = {name.lower(): value for name, value in data.items()}
        self._asked: set[str] = set()
        self._read: set[str] = set()
        self._children: dict[str, Spec] = {}
        if len(self._data) < len(data):
            raise self.error("", "two fields differ only in letter case")

    def __contains__(self, name: str) -> bool:
        self._asked.add(name.lower())
        return name.lower() in self._data

    def error(self, name: str, message: str) -> InputError:
        """The exception to raise about a field."""
        field = (self._prefix + name).rstrip(".")
        return InputError(f"{self.origin}: field '{field}': {message}" if field else f"{self.origin}: {message}")

    @contextmanager
    def field(self, name: str) -> Iterator[None]:
        """Name this file and field in an `InputError` from another reader, such as the formula's."""
        try:
            yield
        except InputError as error:
            if str(error).startswith(f"{self.origin}: "):
                raise
            raise self.error(name, str(error)) from None

    def read(self, name: str, convert: Callable[[Any], T], default: Any = REQUIRED) -> T:
        """The field as `convert` reads it. It gets TOML's own types, but decimal literals as `Decimal`."""
        if name not in self:
            if default is REQUIRED:
                found = difflib.get_close_matches(name, self._data.keys() - self._read, n=1, cutoff=0.75)
                raise self.error(name, f"missing (is {found[0]!r} a misspelling?)" if found else "missing")
            return default  # type: ignore[no-any-return]
        self._read.add(name.lower())
        with self.field(name):
            return convert(self._data[name.lower()])

    def raw(self, name: str, default: object = REQUIRED) -> Any:
        return self.read(name, lambda value: value, default)

    def text(self, name: str, default: object = REQUIRED) -> str:
        return self.read(name, _text, default)

    def texts(self, name: str, default: object = REQUIRED) -> list[str]:
        return self.read(name, lambda value: [_text(entry) for entry in _list(value)], default)

    def choice(self, name: str, options: Iterable[str], default: object = REQUIRED) -> str:
        """One of the options, whatever its letter case and whether its words are joined by "-", "_" or a space."""

        def plain(word: str) -> str:
            return re.sub("[-_ ]", "-", word.strip().lower())

        known = {plain(option): option for option in options}

        def convert(value: Any) -> str:
            if plain(_text(value)) not in known:
                raise InputError(f"{_shown(value)} is unknown; {suggestion(value, known.values())}")
            return known[plain(value)]

        return self.read(name, convert, default)

    def boolean(self, name: str, default: object = REQUIRED) -> bool:
        return self.read(name, lambda value: bool(_typed(value, bool, "true or false")), default)

    def integer(self, name: str, default: object = REQUIRED, *, low: int = 0, high: int = MAX_INTEGER) -> int:
        return self.read(name, lambda value: _integer(value, low, high), default)

    def integers(self, name: str, default: object = REQUIRED, *, low: int = 0, high: int = MAX_INTEGER) -> list[int]:
        return self.read(name, lambda value: [_integer(entry, low, high) for entry in _list(value)], default)

    def number(self, name: str, default: object = REQUIRED) -> Fraction:
        return self.read(name, _number, default)

    def numbers(self, name: str, default: object = REQUIRED) -> list[Fraction]:
        return self.read(name, lambda value: [_number(entry) for entry in _list(value)], default)

    def array(self, name: str, default: object = REQUIRED, *, axes: int | None = None) -> NDArray[np.object_]:
        """Nested lists of numbers, as a non-empty array of `Fraction`s with that many axes."""
        return self.read(name, lambda value: _array(value, axes), default)

    def table(self, name: str, default: object = REQUIRED) -> "Spec":
        return self.read(name, lambda value: self._child(name, value), default)

    def tables(self, name: str, default: object = REQUIRED) -> list["Spec"]:
        """A list of tables, numbered from 1 in messages."""

        def convert(value: object) -> list[Spec]:
            return [self._child(f"{name}[{number}]", entry) for number, entry in enumerate(_list(value), 1)]

        return self.read(name, convert, default)

    def _child(self, name: str, value: object) -> "Spec":
        if name not in self._children:
            self._children[name] = Spec(_typed(value, dict, "a table"), self.origin, f"{self._prefix}{name}.")
        return self._children[name]

    def refuse_unread(self) -> None:
        """Refuse a field that nothing has read, here or in a table within: a misspelt option would go unnoticed."""
        for name in self._data:
            if name not in self._read:
                raise self.error(name[:60], f"unknown here; {suggestion(name, self._asked - {name})}")
        for child in self._children.values():
            child.refuse_unread()
