"""Parameters as users declare them: `a=[-1,10]` on the command line, or `{"a": "[-1,10]"}` in Python."""

from collections.abc import Iterable, Mapping
from typing import TypeAlias

from verify.errors import InputError
from verify.kernel.intervals import Interval, read_interval
from verify.kernel.rules.parameters import MAX_PARAMETERS, NAME
from verify.maps.domain import read_domain
from verify.names import shortened

Declared: TypeAlias = Mapping[str, object] | Iterable[str] | str | None


def read_parameters(given: Declared) -> dict[str, Interval | None]:
    """Each name with its range, or with None if the range is asked for."""
    if isinstance(given, Mapping):
        pairs = list(given.items())
    elif given is None or isinstance(given, str | list | tuple):
        split = (str(text).partition("=") for text in ([given] if isinstance(given, str) else given or ()))
        pairs = [(name, text if sign else None) for name, sign, text in split]
    else:
        raise InputError('give the parameters by name, as in parameters={"a": "[-1,10]"}')
    if len(pairs) > MAX_PARAMETERS:
        raise InputError(f"there are {len(pairs)} parameters; the limit is {MAX_PARAMETERS}")
    found: dict[str, Interval | None] = {}
    for name, text in ((str(name).strip(), text) for name, text in pairs):
        if not NAME.fullmatch(name):
            raise InputError(f'{shortened(name, 40)!r} cannot name a parameter; write one as in "a=[-1,10]"')
        if name.lower() in map(str.lower, found):
            raise InputError(f"the parameter {name} is declared twice")
        found[name] = None if text is None else _read_range(name, text)
    if sum(side is None for side in found.values()) > 1:
        raise InputError('the range of only one parameter can be asked for; give the others theirs, as in "b=[0,1]"')
    return found


def _read_range(name: str, text: object) -> Interval:
    if not isinstance(text, str) or not text.strip() or text.strip()[0] not in "[(Rrℝ":
        raise InputError(f'the range of {name} is an interval in quotes, such as "[-1,10]", "(0,inf)" or "R"')
    try:
        return read_interval(read_domain(text, 1)[0])
    except InputError as error:
        raise InputError(f"the parameter {name}: {str(error).replace('domain', 'range')}") from None


def spelled(parameters: Mapping[str, Interval | None]) -> list[str]:
    """As the command line takes them."""
    flags = (("--parameter", name if side is None else f"{name}={side}") for name, side in parameters.items())
    return [word for flag in flags for word in flag]
