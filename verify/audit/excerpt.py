"""The part of an adapter that one operation needs, as source code."""

import ast
import inspect
import re
import sys
from collections.abc import Callable, Iterator, Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any

from verify.audit.functions.judging import FunctionJudge
from verify.audit.judge import Judge
from verify.audit.messages import Description, Sources
from verify.audit.target import Target
from verify.audit.worker.calls import layer_function
from verify.audit.worker.functions import CALLABLES, as_operation, convert_weights, weights_of

SEEDS = "import random\n\nimport numpy\n\nrandom.seed(0)\nnumpy.random.seed(0)\n"
TORCH_SEED = "\nimport torch\n\ntorch.manual_seed(0)\n"


def _names(node: ast.AST) -> set[str]:
    return {each.id for each in ast.walk(node) if isinstance(each, ast.Name)}


def _defines(statement: ast.stmt) -> set[str] | None:
    """The names that a plain definition binds. None for any other statement, which may have effects and is kept."""
    match statement:
        case ast.FunctionDef(name=name) | ast.ClassDef(name=name) | ast.Assign(targets=[ast.Name(id=name)]):
            return {name}
        case ast.ImportFrom(module=module, names=aliases) if module != "__future__" and aliases[0].name != "*":
            return {alias.asname or alias.name for alias in aliases}
        case ast.Expr(value=ast.Constant()) | ast.If(test=ast.Compare(left=ast.Name(id="__name__"))):
            return set()
    return None


def _entries(tree: ast.Module, table: str, name: str) -> Iterator[ast.expr]:
    for statement in tree.body:
        match statement:
            case ast.Assign(targets=[ast.Name(id=found)], value=ast.Dict(keys=keys, values=values)) if found == table:
                for key, value in zip(keys, values, strict=True):
                    if isinstance(key, ast.Constant) and key.value == name:
                        yield value


def _spaced(statement: ast.stmt) -> str:
    text = ast.unparse(statement)
    return f"\n{text}\n" if "\n" in text else text


def _whole(source: str) -> str:
    return re.sub(r"(?m)^if __name__ == ['\"]__main__['\"]:", "if False:", source)


@lru_cache(maxsize=8)
def _excerpt(source: str, table: str, name: str) -> tuple[str, str]:
    """The part of an adapter that one entry needs, and that entry. All of it where the table is no plain dict."""
    whole = _whole(source), f"{table}[{name!r}]"
    try:
        tree = ast.parse(source)
    except SyntaxError:  # newer syntax than this interpreter's
        return whole
    entries = list(_entries(tree, table, name))
    if not entries or sum(table in _names(statement) for statement in tree.body) > 1:
        return whole
    needed, count = _names(entries[-1]), -1
    kept: list[ast.stmt] = []
    while len(kept) > count:
        count = len(kept)
        kept = [each for each in tree.body if (bound := _defines(each)) is None or bound & needed]
        needed = needed.union(*map(_names, kept))
    return "\n".join(map(_spaced, kept)), ast.unparse(entries[-1])


def _in_its_place(target: Target, sources: Sources, code: str) -> str:
    """The code, after the lines that let it find the adapter's neighbours from any folder."""
    imported = re.findall(r"(?m)^\s*(?:from|import) (\w+)", code)
    folders = [
        folder
        for folder in dict.fromkeys(target.search)
        if folder in sources["folders"]
        or any(Path(folder, name).is_dir() or Path(folder, f"{name}.py").is_file() for name in imported)
    ]
    # First on the path, as in the audit, unless the folder also has an adapter that would hide its own library.
    first = [folder for folder in folders if sources["folders"].get(folder, False)]
    last = [folder for folder in folders if folder not in first]
    future = r"(?m)^from __future__ import .*\n"
    lines = re.findall(future, code)
    lines += ["import sys\n\n"] if folders else []
    lines += [f"sys.path[:0] = {first!r}\n"] if first else []
    lines += [f"sys.path += {last!r}\n"] if last else []
    lines += [f"__file__ = {target.path!r}\n"] if "__file__" in code else []
    return "".join(lines) + re.sub(future, "", code)


def _imported_entry(entry: Mapping[str, Any], name: str) -> str:
    """For functions that were passed in Python: their imports, if they have any."""
    lines, parts = [], {key: item for key, item in entry.items() if key in ("function", "inverse", "log_det") and item}
    for key, item in parts.items():
        module, qualified = getattr(item, "__module__", None) or "__main__", getattr(item, "__name__", "")
        if module == "__main__" or getattr(sys.modules.get(module), qualified, None) is not item:
            return "# Run this where FUNCTIONS is the dict that was audited, or that holds the function under its name."
        lines.append(f"from {module} import {qualified} as _{key}")
    return "\n".join([*lines, "", f"FUNCTIONS = {{{name!r}: dict({', '.join(f'{key}=_{key}' for key in parts)})}}"])


def _entry_source(target: Target, description: Description, judge: FunctionJudge) -> str:
    """The whole adapter, after the seeds with which the worker loads it, so that its random weights are the same."""
    function, request = judge.function, judge.caller.template
    if target.names is not None:
        code = _imported_entry(target.names["FUNCTIONS"][function.name], function.name)
    else:
        seeds = SEEDS + TORCH_SEED * (function.framework == "torch")
        code = _in_its_place(target, description["sources"], seeds + _whole(target.source))
    helpers: list[Callable[..., object]] = [as_operation]
    helpers += [weights_of, convert_weights] if function.framework == "torch" else []
    entry = f"FUNCTIONS[{function.name!r}]"
    lines = [code, "", *(f"\n{_unannotated(helper)}\n" for helper in helpers), ""]
    if function.framework == "torch":
        parts = f"[{entry}.get(key) for key in {CALLABLES!r}]"
        lines.append(f"convert_weights(weights_of({parts}), {judge.dtype.name!r}, {target.device!r})")
    lines.append(f"function = as_operation({entry}, {request['part']!r}, {request['fixed']!r}, {function.framework!r})")
    return "\n".join(lines) + "\n"


def _unannotated(function: Callable[..., object]) -> str:
    tree = ast.parse(inspect.getsource(function))
    for node in ast.walk(tree):
        if isinstance(node, ast.FunctionDef):
            node.returns = None
        elif isinstance(node, ast.arg):
            node.annotation = None
    return ast.unparse(tree)


def function_source(target: Target, description: Description, judge: Judge) -> str:
    """Code that binds the name `function` to what the judge has the target compute."""
    if isinstance(judge, FunctionJudge):
        return _entry_source(target, description, judge)
    operation = judge.operation
    is_layer = operation.name in description["layers"] and operation.name not in description["ops"]
    table = "LAYERS" if is_layer else "OPS"
    if target.names is not None:
        code, entry = f"# Run this where {table} is the dict that was audited.", f"{table}[{operation.name!r}]"
    else:
        code, entry = _excerpt(target.source, table, operation.name)
        code = _in_its_place(target, description["sources"], code)
    if is_layer:
        code += "\n\n\n" + _unannotated(layer_function)
        entry = f"layer_function({entry}, {[argument.batched for argument in operation.signature]})"
    return f"{code}\n\nfunction = {entry}\n"
