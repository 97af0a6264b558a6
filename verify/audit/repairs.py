"""A repair is a rewrite at the line at fault that has been run in the dtype, and seen to mend the finding."""

import ast
import linecache
import math
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from itertools import islice, pairwise
from typing import Any, NamedTuple

from verify.audit import places
from verify.audit.aspects import PASSING
from verify.audit.judge import Judge, Outcome
from verify.audit.messages import Patch, Reply
from verify.audit.rewrites import Rewrite, Scope
from verify.audit.samples import Sample
from verify.audit.trial import Trial
from verify.audit.truth import VALUE, Derivative
from verify.tape.blame import Blame
from verify.tape.data import Frame, Tape, is_frameworks, place
from verify.tape.replay import Unjudged

MAX_CANDIDATES = 12
MAX_SOURCE = 2**20
IMPORTS = {"torch": "import torch", "jax": "import jax", "jnp": "import jax.numpy as jnp"}
# Functions that a rewrite may call, for the user to paste.
ANGLE = '''\
def angle_between(x, y):
    """From the chords between the unit vectors, which keep their digits at small angles."""
    x, y = (v / {M}.linalg.norm(v, None, -1, True) for v in (x, y))
    return 2 * {M}.arctan2({M}.linalg.norm(x - y, None, -1), {M}.linalg.norm(x + y, None, -1))
'''
MATRIX_FUNCTION = '''\
def matrix_function(f, a):
    """V f(w) V^T, with the gradient of Daleckii and Krein, which is finite at repeated eigenvalues."""
    w, v = {M}.linalg.eigh({stop}(a))
    values, slopes = {jvp}(f, (w,), ({M}.ones_like(w),))
    gaps = w[..., :, None] - w[..., None, :]
    close = abs(gaps) <= {M}.finfo(a.dtype).eps ** (1 / 3) * abs(w[..., None])
    quotients = (values[..., :, None] - values[..., None, :]) / {M}.where(close, 1, gaps)
    kernel = {M}.where(close, (slopes[..., :, None] + slopes[..., None, :]) / 2, quotients)
    change = a - {stop}(a)  # zero, but it carries the gradient
    change = v.mT @ (change + change.mT) @ v / 2
    return (v * values[..., None, :]) @ v.mT + v @ (kernel * change) @ v.mT
'''
HELPERS = {"angle_between": ANGLE, "matrix_function": MATRIX_FUNCTION}
HELPER_NAMES = {
    "torch": {"M": "torch", "stop": "torch.detach", "jvp": "torch.autograd.functional.jvp"},
    "jax": {"M": "jnp", "stop": "jax.lax.stop_gradient", "jvp": "jax.jvp"},
}


class Candidate(NamedTuple):
    """`new` in place of the source from `start` to `stop`."""

    start: int
    stop: int
    new: str


def _span(source: str, node: ast.expr) -> tuple[int, int]:
    """In characters. The parser counts a line's bytes."""
    lines = source.split("\n")

    def offset(line: int, column: int) -> int:
        return sum(len(each) + 1 for each in lines[: line - 1]) + len(lines[line - 1].encode()[:column].decode())

    return offset(node.lineno, node.col_offset), offset(node.end_lineno or 0, node.end_col_offset or 0)


def _candidate(source: str, rewrite: Rewrite) -> Candidate:
    return Candidate(*_span(source, rewrite.node), rewrite.text)


def _together(source: str, parts: Sequence[Candidate]) -> Candidate:
    """Those that do not overlap an earlier one, as one."""
    kept: list[Candidate] = []
    for part in sorted(parts, key=lambda part: (part.start, -part.stop)):
        kept += [part] if not kept or part.start >= kept[-1].stop else []
    gaps = [source[before.stop : after.start] for before, after in pairwise(kept)]
    new = "".join(part.new + gap for part, gap in zip(kept, [*gaps, ""], strict=True))
    return Candidate(kept[0].start, kept[-1].stop, new)


def candidates(source: str, lines: Sequence[int], framework: str, widely: bool) -> Iterator[Candidate]:
    """First those that draw on the lines, then all of one line at once, and `widely` the rest of the function's."""
    rewrites = list(Scope(source, lines[0]).rewrites(framework))
    near = [_candidate(source, each) for each in rewrites if each.lines & set(lines)][:MAX_CANDIDATES]
    yield from near
    on_the_line = [each for each in near if source.count("\n", 0, each.start) + 1 == lines[0]]
    if len(on_the_line) > 1 and (joint := _together(source, on_the_line)) not in near:
        yield joint
    others = [each for each in rewrites if widely and not each.lines & set(lines)]
    yield from (_candidate(source, each) for each in sorted(others, key=lambda each: abs(each.node.lineno - lines[0])))


def _helpers(new: str, framework: str) -> str:
    return "".join(code.format(**HELPER_NAMES[framework]) for name, code in HELPERS.items() if f"{name}(" in new)


def _imports(code: str) -> list[str]:
    return [line for name, line in IMPORTS.items() if re.search(rf"(?<![\w.]){name}\.", code)]


@lru_cache(maxsize=8)
def _imported(source: str) -> set[str]:
    aliases = (node for node in ast.walk(ast.parse(source)) if isinstance(node, ast.alias))
    return {alias.asname or alias.name.partition(".")[0] for alias in aliases}


def _reply(tape: Tape, derivative: Derivative) -> Reply:
    if any(escape.kind in ("raised", "limit") for escape in tape.escapes) or len(tape.outputs) != 1:
        return {"failed": "raised"}
    if not derivative.order:
        return {"value": tape.outputs[0].array.astype(float).ravel().tolist()}
    found = [tape.gradients[index] for index in derivative.moving]
    return {"gradient": [each.array.astype(float).ravel().tolist() if each else None for each in found]}


def _judged(judge: Judge, posed: Sequence[tuple[Sample, Derivative]], patch: Patch) -> list[Outcome | None]:
    """The patched code's answers, against the right values of the code as it is."""
    errors, outcomes = dict(judge.errors), []
    tapes = judge.caller.tapes([judge.call([sample], derivative) for sample, derivative in posed], patch)
    for (sample, derivative), tape in zip(posed, tapes, strict=True):
        trial = judge.trial(sample, derivative, _reply(tape, derivative), judge.curves(sample, derivative))
        outcomes.append(judge.decide(trial) if trial else None)
    judge.errors = errors
    return outcomes


def _passes(outcome: Outcome | None) -> bool:
    return (
        outcome is not None
        and outcome.verdict in PASSING
        and outcome.trial is not None
        and outcome.trial.error < math.inf
    )


def _error(trial: Trial) -> float | None:
    """None at a kink, where no derivative is right. Absolute for one of 0, of which the differences leave a trace."""
    if trial.derivative.order and trial.size >= 1e-30 and trial.verdict == "ill-conditioned" and trial.error > 0.01:
        return None
    return trial.worst.error if trial.derivative.order and trial.size < 1e-30 else trial.error


def _frames(found: Blame) -> Iterator[tuple[Frame, list[int]]]:
    """The line at fault, with that of its origin; then the line that called it."""
    frame, origin = place(found.node.frames), found.origin and place(found.origin.frames)
    if frame and not is_frameworks(frame):
        yield frame, [frame.line, *([origin.line] if origin and origin.file == frame.file else [])]
    if origin and frame and origin.function != frame.function and not is_frameworks(origin):
        yield origin, [origin.line]


def proposals(found: Blame, framework: str, widely: bool) -> Iterator[tuple[Patch, dict[str, Any]]]:
    """Each rewrite that may mend the line, as the worker applies it and as a result gives it."""
    for frame, lines in _frames(found):
        source = "".join(linecache.getlines(frame.file))
        with suppress(SyntaxError, RecursionError):
            tried = candidates(source, lines, framework, widely) if 0 < len(source) <= MAX_SOURCE else iter(())
            for start, stop, new in islice(tried, MAX_CANDIDATES):
                old, helper = source[start:stop], _helpers(new, framework)
                imports = _imports(new + helper)
                needs = [line for line in imports if line.split()[-1] not in _imported(source)]
                data = {"file": places.file_of(frame), "line": source.count("\n", 0, start) + 1, "old": old, "new": new}
                data |= {"helper": "\n".join([*needs, helper]).strip()} if needs or helper else {}
                missing = "\n" * (old.count("\n") - new.count("\n"))
                padded = f"({new}{missing})" if missing else new
                yield (
                    Patch(file=frame.file, start=start, old=old, new=padded, helper="\n".join([*imports, helper])),
                    data,
                )


def repair(
    judge: Judge, found: Blame, outcomes: Sequence[Outcome], typical: Sequence[Sample], framework: str, widely: bool
) -> dict[str, Any] | None:
    """The rewrite that mends the first outcome and most of the others, and spoils no typical sample."""
    first, best, most = outcomes[0].trial, None, 0
    assert first is not None
    posed = [(outcome.rows[0], outcome.derivative) for outcome in outcomes]
    for patch, data in proposals(found, framework, widely):
        with suppress(Unjudged):
            (after,) = _judged(judge, posed[:1], patch)
            if not (after and after.trial and _passes(after)):
                continue
            ordinary = [(trial.sample, VALUE) for trial in judge.trials(typical) if _passes(judge.decide(trial))]
            if not all(map(_passes, _judged(judge, ordinary, patch))):
                continue
            mends = 1 + sum(
                each is not None and each.verdict not in ("wrong", outcomes[0].verdict)
                for each in _judged(judge, posed[1:], patch)
            )
            if mends > most:
                most = mends
                best = data | {"error_before": first.error, "error_after": _error(after.trial)}
                best |= {"mends": mends, "of": len(posed)}
            if mends == len(posed):
                break
    return best
