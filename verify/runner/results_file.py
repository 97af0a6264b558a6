"""`results.json`, written and read."""

import hashlib
import json
import platform
from collections.abc import Mapping
from functools import cache
from importlib.metadata import version
from os import PathLike
from pathlib import Path

from verify import __version__
from verify.errors import InputError
from verify.results import FORMAT, Result, Run
from verify.runner.files import MIB, inside, parse_json, read_bytes

NAME = "results.json"
SOURCE = "layerproof source"
MAX_BYTES = 128 * MIB
LIBRARIES = ("numpy", "scipy", "sympy", "mpmath", "python-flint")
RUN_KEYS = ("format", "seed", "versions", "command", "results")
RESULT_KEYS = ("id", "verdict", "claim", "reason")


@cache
def source_hash() -> str:
    """It tells apart the states of a checkout, which share one version number."""
    digest = hashlib.sha256()
    for path in sorted(Path(__file__).parents[1].rglob("*.py")):
        digest.update(path.read_bytes())
    return digest.hexdigest()[:12]


def versions() -> dict[str, str]:
    own = {"layerproof": __version__, SOURCE: source_hash(), "python": platform.python_version()}
    return own | {name: version(name) for name in LIBRARIES}


def _others(table: Mapping[str, object], keys: tuple[str, ...]) -> dict[str, object]:
    return {key: value for key, value in table.items() if key not in keys}


def as_result(entry: object) -> Result:
    """The inverse of `Result.to_json`."""
    if not isinstance(entry, dict) or not entry.keys() >= {"id", "verdict"}:
        raise InputError("a result lacks its id or its verdict")
    words = [entry.get(key, "") for key in RESULT_KEYS]
    if not all(isinstance(word, str) for word in words):
        raise InputError("a result's id, verdict, claim and reason are text")
    return Result(words[0], words[1], words[2], words[3], _others(entry, RESULT_KEYS))


def as_text(run: Run) -> str:
    """One result to a line, so that two runs can be compared with `diff`."""

    def line(value: object) -> str:
        return json.dumps(value, allow_nan=False)

    head = {"format": FORMAT, "seed": run.seed, "versions": dict(run.versions), "command": run.command}
    members = [f"{line(key)}: {line(value)}" for key, value in (head | _others(run.fields, RUN_KEYS)).items()]
    entries = [line({key: getattr(result, key) for key in RESULT_KEYS} | result.to_json()) for result in run]
    return "{\n " + ",\n ".join([*members, '"results": [\n  ' + ",\n  ".join(entries) + "\n ]"]) + "\n}\n"


def read_run(path: str | PathLike[str]) -> Run:
    """The run recorded in a folder, or in a results file."""
    path = Path(path)
    folder, name = (path, NAME) if path.is_dir() else (path.parent, path.name)
    try:
        data = parse_json(read_bytes(inside(folder, name), MAX_BYTES), name)
        if not isinstance(data, dict) or not isinstance(data.get("results"), list):
            raise InputError(f"{name} has no list of results")
        if data.get("format") != FORMAT:
            raise InputError(f"{name} is not in format {FORMAT}, the only one that this release reads")
        command, seed, libraries = data.get("command", []), data.get("seed", 0), data.get("versions", {})
        if not (isinstance(command, list) and isinstance(seed, int) and isinstance(libraries, dict)):
            raise InputError(f"{name} has a malformed command, seed or table of versions")
        results = tuple(as_result(entry) for entry in data["results"])
    except InputError as error:
        raise InputError(f"{folder}: {error}") from None
    return Run(tuple(map(str, command)), seed, libraries, results, _others(data, RUN_KEYS), folder)
