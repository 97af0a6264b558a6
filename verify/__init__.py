"""Numerical verification and proof checking for non-Euclidean universal approximation.

Each command of `python -m verify` is a function here. They load on first use, so importing the package costs nothing.
"""

import functools
import importlib
from collections.abc import Callable
from typing import Any

__version__ = "0.1.0"

_HOMES = {
    "InputError": "errors",
    "Result": "results",
    "Run": "results",
    "approximate": "runner.commands.approximate",
    "approximate_between": "runner.commands.approximate",
    "approximate_classifier": "runner.commands.approximate",
    "assert_accurate": "runner.commands.accuracy",
    "assert_covering": "runner.commands.assertions",
    "assert_homeomorphism": "runner.commands.assertions",
    "assert_injective": "runner.commands.assertions",
    "assert_inverse": "runner.commands.assertions",
    "assert_section": "runner.commands.assertions",
    "assert_universal": "runner.commands.assertions",
    "check": "runner.commands.check",
    "compare": "runner.commands.compare",
    "error_floor": "runner.commands.approximate",
    "explain": "runner.commands.explain",
    "rank": "runner.commands.rank",
    "read_run": "runner.results_file",
    "recheck": "runner.commands.recheck",
    "replay": "runner.commands.replay",
    "run_all": "runner.commands.all",
    "run_audit": "runner.commands.audit",
    "run_experiment": "runner.commands.experiment",
    "value": "runner.commands.value",
}

__all__ = list(_HOMES)


def _as_command(function: Callable[..., Any]) -> Callable[..., Any]:
    """An earlier JUnit file goes before the arguments are read, so that bad input leaves no pass behind."""
    from verify.runner.sealed import withdraw_junit

    @functools.wraps(function)
    def command(*arguments: Any, **keywords: Any) -> Any:
        __tracebackhide__ = True
        withdraw_junit(keywords.get("junit"))
        return function(*arguments, **keywords)

    command.__module__ = __name__  # where pickle looks for it
    return command


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    found = getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)
    return globals().setdefault(name, _as_command(found) if _HOMES[name].startswith("runner.commands") else found)


def __dir__() -> list[str]:
    return sorted(__all__)
