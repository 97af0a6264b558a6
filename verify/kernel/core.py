"""Certificates: a statement, a verdict, and the rule and evidence that are to connect them."""

import importlib
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, TypeAlias

from flint import ctx

from verify.kernel.expressions import Expression, cost, read_expression
from verify.kernel.numbers import Tensor, read_tensor
from verify.kernel.rejection import Rejected, require

FORMAT = 1
PRECISION = 128
MAX_STEPS = 200_000_000
MAX_NESTING = 64

DECLARATION = re.compile(r'(?:proves|refutes)\(\s*"([^"]+)"')

Statement: TypeAlias = Mapping[str, Any]
Evidence: TypeAlias = Mapping[str, Any]
Argument: TypeAlias = Callable[[Statement, Evidence, "Context"], None]

# What evidence of the wrong shape makes a rule raise. Rules need not test for it.
MALFORMED = (ArithmeticError, AssertionError, AttributeError, LookupError, RecursionError, TypeError, ValueError)


@dataclass(frozen=True)
class Claim:
    """A kind of statement: its name, and exactly the fields that it has besides "claim"."""

    name: str
    fields: tuple[str, ...]

    def __call__(self, *values: object) -> dict[str, object]:
        return {"claim": self.name, **dict(zip(self.fields, values, strict=True))}


@dataclass(frozen=True)
class Rule:
    """An argument that returns only if a statement of kind `claim` has this verdict."""

    name: str
    claim: Claim
    verdict: str
    argument: Argument


@dataclass(frozen=True)
class Accepted:
    """The kernel's verdict, with the mathematics that it used without proving and the rules that it applied."""

    verdict: str
    relies_on: tuple[str, ...]
    rules: tuple[str, ...]


def proves(name: str, claim: Claim) -> Callable[[Argument], Rule]:
    return lambda argument: Rule(name, claim, "proved", argument)


def refutes(name: str, claim: Claim) -> Callable[[Argument], Rule]:
    return lambda argument: Rule(name, claim, "refuted", argument)


@cache
def rule_modules() -> Mapping[str, str]:
    """The module that declares each rule, read from the sources so that no module need be loaded to be found."""
    kernel = Path(__file__).parent
    modules: dict[str, str] = {}
    for path in sorted(kernel.glob("rules/**/*.py")):
        for name in DECLARATION.findall(path.read_text(encoding="utf-8")):
            if name in modules:
                raise RuntimeError(f"two rules are named {name}")
            modules[name] = ".".join([__package__, *path.relative_to(kernel).with_suffix("").parts])
    return modules


@cache
def find_rule(name: str) -> Rule:
    """The rule of this name. Only its own module is loaded, with what that imports."""
    require(name in rule_modules(), f"there is no rule named {str(name)[:40]!r}")
    members = vars(importlib.import_module(rule_modules()[name])).values()
    return next(member for member in members if isinstance(member, Rule) and member.name == name)


def rules() -> Mapping[str, Rule]:
    """Every rule, by name."""
    return {name: find_rule(name) for name in rule_modules()}


class Context:
    """What the rules of one certificate share: its sidecars, its citations and a budget of steps."""

    def __init__(self, sidecar: Callable[[str], bytes] | None = None, steps: int = MAX_STEPS) -> None:
        self._sidecar = sidecar or dict[str, bytes]().__getitem__
        self._steps = steps
        self._nesting = 0
        self._tensors: dict[int, tuple[object, Tensor]] = {}
        self.cited: list[str] = []
        self.applied: list[str] = []

    def cite(self, theorem: str) -> None:
        """Record mathematics that is used here and proved elsewhere."""
        self.cited.append(theorem)

    def spend(self, steps: int) -> None:
        """Pay for work before doing it, at about a microsecond a step, so that no certificate runs for ever."""
        self._steps -= steps
        require(self._steps >= 0, "the certificate needs more steps than the kernel allows")

    def tensor(self, data: object) -> Tensor:
        if isinstance(data, Tensor):  # one rule's own tensor, handed to another
            return data
        if id(data) not in self._tensors:  # holding `data` keeps its id from being reused
            self._tensors[id(data)] = data, read_tensor(data, self._sidecar)
        return self._tensors[id(data)][1]

    def expression(self, data: object, inputs: int) -> Expression:
        """`read_expression`, paid for: a few bytes of definitions can stand for a large tree."""
        expression = read_expression(data, inputs)
        self.spend(20 * cost(expression))
        return expression

    def derive(self, statement: Statement, verdict: str, proof: Mapping[str, Any]) -> None:
        """Return only if `proof`, a rule with its evidence, gives the statement this verdict.

        A rule that needs a lemma builds the lemma's statement itself, so evidence cannot swap it for another.
        """
        rule = find_rule(proof["rule"])
        require(statement["claim"] == rule.claim.name, f"rule {rule.name} is about the claim {rule.claim.name!r}")
        require(statement.keys() == {"claim", *rule.claim.fields}, f"this claim has the fields {rule.claim.fields}")
        require(verdict == rule.verdict, f"rule {rule.name} can only conclude {rule.verdict}")
        require(self._nesting < MAX_NESTING, f"proofs are nested more than {MAX_NESTING} deep")
        self.spend(100)
        self.applied.append(rule.name)
        self._nesting += 1
        try:
            rule.argument(statement, proof["evidence"], self)
        finally:
            self._nesting -= 1


def _distinct(names: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(names))


def check(certificate: Any, sidecar: Callable[[str], bytes] | None = None) -> Accepted:
    """Accept a certificate, given as parsed JSON, or raise `Rejected`. `sidecar` maps a SHA-256 to bytes."""
    context = Context(sidecar)
    try:
        require(type(certificate["format"]) is int and certificate["format"] == FORMAT, "unknown certificate format")
        with ctx.workprec(PRECISION):
            context.derive(certificate["statement"], certificate["verdict"], certificate)
    except MemoryError:
        raise Rejected("the certificate needs more memory than there is") from None
    except MALFORMED as error:
        raise Rejected(f"malformed certificate ({type(error).__name__}: {str(error)[:200]})") from error
    return Accepted(certificate["verdict"], _distinct(context.cited), _distinct(context.applied))
