"""Rewriting the kernel as it is imported, so that it holds every mutant at once, each behind a probe."""

import ast
import copy
import sys
from collections.abc import Iterator, Sequence
from fnmatch import fnmatch
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from pathlib import Path
from types import CodeType, ModuleType
from typing import NamedTuple

from benchmarks.mutation import probes

KERNEL = Path(__file__).resolve().parents[2] / "verify" / "kernel"

# Calls whose value a statement discards, besides those named require_*: they are there to reject.
LEMMAS = {"derive", "bound", "enclose", "period", "diverges", "direction", "integer"}

# Functions that only count steps, besides those whose names end in "cost".
COSTS = {"_costs", "_tree_size", "words", "work"}

OPERATORS: dict[type[ast.AST], type[ast.AST]] = {
    ast.Add: ast.Sub,
    ast.Sub: ast.Add,
    ast.Mult: ast.Div,
    ast.Div: ast.Mult,
    ast.And: ast.Or,
    ast.Or: ast.And,
    ast.Lt: ast.LtE,
    ast.LtE: ast.Lt,
    ast.Gt: ast.GtE,
    ast.GtE: ast.Gt,
    ast.Eq: ast.NotEq,
    ast.NotEq: ast.Eq,
}
PAIRS = [("low", "high"), ("low_closed", "high_closed"), ("lower_bound", "upper_bound"), ("min", "max")]
OPPOSITES = dict(PAIRS) | {second: first for first, second in PAIRS}


class Mutant(NamedTuple):
    """Named by its source text, so that the name survives edits elsewhere in the file."""

    file: str
    function: str
    change: str


def _probe(name: str, *arguments: ast.expr) -> ast.Call:
    return ast.Call(ast.Attribute(ast.Name("__probes__", ast.Load()), name, ast.Load()), list(arguments), [])


def _delayed(node: ast.expr) -> ast.Lambda:
    return ast.Lambda(ast.arguments([], [], None, [], [], None, []), node)


def _called(node: ast.Call) -> str:
    return getattr(node.func, "id", getattr(node.func, "attr", ""))


class Rewriter(ast.NodeTransformer):
    """Appends one file's mutants to a list, where the probes know them by position."""

    def __init__(self, file: str, mutants: list[Mutant]) -> None:
        self.file, self.mutants = file, mutants
        self.scope: list[str] = []

    def add(self, change: str) -> int:
        mutant, copies = Mutant(self.file, ".".join(self.scope) or "module", change), 1
        while mutant in self.mutants:
            copies += 1
            mutant = mutant._replace(change=f"{change} #{copies}")
        self.mutants.append(mutant)
        return len(self.mutants) - 1

    def visit_FunctionDef(self, node: ast.FunctionDef | ast.ClassDef) -> ast.AST:
        self.scope.append(node.name)
        node.body = [self.visit(statement) for statement in node.body]
        self.scope.pop()
        return node

    visit_ClassDef = visit_FunctionDef


class Guards(Rewriter):
    """Mutants that weaken a reason to reject."""

    in_condition = False

    def visit_Expr(self, node: ast.Expr) -> ast.AST:
        name = _called(node.value) if isinstance(node.value, ast.Call) else ""
        if name not in LEMMAS and not name.lstrip("_").startswith("require_"):
            return self.generic_visit(node)
        mutant = self.add(f"skip {ast.unparse(node.value)}")
        watched = ast.With([ast.withitem(_probe("watching", ast.Constant(mutant)))], [ast.Expr(self.visit(node.value))])
        return ast.If(_probe("is_kept", ast.Constant(mutant)), [watched], [])

    def visit_Call(self, node: ast.Call) -> ast.AST:
        if _called(node) == "require":
            mutant = self.add(f"waive {ast.unparse(node.args[0])}")
            self.in_condition = True
            node.args[0] = _probe("condition", ast.Constant(mutant), self.visit(node.args[0]))
            self.in_condition = False
            return node
        return self.generic_visit(node)

    def visit_BoolOp(self, node: ast.BoolOp) -> ast.AST:
        if not (self.in_condition and isinstance(node.op, ast.And)):
            return self.generic_visit(node)
        node.values = [
            _probe("condition", ast.Constant(self.add(f"drop {ast.unparse(part)}")), self.visit(part))
            for part in node.values
        ]
        return node

    def visit_Compare(self, node: ast.Compare) -> ast.AST:
        names, operands = [type(op).__name__ for op in node.ops], [node.left, *node.comparators]
        if not self.in_condition or set(names) - set(probes.COMPARISONS) or names in (["Eq"], ["LtE"], ["GtE"]):
            return self.generic_visit(node)
        links = []
        for index, name in enumerate(names):
            text = ast.unparse(ast.Compare(operands[index], [node.ops[index]], [operands[index + 1]]))
            dropped = self.add(f"drop {text}") if len(names) > 1 else None
            links.append((name, dropped, self.add(f"loosen {text}") if name in ("Lt", "Gt") else None))
        return _probe("chain", ast.parse(repr(links), mode="eval").body, *map(self.visit, operands))


def _changed(node: ast.expr) -> Iterator[ast.expr]:
    """The expression with its outermost operation altered."""
    other = copy.deepcopy(node)
    match other:
        case ast.BinOp(op=op) | ast.BoolOp(op=op) if type(op) in OPERATORS:
            other.op = OPERATORS[type(op)]()  # type: ignore[assignment]
            yield other
        case ast.Compare(ops=[op]) if type(op) in OPERATORS:
            other.ops = [OPERATORS[type(op)]()]  # type: ignore[list-item]
            yield other
        case ast.UnaryOp(op=ast.USub() | ast.Not()):
            yield other.operand
        case ast.Constant(value=bool(value)):
            yield ast.Constant(not value)
        case ast.Attribute(attr=name, ctx=ast.Load()) if name in OPPOSITES:
            other.attr = OPPOSITES[name]
            yield other
        case ast.Call(func=ast.Name(id=name)) if name in OPPOSITES:
            other.func = ast.Name(OPPOSITES[name], ast.Load())
            yield other


def _is_bookkeeping(node: ast.AST) -> bool:
    """Whether it bears only on what a certificate may cost, or is left to `Guards` or to the lint rule on `zip`."""
    match node:
        case ast.FunctionDef(name=name):
            return name in COSTS or name.endswith("cost")
        case ast.Call():
            return _called(node) in ("spend", "isinstance")
        case ast.Compare(comparators=[ast.Name(id=name)]):
            return name.startswith("MAX_")
    return isinstance(node, ast.keyword) and node.arg == "strict"


class Arithmetic(Rewriter):
    """Mutants that alter one operation inside a function."""

    in_function = False

    def visit(self, node: ast.AST) -> ast.AST:
        if _is_bookkeeping(node):
            return node
        if isinstance(node, ast.FunctionDef) and not self.in_function:
            self.in_function = True
            self.visit_FunctionDef(node)
            self.in_function = False
            return node
        changed = next(_changed(node), None) if self.in_function and isinstance(node, ast.expr) else None
        # A probe delays its operands in lambdas, inside which `:=` would bind nothing.
        if changed is None or any(isinstance(part, ast.NamedExpr) for part in ast.walk(node)):
            return super().visit(node)  # type: ignore[no-any-return]
        mutant = self.add(f"{ast.unparse(node)} -> {ast.unparse(changed)}")
        return _probe("either", ast.Constant(mutant), _delayed(super().visit(node)), _delayed(changed))


def install(patterns: Sequence[str], rewriter: type[Rewriter]) -> list[Mutant]:
    """Make later imports of the matching kernel files load them rewritten. No file is written."""
    mutants: list[Mutant] = []
    rewritten: dict[str, CodeType] = {}
    for path in sorted(KERNEL.rglob("*.py")):
        file = path.relative_to(KERNEL).as_posix()
        if any(fnmatch(file, pattern) for pattern in patterns):
            tree = rewriter(file, mutants).visit(ast.parse(path.read_text(encoding="utf-8")))
            rewritten[str(path)] = compile(ast.fix_missing_locations(tree), path, "exec", dont_inherit=True)

    class Loader(SourceFileLoader):
        def exec_module(self, module: ModuleType) -> None:
            vars(module)["__probes__"] = probes
            exec(rewritten[self.path], vars(module))

    class Finder:
        @staticmethod
        def find_spec(name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
            spec = PathFinder.find_spec(name, path) if name.startswith("verify.kernel") else None
            if spec is None or spec.origin not in rewritten:
                return None
            spec.loader = Loader(name, spec.origin)
            return spec

    sys.meta_path.insert(0, Finder)
    return mutants
