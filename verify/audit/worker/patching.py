"""Trying a rewrite of one expression: the functions around it run as recompiled, for a while. No file is changed."""

from __future__ import annotations

import contextlib
import functools
import gc
import linecache
from types import CodeType, FunctionType
from typing import Any, Iterator


@functools.lru_cache(maxsize=4)
def _codes(source: str, file: str) -> dict[tuple[str, int], list[CodeType]]:
    """The code of every function in the source, by its name and first line."""
    found: dict[tuple[str, int], list[CodeType]] = {}
    waiting = [compile(source, file, "exec", dont_inherit=True)]
    for code in waiting:
        found.setdefault((code.co_name, code.co_firstlineno), []).append(code)
        waiting += [constant for constant in code.co_consts if isinstance(constant, CodeType)]
    return found


@contextlib.contextmanager
def patched(patch: dict[str, Any], defined: dict[str, list[Any]]) -> Iterator[None]:
    """`new` replaces `old` at `start`, on as many lines. `helper` is run among the file's globals.

    `defined` keeps each file's functions, since finding them means looking at every object.
    """
    file, start, old = patch["file"], patch["start"], patch["old"]
    linecache.checkcache(file)
    source = "".join(linecache.getlines(file))
    if source[start : start + len(old)] != old:
        raise NotImplementedError("the file is not the one that the rewrite was made for")
    before, after = _codes(source, file), _codes(source[:start] + patch["new"] + source[start + len(old) :], file)
    if file not in defined:
        functions = (item for item in gc.get_objects() if type(item) is FunctionType)
        defined[file] = [function for function in functions if function.__code__.co_filename == file]
    with contextlib.ExitStack() as undo:
        for function in defined[file]:
            code, names = function.__code__, function.__globals__
            key = code.co_name, code.co_firstlineno
            for was, now in zip(before.get(key, []), after.get(key, [])):
                is_this = len(before[key]) == 1 or (was.co_code, was.co_names) == (code.co_code, code.co_names)
                if is_this and was != now and now.co_freevars == code.co_freevars:
                    undo.callback(setattr, function, "__code__", code)
                    function.__code__ = now
                    added: dict[str, Any] = {}
                    exec(patch["helper"], added)
                    for name in added.keys() - names.keys():
                        undo.callback(names.pop, name)
                        names[name] = added[name]
        yield
