"""Equations between calls of the oracle's operations, as a case file writes them: `spd.dist(x, y)`."""

import ast
import inspect
from collections.abc import Mapping
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np

from verify import figures, oracle
from verify.checks.geometry.agreement import Equation, argument, compare, exact_point, exact_tangent
from verify.checks.geometry.spaces import Space
from verify.errors import InputError
from verify.kernel.rules.geometry.terms import PLUMBING, Term
from verify.maps.spec import suggestion
from verify.results import Proposal

MAX_LENGTH = 1000


def read_term(text: str, names: Mapping[str, Term]) -> Term:
    """Calls, names, whole numbers, `a - b`, and `a * b` with a scalar on the left. Nothing is evaluated."""
    if len(text) > MAX_LENGTH:
        raise InputError(f"the text has {len(text)} characters; the limit is {MAX_LENGTH}")
    try:
        return _term(ast.parse(text.strip(), mode="eval").body, names)
    except SyntaxError as error:
        raise InputError(f"cannot read this at column {error.offset or 1}: {error.msg}") from None
    except (RecursionError, MemoryError):
        raise InputError("this is nested too deeply") from None


def _term(node: ast.expr, names: Mapping[str, Term]) -> Term:
    match node:
        case ast.Name(id=name):
            if name not in names:
                raise InputError(f"{name!r} has no value; {suggestion(name, names)}")
            return names[name]
        case ast.Constant(value=int() as number):
            return ["constant", Fraction(number)]
        case ast.BinOp(left=left, op=ast.Sub() | ast.Mult() as operator, right=right):
            return ["subtract" if isinstance(operator, ast.Sub) else "scale", _term(left, names), _term(right, names)]
        case ast.Call(func=function, args=arguments, keywords=[]):
            name, known = ast.unparse(function), {**oracle.operations(), **PLUMBING}
            if name not in known:
                raise InputError(f"there is no operation {name[:60]!r}; {suggestion(name, known)}")
            signature = inspect.signature(known[name])
            try:
                signature.bind(*arguments)
            except TypeError:
                raise InputError(f"{name} takes ({', '.join(signature.parameters)})") from None
            return [name, *(_term(each, names) for each in arguments)]
    raise InputError(f"cannot use {ast.unparse(node)[:60]!r}: write calls, names, whole numbers, a - b or a * b")


@dataclass(frozen=True)
class Variables:
    """Fixed values, then random points of a space, then random tangents at the first of those points."""

    values: Mapping[str, Any]
    space: Space | None = None
    points: tuple[str, ...] = ()
    tangents: tuple[str, ...] = ()

    @property
    def names(self) -> list[str]:
        return [*self.values, *self.points, *self.tangents]

    @property
    def terms(self) -> dict[str, Term]:
        """What each name stands for. A float lies off an embedded manifold, so it is projected exactly."""
        terms = {name: argument(index) for index, name in enumerate(self.names)}
        if (space := self.space) is not None:
            base = terms[self.points[0]]
            terms |= {name: exact_point(space, terms[name]) for name in self.points}
            terms |= {name: exact_tangent(space, base, terms[name]) for name in self.tangents}
        return terms

    def draw(self, generator: np.random.Generator) -> list[Any]:
        drawn = list(self.values.values())
        if (space := self.space) is not None:
            reach = space.manifold.reach * space.unit
            points = [space.point(generator.uniform(0, reach / 2), generator) for _ in self.points]
            drawn += points + [space.tangent(points[0], generator.uniform(0, reach), generator) for _ in self.tangents]
        return drawn


def check_law(left: str, right: str, variables: Variables, count: int, digits: int, seed: int) -> Proposal:
    generator, terms = np.random.default_rng(seed), variables.terms
    samples = [variables.draw(generator) for _ in range(count if variables.space else 1)]
    comparison = compare([Equation("this equation", read_term(left, terms), read_term(right, terms), samples)], digits)
    names = ", ".join(f"x{number} is {name}" for number, name in enumerate(terms, 1))
    note = (
        f"That is {left} = {right}"
        + f" on {variables.space}" * bool(variables.space)
        + f", where {names}" * bool(names)
    )
    tables = []
    if comparison.witness is not None:
        rows = zip(terms, (str(figures.plain(value)) for value in comparison.witness), strict=True)
        tables.append(figures.table("Where they differ", ["Name", "Value"], rows))
    return comparison.proposal("law", f"{note}.", tables=tables)
