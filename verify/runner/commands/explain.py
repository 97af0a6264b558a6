"""`explain`: one call of a function, as it has just gone wrong."""

from collections.abc import Callable
from typing import Any

from verify.audit.one_call import examine
from verify.errors import InputError
from verify.report.explanation import Explanation


def explain(function: Callable[..., Any], *arguments: Any) -> Explanation:
    """How many digits of `function(*arguments)` and of its gradient are right, and the line that lost the others.

    It runs again, in torch or JAX, on copies. Modules, their gradients and torch's generator stay as they are.
    """
    if not callable(function):
        raise InputError(f"explain takes a function and then its arguments, not a {type(function).__name__}")
    return Explanation(**examine(function, arguments))
