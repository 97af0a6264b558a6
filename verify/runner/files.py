"""Reading files that a stranger may have written, and the strict JSON that we write."""

import json
import os
from fractions import Fraction
from pathlib import Path
from typing import Any, NoReturn

from flint import fmpq, fmpz

from verify.errors import InputError
from verify.names import shortened

MIB = 2**20


def inside(folder: Path, name: str) -> Path:
    """Where `name` leads, links followed. It must be within the folder."""
    try:
        path = Path(os.path.realpath(folder / name))
    except ValueError:
        raise InputError(f"{shortened(name, 200)!r} is not a file name") from None
    if not path.is_relative_to(os.path.realpath(folder)):
        raise InputError(f"{shortened(name, 200)} leads outside its folder")
    return path


def files_among(*subjects: object) -> list[Path]:
    """Those of a command's arguments that name a file, and are not a formula or a model in memory."""
    named = [os.path.expanduser(subject) for subject in subjects if isinstance(subject, str | os.PathLike)]
    return [Path(name) for name in named if os.path.isfile(name)]


def identity(path: Path) -> tuple[int, int] | None:
    """The same for all names of one file, whether by a link or in another letter case. None if there is no file."""
    try:
        status = path.stat()
    except (OSError, ValueError):
        return None
    return status.st_dev, status.st_ino


def read_bytes(path: Path, limit: int) -> bytes:
    """The content of an ordinary file of at most `limit` bytes. A pipe or a device might never end."""
    try:
        if not path.is_file():
            raise InputError(f"{path.name} is not an ordinary file" if path.exists() else f"{path.name} is missing")
        if path.stat().st_size > limit:
            raise InputError(f"{path.name} is larger than the limit of {limit // MIB} MiB")
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"cannot read {shortened(path.name, 200)}: {error.strerror}") from None


def _without_repeats(pairs: list[tuple[str, object]]) -> dict[str, object]:
    # With a repeated key, a person and the kernel could read two different statements.
    table = dict(pairs)
    if len(table) < len(pairs):
        raise ValueError("an object repeats a key")
    return table


def _not_a_number(name: str) -> NoReturn:
    raise ValueError(f"{name} is not a JSON number")


def parse_json(content: bytes, name: str) -> Any:
    try:
        text = content.decode("utf-8-sig")
        return json.loads(text, object_pairs_hook=_without_repeats, parse_constant=_not_a_number)
    except RecursionError:
        raise InputError(f"{name} is nested too deeply") from None
    except ValueError as error:
        raise InputError(f"{name} is not valid JSON: {error}") from None


def _json_form(value: object) -> Any:
    if isinstance(value, Fraction | fmpq | fmpz):
        return str(fmpq(int(value.numerator), int(value.denominator)))
    if hasattr(value, "tolist"):
        return value.tolist()
    raise TypeError(f"JSON cannot hold a {type(value).__name__}")


def strict_json(value: object) -> Any:
    """The value as it will be read back from a file: lists for arrays, strings for fractions, null for NaN."""
    return json.loads(json.dumps(value, default=_json_form), parse_constant=lambda _: None)
