"""Assertions for tests and training loops. They pass only on a proof, and write nothing unless given `out`."""

from typing import Any

from verify.names import printable, shortened
from verify.report import words
from verify.results import Result, Run
from verify.runner.commands.check import check

MAX_LAYERS_SHOWN = 8


def _explanation(run: Run) -> str:
    answer, *others = run
    lines = [f"{answer.verdict}: {words.headline(answer)}", *filter(None, [answer.fields.get("notes")])]
    lines += [answer.reason, *answer.fields.get("steps", ())]
    for name, point in answer.fields.get("witness", {}).items():
        lines.append(f"{name} = {shortened(', '.join(point), 200)}")
    if output := words.shared_output(answer):
        lines.append(f"f(x) = f(y) {output}")
    faulty = [result for result in others if "layer" in result.fields and result.verdict != "proved"]
    for result in faulty[:MAX_LAYERS_SHOWN]:
        lines.append(f"{result['layer']['name']} ({result['layer']['op']}) is {result.verdict}: {result.reason}")
    if len(faulty) > MAX_LAYERS_SHOWN:
        lines.append(f"... and {len(faulty) - MAX_LAYERS_SHOWN} more layers")
    return printable("\n  ".join(lines))


def _assert(property: str, subject: Any, domain: str | None, options: dict[str, Any]) -> Result:
    __tracebackhide__ = True  # pytest then points at the caller
    run = check(subject, property=property, domain=domain, **options)
    if run[0].verdict != "proved":
        raise AssertionError(_explanation(run))
    for result in run:
        if "dtype" in result.fields and "witness" in result.fields:
            raise AssertionError(
                printable(f"proved over the real numbers, but not in {result['dtype']}: {result.reason}")
            )
    return run[0]


def assert_injective(subject: Any, domain: str | None = None, **options: Any) -> Result:
    """Raise `AssertionError`, with the colliding inputs and the layers at fault, unless injectivity is proved.

    The subject and the options are those of `check`. With `dtype`, a collision in that type fails too.
    """
    __tracebackhide__ = True
    return _assert("injective", subject, domain, options)


def assert_section(subject: Any, domain: str | None = None, **options: Any) -> Result:
    """Raise `AssertionError` unless the map is proved to have a continuous right inverse on its image."""
    __tracebackhide__ = True
    return _assert("section", subject, domain, options)


def assert_covering(subject: Any, domain: str | None = None, **options: Any) -> Result:
    """Raise `AssertionError` unless the map is proved to be a covering of its image."""
    __tracebackhide__ = True
    return _assert("covering", subject, domain, options)


def assert_homeomorphism(subject: Any, domain: str | None = None, **options: Any) -> Result:
    """Raise `AssertionError` unless the map is proved to be a homeomorphism onto `space`, by default all of R^n."""
    __tracebackhide__ = True
    return _assert("homeomorphism", subject, domain, options)


def assert_inverse(subject: Any, inverse: Any, domain: str | None = None, **options: Any) -> Result:
    """Raise `AssertionError` unless `inverse`, a subject of any kind, is proved to undo the map."""
    __tracebackhide__ = True
    return _assert("inverse", subject, domain, options | {"inverse": inverse})


def assert_universal(subject: Any, domain: str | None = None, **options: Any) -> Result:
    """Raise `AssertionError` unless the architecture is proved to be a universal approximator."""
    __tracebackhide__ = True
    return _assert("universal", subject, domain, options)
