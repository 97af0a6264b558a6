"""The classic unstable expressions and their stable forms, found in source code however they are spelled.

`torch.log(1 + x)`, `(x + 1.0).log()` and `y = 1 + x` followed by `jnp.log(y)` all match `log(1 + A)`. A match is only a
candidate: `repairs` runs it before it is suggested.
"""

import ast
import copy
import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

# Capitals stand for any expression, `*R` for further arguments, and `{W}` for the whole match. `{M}` is the framework's
# array module. A form that holds in one framework alone begins with its name.
RULES: dict[str, list[str]] = {
    "log(1 - tanh(A) ** 2)": ["2 * (0.6931471805599453 - {M}.logaddexp({A}, -{A}))", "-2 * {M}.log({M}.cosh({A}))"],
    "log(1 + exp(A))": ["-{log_sigmoid}(-{A})"],
    "log1p(exp(A))": ["-{log_sigmoid}(-{A})"],
    "log(exp(A) - 1)": ["{A} + {M}.log(-{M}.expm1(-{A}))"],
    "log(1 - exp(A))": ["{M}.log(-{M}.expm1({A}))"],
    "log(sigmoid(A))": ["{log_sigmoid}({A})"],
    "log(1 / (1 + exp(-A)))": ["{log_sigmoid}({A})"],
    "log(1 - sigmoid(A))": ["{log_sigmoid}(-{A})"],
    "log1p(-sigmoid(A))": ["{log_sigmoid}(-{A})"],
    "log(sum(exp(A), *R))": ["{N}.logsumexp({A}{R})", "torch: torch.logsumexp({A}.flatten(), 0)"],
    "log(mean(exp(A), *R))": ["{N}.logsumexp({A}{R}) - {M}.log({M}.ones_like({A}).sum({R0}))"],
    "log(exp(B) / sum(exp(A), *R))": ["{B} - {N}.logsumexp({A}{R})"],
    "log(exp(A) + exp(B))": ["{M}.logaddexp({A}, {B})"],
    "log(softmax(A, *R))": ["{N}.log_softmax({A}{R})"],
    "exp(A) / sum(exp(A), *R)": ["{M}.exp({A} - {N}.logsumexp({A}{R}))"],
    "0.5 * log((1 + A) / (1 - A))": ["{M}.arctanh({A})"],
    "log((1 + A) / (1 - A)) / 2": ["{M}.arctanh({A})"],
    "log((1 + A) / (1 - A))": ["2 * {M}.arctanh({A})"],
    "log(1 + A) - log(1 - A)": ["2 * {M}.arctanh({A})"],
    "log(A + sqrt(A ** 2 + 1))": ["{M}.arcsinh({A})"],
    "log(A + sqrt(A ** 2 - 1))": ["{M}.arccosh({A})"],
    "acosh(1 + A)": ["2 * {M}.arcsinh({M}.sqrt({A} / 2))"],
    "log(1 + A)": ["{M}.log1p({A})"],
    "log(1 - A)": ["{M}.log1p(-{A})"],
    "(exp(A) - 1) / (exp(A) + 1)": ["{M}.tanh({A} / 2)"],
    "(exp(A) - exp(-A)) / (exp(A) + exp(-A))": ["{M}.tanh({A})"],
    "exp(A) - exp(-A)": ["2 * {M}.sinh({A})"],
    "exp(A) / (1 + exp(A))": ["{N}.sigmoid({A})"],
    "1 / (1 + exp(-A))": ["{N}.sigmoid({A})"],
    "exp(A) - 1": ["{M}.expm1({A})"],
    "1 - exp(A)": ["-{M}.expm1({A})"],
    "1 - cos(A)": ["2 * {M}.sin({A} / 2) ** 2"],
    "cos(A) - 1": ["-2 * {M}.sin({A} / 2) ** 2"],
    "cosh(A) - 1": ["2 * {M}.sinh({A} / 2) ** 2"],
    "1 - tanh(A) ** 2": ["4 * {N}.sigmoid(2 * {A}) * {N}.sigmoid(-2 * {A})", "{M}.cosh({A}) ** -2"],
    "1 - sigmoid(A)": ["{N}.sigmoid(-{A})"],
    "sqrt(1 + A) - 1": ["{A} / ({M}.sqrt(1 + {A}) + 1)"],
    "sqrt(A) - sqrt(B)": ["({A} - {B}) / ({M}.sqrt({A}) + {M}.sqrt({B}))"],
    "mean(A ** 2, *R) - mean(A, *R) ** 2": ["{M}.var({A}{R}, correction=0)"],
    "acos(sum(A * B, *R))": ["2 * {M}.arctan2({norm}({A} - {B}, None{R}), {norm}({A} + {B}, None{R}))"],
    "acos(vecdot(A, B))": ["2 * {M}.arctan2({norm}({A} - {B}, None, -1), {norm}({A} + {B}, None, -1))"],
    "acos(einsum(E, A, B))": ["{angle}"],
    "acos(cosine_similarity(A, B, *R))": ["{angle}"],
    "acos(sum(A * B, *R) / (norm(A, *S) * norm(B, *S)))": ["{angle}"],
    "sqrt(sum(A ** 2, *R))": ["torch: {norm}({A}, None{R})", "{floored}"],
    "sum(A ** 2, *R) ** 0.5": ["torch: {norm}({A}, None{R})", "{floored}"],
    "norm(A, *R)": ["torch: {W}.clamp_min(torch.finfo({A}.dtype).tiny ** 0.5)", "jax: {floored}"],
    "V @ diag_embed(F) @ transposed(V)": ["{spectral}"],
    "V * new_axis(F) @ transposed(V)": ["{spectral}"],
}
PATTERNS = {pattern: ast.parse(pattern, mode="eval").body for pattern in RULES}
SHORTHANDS = {
    "floored": "{M}.sqrt(({A} * {A}).sum({R0}).clip({M}.finfo({A}.dtype).tiny))",
    "angle": "angle_between({A}, {B})",
    "spectral": "matrix_function(lambda {w}: {f}, {S})",
}
NAMES = {
    "torch": {"M": "torch", "N": "torch", "log_sigmoid": "torch.nn.functional.logsigmoid", "norm": "torch.linalg.norm"},
    "jax": {"M": "jnp", "N": "jax.nn", "log_sigmoid": "jax.nn.log_sigmoid", "norm": "jnp.linalg.norm"},
}
OPERATORS = {ast.Add: "add", ast.Sub: "sub", ast.Mult: "mul", ast.Div: "div", ast.Pow: "pow", ast.MatMult: "matmul"}
SYNONYMS = {"arccos": "acos", "arccosh": "acosh", "expit": "sigmoid", "vector_norm": "norm", "dot": "vecdot"}
SYNONYMS |= {"power": "pow", "bmm": "matmul", "diag": "diag_embed", "clip": "clamp", "negative": "neg"}
SYNONYMS |= dict.fromkeys(("transpose", "swapaxes", "t"), "transposed") | {"unsqueeze": "new_axis"}
MODULES = {"torch", "th", "F", "nn", "jax", "jnp", "lax", "np", "jsp", "special", "linalg"}
MAX_INLINING = 6


class Rewrite(NamedTuple):
    """`node` is to be replaced by `text`. The match has drawn on these `lines`.

    The text has brackets around it unless the code reads the same without.
    """

    node: ast.expr
    text: str
    lines: frozenset[int]


class Term(NamedTuple):
    """An operator with its operands. `rest` are further arguments by keyword."""

    name: str
    operands: list[ast.expr]
    rest: list[ast.keyword]


Bindings = dict[str, ast.expr | list[ast.expr | ast.keyword]]


def _is_module(node: ast.expr) -> bool:
    return (
        _is_module(node.value) if isinstance(node, ast.Attribute) else isinstance(node, ast.Name) and node.id in MODULES
    )


def _terms(node: ast.expr) -> Iterator[Term]:
    """Each way to read the node as an operator applied to operands."""
    match node:
        case ast.BinOp(left, operator, right) if type(operator) in OPERATORS:
            term = Term(OPERATORS[type(operator)], [left, right], [])
        case ast.UnaryOp(ast.USub(), operand):
            term = Term("neg", [operand], [])
        case ast.Attribute(value, "mT" | "T" | "mH"):
            term = Term("transposed", [value], [])
        case ast.Subscript(value, ast.Tuple()):
            term = Term("new_axis", [value], [])
        case ast.Call(ast.Name(name), operands, rest):
            term = Term(SYNONYMS.get(name, name), operands, rest)
        case ast.Call(ast.Attribute(value, name), operands, rest):
            name = name.removesuffix("_")
            term = Term(SYNONYMS.get(name, name), operands if _is_module(value) else [value, *operands], rest)
        case _:
            return
    if term.name in ("transposed", "new_axis"):
        term = Term(term.name, term.operands[:1], [])
    yield term
    if term.name in ("add", "mul"):
        yield term._replace(operands=term.operands[::-1])
    if term.name == "square" or (term.name == "mul" and len(set(map(ast.dump, term.operands))) == 1):
        yield Term("pow", [term.operands[0], ast.Constant(2)], [])


@lru_cache(maxsize=8)
def _functions(source: str) -> list[ast.FunctionDef | ast.Lambda]:
    return [node for node in ast.walk(ast.parse(source)) if isinstance(node, ast.FunctionDef | ast.Lambda)]


class Scope:
    """The code of one function, in which a name stands for what was last assigned to it."""

    def __init__(self, source: str, line: int) -> None:
        self.roots = [node for node in _functions(source) if node.lineno <= line <= (node.end_lineno or 0)]
        around = [node for node in self.roots if isinstance(node, ast.FunctionDef)][-1:]
        self.roots = [*around, *(node for node in self.roots if isinstance(node, ast.Lambda))]
        self.assignments = [node for root in self.roots for node in ast.walk(root) if isinstance(node, ast.Assign)]
        self.used: set[int] = set()

    def assignment(self, node: ast.expr) -> ast.Assign | None:
        def binds(each: ast.Assign) -> bool:
            names = (name.id for name in ast.walk(each.targets[0]) if isinstance(name, ast.Name))
            return isinstance(node, ast.Name) and node.id in names and (each.end_lineno or 0) < node.lineno

        return max(filter(binds, self.assignments), key=lambda each: each.lineno, default=None)

    def meanings(self, node: ast.expr) -> Iterator[ast.expr]:
        """The node, and what it names."""
        yield node
        for _ in range(MAX_INLINING):
            found = self.assignment(node)
            if found is None or not isinstance(found.targets[0], ast.Name):
                return
            node = found.value
            yield node

    def same(self, first: ast.expr, second: ast.expr) -> bool:
        return bool(set(map(ast.dump, self.meanings(first))) & set(map(ast.dump, self.meanings(second))))

    def match(self, pattern: ast.expr, node: ast.expr, bound: Bindings) -> Bindings | None:
        if isinstance(pattern, ast.Name):
            earlier = bound.get(pattern.id, node)
            return {pattern.id: node} | bound if not isinstance(earlier, list) and self.same(earlier, node) else None
        wanted = next(_terms(pattern), None)
        for meaning in self.meanings(node):
            if (
                isinstance(pattern, ast.Constant)
                and isinstance(meaning, ast.Constant)
                and meaning.value == pattern.value
            ):
                return bound
            for term in _terms(meaning) if wanted else ():
                if (found := self.match_term(wanted, term, bound)) is not None:  # type: ignore[arg-type]
                    self.used.update(range(meaning.lineno, (meaning.end_lineno or 0) + 1))
                    return found
        return None

    def match_term(self, wanted: Term, term: Term, bound: Bindings) -> Bindings | None:
        if wanted.name != term.name:
            return None
        fixed = [each for each in wanted.operands if not isinstance(each, ast.Starred)]
        found: Bindings | None = dict(bound)
        assert found is not None
        if len(fixed) < len(wanted.operands):
            found.setdefault(ast.unparse(wanted.operands[-1])[1:], [*term.operands[len(fixed) :], *term.rest])
        elif len(term.operands) > len(fixed) or term.rest:
            return None
        if len(term.operands) < len(fixed):
            return None
        for part, operand in zip(fixed, term.operands, strict=False):
            # A clamp that only keeps a cosine within [−1, 1] goes with the acos.
            candidates = [operand, *self.unclamped(operand)] if wanted.name == "acos" else [operand]
            matches = (self.match(part, each, found) for each in candidates)
            if (found := next((each for each in matches if each is not None), None)) is None:
                return None
        return found

    def unclamped(self, node: ast.expr) -> list[ast.expr]:
        return [term.operands[0] for each in self.meanings(node) for term in _terms(each) if term.name == "clamp"]

    def spectral(self, bound: Bindings) -> dict[str, str] | None:
        """For `w, V = eigh(S)` and F = f(w): the names `w` and `S`, and `f` written out."""
        vectors, values = bound["V"], bound["F"]
        assert not isinstance(vectors, list)
        assert not isinstance(values, list)
        match self.assignment(vectors):
            case ast.Assign([ast.Tuple([ast.Name(name), _])], ast.Call(ast.Attribute(_, "eigh"), [matrix])) as found:
                self.used.add(found.lineno)
                return {"w": name, "f": ast.unparse(self.inlined(values, found.lineno)), "S": ast.unparse(matrix)}
        return None

    def inlined(self, node: ast.expr, after: int) -> ast.expr:
        """With every name that was assigned after that line written out."""
        scope = self

        class Inliner(ast.NodeTransformer):
            def visit_Name(self, name: ast.Name) -> ast.expr:
                found = scope.assignment(name)
                return scope.inlined(found.value, after) if found and found.lineno > after else name

        return ast.fix_missing_locations(Inliner().visit(copy.deepcopy(node)))  # type: ignore[no-any-return]

    def rewrites(self, framework: str) -> Iterator[Rewrite]:
        parents = {
            child: node for root in self.roots for node in ast.walk(root) for child in ast.iter_child_nodes(node)
        }
        for node in (node for node in parents if isinstance(node, ast.expr) and any(_terms(node))):
            names = {term.name for term in _terms(node)}
            for pattern, forms in RULES.items():
                self.used = set()
                is_likely = next(_terms(PATTERNS[pattern])).name in names
                if is_likely and (bound := self.match(PATTERNS[pattern], node, {})) is not None:
                    for text in list(self.filled(forms, bound, node, framework)):
                        is_bare = _stands_bare(text, node, parents[node])
                        yield Rewrite(node, text if is_bare else f"({text})", frozenset(self.used))

    def filled(self, forms: list[str], bound: Bindings, node: ast.expr, framework: str) -> Iterator[str]:
        words = NAMES[framework] | {"W": f"({ast.unparse(node)})", "R": ""}
        for name, found in bound.items():
            words[name] = (
                "".join(f", {ast.unparse(x)}" for x in found) if isinstance(found, list) else f"({ast.unparse(found)})"
            )
        words["R0"] = words["R"].removeprefix(", ")
        if "V" in bound:
            words |= (spectral := self.spectral(bound)) or {}
            forms = forms if spectral else []
        for form in forms:
            only, _, form = form.rpartition(": ") if re.match(r"\w+: ", form) else ("", "", form)
            if only in ("", framework):
                text = re.sub(r"\{(\w+)\}", lambda match: SHORTHANDS.get(match[1], match[0]), form).format(**words)
                yield _tidied(text)


def _stands_bare(text: str, node: ast.expr, parent: ast.AST) -> bool:
    """Whether the text needs no brackets in the node's place."""
    if not isinstance(parent, ast.expr) or (isinstance(parent, ast.Call) and parent.func is not node):
        return True
    return isinstance(parent, ast.Lambda) or isinstance(ast.parse(text, mode="eval").body, ast.Call)


def _tidied(text: str) -> str:
    """Without the brackets that it does not need, and with a double minus cancelled."""

    class Canceller(ast.NodeTransformer):
        def visit_UnaryOp(self, node: ast.UnaryOp) -> ast.AST:
            match self.generic_visit(node):
                case ast.UnaryOp(ast.USub(), ast.UnaryOp(ast.USub(), operand)):
                    return operand
            return node

    return ast.unparse(Canceller().visit(ast.parse(text, mode="eval")))
