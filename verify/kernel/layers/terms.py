"""Running a layer graph on symbols, so that what one part of it does and another undoes cancels.

A term is a rational combination of products of atoms, and equal terms get one number. An atom is an input, a function
of terms, or a sum that had to be multiplied. Products are never expanded, so terms stay about as small as the layers.
docs/rules/flows.md has an example.
"""

from collections.abc import Container, Hashable, Iterable, Sequence
from contextlib import suppress
from fractions import Fraction
from itertools import chain
from typing import NamedTuple, TypeAlias, TypeVar

from flint import fmpq, fmpq_mat

from verify.kernel.algebra import normal_forms
from verify.kernel.bounds import at, bound
from verify.kernel.core import Context
from verify.kernel.enclosure import apply, enclose_leaf
from verify.kernel.expressions import Expression, bottom_up, is_number, is_variable, operator_of, variable
from verify.kernel.graph import MATRIX, Layer, Map, gather, outputs, patches, work
from verify.kernel.intervals import LINE, ONE, ZERO, Interval
from verify.kernel.layers.linear import MAX_BITS, make_room
from verify.kernel.numbers import Tensor, rational
from verify.kernel.rejection import Rejected, require

T = TypeVar("T")
Term: TypeAlias = int
Product: TypeAlias = tuple[tuple[int, int], ...]  # atoms in order, each with its power
Sum: TypeAlias = dict[Product, fmpq]

MAX_CHAIN = 4  # layers of one variable that an activation may undo at once


class Atom(NamedTuple):
    """A primitive of some terms; or a "sum", which is its one term; or an "input", "pi" or a "row" of a matrix."""

    name: str
    arguments: tuple[int, ...]


class Numbering(list[T]):
    """A list in which each key has one place."""

    def __init__(self) -> None:
        super().__init__()
        self.places: dict[Hashable, int] = {}

    def number(self, item: T, key: Hashable = None) -> int:
        """The place of an item, which is its own key unless one is given."""
        place = self.places.setdefault(item if key is None else key, len(self))
        if place == len(self):
            self.append(item)
        return place


class Terms:
    """Functions on a box. Every term that is made is defined and continuous there, or its making rejects."""

    def __init__(self, box: Sequence[Interval], context: Context) -> None:
        self.box, self.context = box, context
        self.sums, self.atoms = Numbering[Sum](), Numbering[Atom]()
        self.weights, self.lists = Numbering[tuple[float | Fraction, ...]](), Numbering[tuple[int, ...]]()
        self.ranges: dict[Term, Interval] = {}
        self.origins: dict[Term, tuple[Layer, int, Term]] = {}  # a layer of one variable, a place in it, and its input
        self.multiples: dict[tuple[Expression, Interval], fmpq | None] = {}

    def term(self, parts: Sum) -> Term:
        parts = {product: weight for product, weight in parts.items() if weight != 0}
        longest = max((weight.height_bits() for weight in parts.values()), default=0)
        require(longest <= MAX_BITS, "exact numbers have grown too long")
        self.context.spend(sum(map(len, parts)) + (1 + len(parts)) * (4 + longest // 64))
        return self.sums.number(parts, frozenset(parts.items()))

    def constant(self, number: fmpq) -> Term:
        return self.term({(): number})

    def atom(self, name: str, *arguments: int) -> Term:
        return self.term({((self.atoms.number(Atom(name, arguments)), 1),): ONE})

    def combination(self, weighted: Iterable[tuple[fmpq, Term]], bias: fmpq = ZERO) -> Term:
        total: Sum = {(): bias}
        for weight, term in weighted:
            self.context.spend(len(self.sums[term]))
            for product, own in self.sums[term].items():
                total[product] = total.get(product, ZERO) + weight * own
        return self.term(total)

    def factored(self, term: Term) -> tuple[fmpq, Product]:
        """A number times a product. A longer sum is an atom, which it shares with its multiples."""
        parts: Sum = self.sums[term] or {(): ZERO}
        first = min(parts)
        if len(parts) == 1:
            return parts[first], first
        monic = self.combination([(1 / parts[first], term)])
        return parts[first], ((self.atoms.number(Atom("sum", (monic,))), 1),)

    def product(self, factors: Iterable[tuple[Term, int]]) -> Term:
        """Of terms to the power 1 or −1. What is left of a sum that was multiplied and divided is that sum again."""
        total, powers = ONE, dict[int, int]()
        for term, sign in factors:
            require(sign > 0 or ZERO not in self.range(term), "a divisor may be zero")
            weight, product = self.factored(term)
            total *= weight**sign
            for atom, power in product:
                powers[atom] = powers.get(atom, 0) + sign * power
        product = tuple(sorted((atom, power) for atom, power in powers.items() if power))
        if [(self.atoms[atom].name, power) for atom, power in product] == [("sum", 1)]:
            return self.combination([(total, self.atoms[product[0][0]].arguments[0])])
        return self.term({product: total})

    def primitive(self, part: Expression, arguments: list[Term]) -> Term:
        name = operator_of(part)
        if name == "+":
            return self.combination((ONE, term) for term in arguments)
        if name in ("*", "/"):
            return self.product(zip(arguments, [1] * len(arguments) if name == "*" else [1, -1], strict=True))
        if name == "exp" and self.factored(arguments[0])[0] < 0:  # so that exp(s) exp(−s) cancels
            return self.product([(self.atom(name, self.combination([(-ONE, arguments[0])])), -1)])
        if name in ("log", "^"):  # the only other primitives that may be undefined
            apply(name, [self.range(term) for term in arguments])
        return self.atom(name, *arguments)

    def evaluate(self, expressions: Sequence[Expression], inputs: Sequence[Term]) -> list[Term]:
        def leaf(text: str) -> Term:
            if is_variable(text):
                return inputs[int(text[1:]) - 1]
            return self.constant(rational(text)) if is_number(text) else self.atom("pi")

        return [bottom_up(expression, leaf, self.primitive) for expression in expressions]

    def range(self, term: Term) -> Interval:
        if term not in self.ranges:
            values = [Interval.point(ZERO)]
            for product, weight in self.sums[term].items():
                self.context.spend(40 * (1 + len(product)))
                factors = [apply("^", [self.atom_range(atom), Interval.point(fmpq(k))]) for atom, k in product]
                values.append(apply("*", [Interval.point(weight), *factors]))
            self.ranges[term] = apply("+", values)
        return self.ranges[term]

    def atom_range(self, atom: int) -> Interval:
        name, arguments = self.atoms[atom]
        if name == "input":
            return self.box[arguments[0] % len(self.box)]
        if name in ("row", "pi"):
            return LINE if name == "row" else enclose_leaf(name, ())
        return apply("+" if name == "sum" else name, [self.range(term) for term in arguments])

    def run(self, graph: Map, inputs: list[Term], expanded: Container[int]) -> list[Term]:
        """The outputs. Matrices are multiplied out in the `expanded` layers; elsewhere each row makes an atom."""
        make_room(graph, 1, self.context)
        values = [inputs]
        for number, layer in enumerate(graph.layers, 1):
            given = gather(layer, values)
            if layer.op in MATRIX:
                values.append(self.matrix_layer(layer, given, number in expanded))
            elif layer.op in ("activation", "scale"):
                values.append([self.one_variable(layer, k, term) for k, term in enumerate(given)])
            else:
                self.context.spend(10 * work(layer))
                values.append(self.evaluate(outputs(layer, list(map(variable, range(len(given))))), given))
        return values[-1]

    def matrix_layer(self, layer: Layer, inputs: list[Term], is_expanded: bool) -> list[Term]:
        self.context.spend(work(layer) // 8)
        padded, found = [*inputs, self.constant(ZERO)], [0] * layer.size
        rows = _rows(layer["weight"])
        for filters, covered, places in patches(layer):
            block = [rows[k] for k in filters]
            named = [] if is_expanded else [self.named_row(row) for row in block]
            for patch, targets in zip(covered, places, strict=True):
                terms = [padded[k] for k in patch]
                products = self.multiplied(block, terms) if is_expanded else self.row_atoms(named, terms)
                for target, term in zip(targets, products, strict=True):
                    found[target] = self.combination([(ONE, term)], layer.entry("bias", target))
        return found

    def named_row(self, row: Sequence[float | Fraction]) -> tuple[int, int]:
        """The numbers of two lists: the row's weights that are not zero, and their places."""
        places = tuple(k for k, weight in enumerate(row) if weight)
        return self.weights.number(tuple(row[k] for k in places)), self.lists.number(places)

    def row_atoms(self, rows: list[tuple[int, int]], terms: list[Term]) -> list[Term]:
        """Equal weights on equal terms are one atom. What a zero weight meets does not matter, as in a masked layer."""
        distinct = dict.fromkeys(places for _, places in rows)
        met = {places: self.lists.number(tuple(terms[k] for k in self.lists[places])) for places in distinct}
        return [self.atom("row", weights, met[places]) for weights, places in rows]

    def multiplied(self, rows: Sequence[Sequence[float | Fraction]], terms: list[Term]) -> list[Term]:
        sums: list[Sum] = [self.sums[term] for term in terms]
        basis = list(dict.fromkeys(chain([()], *sums)))
        weights = [[fmpq(*weight.as_integer_ratio()) for weight in row] for row in rows]
        entries = [[parts.get(product, ZERO) for product in basis] for parts in sums]
        length = 1 + sum(max(x.height_bits() for x in chain(*matrix)) for matrix in (weights, entries)) // 64
        self.context.spend(len(terms) * (len(rows) + len(basis) + len(rows) * len(basis) * length // 32))
        return [
            self.term(dict(zip(basis, row, strict=True))) for row in (fmpq_mat(weights) * fmpq_mat(entries)).tolist()
        ]

    def one_variable(self, layer: Layer, place: int, term: Term) -> Term:
        if layer.op == "scale":
            found = self.combination([(layer.entry("weight", place), term)], layer.entry("bias", place))
        elif (undone := self.undone(layer["expression"], term)) is not None:
            return undone
        else:
            (found,) = self.evaluate([layer["expression"]], [term])
        self.origins.setdefault(found, (layer, place, term))
        return found

    def undone(self, function: Expression, term: Term) -> Term | None:
        """A multiple of u, if the term is f(u) by the last few layers, and the function undoes f where u lies."""
        bends = False
        for _ in range(MAX_CHAIN):
            if term not in self.origins:
                break
            layer, place, term = self.origins[term]
            bends |= layer.op == "activation"
            function = at(function, [_function_of(layer, place)])
            if bends and (multiple := self.multiple(function, self.range(term))) is not None:
                return self.combination([(multiple, term)])
        return None

    def multiple(self, function: Expression, interval: Interval) -> fmpq | None:
        """c, if the function is defined on the interval and is c·x there. Each side of 0 is taken by itself."""
        if (function, interval) not in self.multiples:
            self.multiples[function, interval] = None
            with suppress(Rejected):
                bound(function, [interval], None, self.context)
                sides = interval.split(ZERO) if ZERO in interval.interior() else [interval]
                ratios = [normal_forms([("/", function, "x1")], [side], self.context)[1][0].number for side in sides]
                self.multiples[function, interval] = ratios[0] if ratios[0] == ratios[-1] else None
        return self.multiples[function, interval]


def _function_of(layer: Layer, place: int) -> Expression:
    if layer.op == "scale":
        return "+", ("*", str(layer.entry("weight", place)), "x1"), str(layer.entry("bias", place))
    expression: Expression = layer["expression"]
    return expression


def _rows(weight: Tensor) -> list[Sequence[float | Fraction]]:
    """Python compares floats and fractions exactly, and hashes them much faster than FLINT does."""
    is_listed = isinstance(weight.content, list)
    entries = [Fraction(int(x.p), int(x.q)) for x in weight.values] if is_listed else weight.machine_values
    depth = len(entries) // weight.shape[0]
    return [entries[start : start + depth] for start in range(0, len(entries), depth)]
