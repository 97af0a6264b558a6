"""`package.module:name` as a target: the adapter that would declare it. Only checked identifiers enter it as code."""

import json
import keyword
import os
import re
from collections.abc import Mapping
from typing import Any

from verify.errors import InputError
from verify.names import shortened

IMPORT = re.compile(r"(?:(?P<folder>.*[/\\])?(?P<file>\w+)\.py|(?P<module>[\w.]+)):(?P<name>[\w.]+)")
NAMES_A_FUNCTION = ("same_as", "inverse", "log_det")


def is_import(text: str) -> bool:
    return bool(IMPORT.fullmatch(text.strip()))


def _place(text: str) -> tuple[str, str, str]:
    """The folder, the module and the name in it."""
    match = IMPORT.fullmatch(text.strip())
    module, name = (match["file"] or match["module"], match["name"]) if match else ("", "")
    if not match or not all(
        word.isidentifier() and not keyword.iskeyword(word) for word in f"{module}.{name}".split(".")
    ):
        raise InputError(f"{shortened(text, 100)!r} names no function: write package.module:name or file.py:name")
    folder = os.path.abspath(os.path.expanduser(match["folder"] or ""))
    if match["file"] and not os.path.isfile(os.path.join(folder, f"{module}.py")):
        raise InputError(f"there is no file {shortened(text.strip().rpartition(':')[0], 200)}")
    return folder, module, name


def as_data(entry: Mapping[str, Any]) -> dict[str, Any]:
    """With examples as nested lists."""
    inputs = [entry["inputs"]] if isinstance(entry.get("inputs"), str) else entry.get("inputs", [])
    listed = [item.tolist() if hasattr(item, "tolist") else item for item in inputs]
    try:
        return dict(entry) | ({"inputs": json.loads(json.dumps(listed, allow_nan=False))} if listed else {})
    except (TypeError, ValueError):
        raise InputError("each of the inputs is a domain, or an example array of finite numbers") from None


def adapter(text: str, entry: Mapping[str, Any]) -> tuple[str, tuple[str, ...]]:
    """Its source, and the folders in which to look for modules. A class is built without arguments."""
    if not is_import(text):
        raise InputError(f"--inputs and the like go with package.module:name; {shortened(text, 100)} declares its own")
    if not entry.get("inputs"):
        raise InputError(f'{text} needs the domain of each argument, as in --inputs "R^3" "so(3)"')
    if not all(isinstance(item, str) for key, item in entry.items() if key != "inputs"):
        raise InputError(f"with {text}, name every other function in the same way, or pass the function itself")
    named = {"function": text} | {
        key: item for key, item in entry.items() if key in NAMES_A_FUNCTION or (key == "reference" and is_import(item))
    }
    places = {key: _place(item) for key, item in named.items()}
    texts = {key: item for key, item in as_data(entry).items() if key not in named}
    lines = [f"from {module} import {name.partition('.')[0]} as _{key}" for key, (_, module, name) in places.items()]
    lines += ["", f"entry = {texts!r}"]
    for key, (_, _, name) in places.items():
        found = ".".join([f"_{key}", *name.split(".")[1:]])
        lines.append(f"entry[{key!r}] = {found}() if isinstance({found}, type) else {found}")
    lines.append(f"FUNCTIONS = {{{places['function'][2]!r}: entry}}")
    folders = dict.fromkeys([*(folder for folder, _, _ in places.values()), os.getcwd()])
    return "\n".join(lines) + "\n", tuple(folders)
