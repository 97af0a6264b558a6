"""Layer graphs as searches and readers hold them: NumPy weights, floats or exact `Fraction`s, and names.

graph = Graph.chain(2, [affine([[1, 1], [1, -1]], [0, 0]), activation(("relu", "x1"))])
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import cached_property
from typing import Any

import numpy as np
from flint import fmpq
from numpy.typing import NDArray

from verify.certificates import INLINE_ENTRIES
from verify.errors import InputError
from verify.kernel import Rejected
from verify.kernel import graph as kernel
from verify.kernel.core import Context
from verify.kernel.expressions import Expression
from verify.kernel.intervals import MAX_DIMENSION
from verify.kernel.numbers import Tensor
from verify.maps import forward
from verify.maps.agreement import Original
from verify.maps.formula import Formula
from verify.maps.numeric import Floats
from verify.names import shortened
from verify.tape.data import Frame

UNKNOWN = "unknown"


@dataclass(frozen=True, eq=False)
class ModelLayer:
    """An operation of `kernel.graph.FIELDS`, or `unknown` with the fields `operator` and `size`.

    `sources` are the values that it reads; None is the one before. Consecutive layers with the same `name` are one
    layer of the user's model, of the type `kind`. `shape` is that of the output, where the reader knows it.

    A layer is `trained` if some number in it was computed from a trainable parameter. `free` names the fields whose
    entries can be chosen at will: each is a trainable parameter of its own, which the model uses nowhere else.
    """

    op: str
    fields: Mapping[str, Any] = field(default_factory=dict)
    sources: Any = None
    name: str = ""
    kind: str = ""
    shape: tuple[int, ...] | None = None
    trained: bool = False
    free: frozenset[str] = frozenset()
    shared_bias: bool = False  # training moves the bias though it is not free, so even at 0 it is not absent
    line: Frame | None = None  # of the user's source
    # The kernel's reading, shared by every renumbered copy of the layer.
    cache: dict[tuple[int, ...], kernel.Layer] = field(default_factory=dict, repr=False)

    def __getitem__(self, name: str) -> Any:
        return self.fields[name]

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "cache": {}}

    def read(self, sizes: Sequence[int]) -> kernel.Layer:
        """The layer as the kernel reads it."""
        widths, label = tuple(sizes[k] for k in self.sources), self.name or f"layer {len(sizes)}"
        label = f"layer {label}" if label.isdigit() else label
        if self.op == UNKNOWN:
            return kernel.Layer(UNKNOWN, self.sources, widths, self["size"], {}, label)
        if widths not in self.cache:
            fields = {name: _exact_field(name, value) for name, value in self.fields.items()}
            self.cache[widths] = kernel.read_layer({"op": self.op, "from": self.sources, **fields}, sizes, Context())
        return replace(self.cache[widths], sources=self.sources, label=label)

    def statement(self) -> dict[str, Any]:
        fields = dict(self.fields)
        if "indices" in fields:
            indices = np.asarray(fields["indices"], dtype=np.int32)
            fields["indices"] = indices if indices.size > INLINE_ENTRIES else indices.tolist()
        if "epsilon" in fields:
            fields["epsilon"] = Fraction(fields["epsilon"])
        return {"op": self.op, "from": list(self.sources), **fields}


def to_fmpq(number: Any) -> fmpq:
    """An integer, float or fraction as the exact rational that it is."""
    if isinstance(number, fmpq):
        return number
    return fmpq(int(number)) if isinstance(number, np.integer) else fmpq(*number.as_integer_ratio())


def to_tensor(array: NDArray[Any]) -> Tensor:
    if array.dtype.kind == "f" and array.size > INLINE_ENTRIES:
        stored = np.ascontiguousarray(array, f"<f{max(array.dtype.itemsize, 4)}")
        return Tensor(array.shape, stored.tobytes(), stored.dtype.name)
    return Tensor(array.shape, [to_fmpq(entry) for entry in array.ravel().tolist()])


def _exact_field(name: str, value: Any) -> Any:
    if name == "indices":
        return np.asarray(value).tolist()
    if name == "epsilon":
        return to_fmpq(value)
    if not isinstance(value, np.ndarray):
        return value
    if value.dtype.kind == "f" and not np.isfinite(value).all():
        raise InputError(f"its {name} holds {'NaN' if np.isnan(value).any() else 'infinity'}")
    if not value.size:
        raise InputError(f"its {name} is empty")
    return to_tensor(value)


def _with_bias(matrix: Any, bias: Any) -> tuple[NDArray[Any], NDArray[Any]]:
    matrix = np.asarray(matrix)
    return matrix, np.zeros(matrix.shape[:1], np.float32) if bias is None else np.asarray(bias)


def affine(weight: Any, bias: Any = None, **labels: Any) -> ModelLayer:
    """x -> Wx + b, in which both can be trained unless the labels say otherwise."""
    weight, bias = _with_bias(weight, bias)
    labels = {"trained": True, "free": frozenset(["weight", "bias"]), **labels}
    return ModelLayer("affine", {"weight": weight, "bias": bias}, **labels)


def exp_affine(generator: Any, bias: Any = None, **labels: Any) -> ModelLayer:
    """x -> exp(A)x + b."""
    generator, bias = _with_bias(generator, bias)
    return ModelLayer("exp_affine", {"generator": generator, "bias": bias}, **labels)


def activation(expression: Expression, **labels: Any) -> ModelLayer:
    """An expression in x1, such as ("tanh", "x1"), on every coordinate."""
    return ModelLayer("activation", {"expression": expression}, **labels)


@dataclass(frozen=True, eq=False)
class Graph:
    """A map from R^inputs. Value 0 is the input, value k the output of layer k, and the last value the output.

    `notes` say how the map differs from the model that it was read from. `run(batch, dtype)` runs that model itself,
    or gives None; it does not travel to other processes. `ends` are the values at which `--from` and `--to` cut,
    where the reader found them, and `domain` and `space` are the texts of those that came with the map. A file does
    not say which weights are trainable, so for one `free_is_assumed`.

    `original` is the whole model, against which the reading is confirmed; it does not travel either. A part of it
    `starts_inside` if its input is not the model's.
    """

    inputs: int
    layers: tuple[ModelLayer, ...]
    input_shape: tuple[int, ...] | None = None
    notes: tuple[str, ...] = ()
    run: Callable[[NDArray[Any], str], NDArray[Any] | None] | None = None
    ends: Mapping[str, int] = field(default_factory=dict)
    domain: str | None = None
    space: str | None = None
    free_is_assumed: bool = False
    original: Original | None = None
    starts_inside: bool = False

    def __post_init__(self) -> None:
        wired = (
            replace(layer, sources=(k,) if layer.sources is None else tuple(layer.sources))
            for k, layer in enumerate(self.layers)
        )
        object.__setattr__(self, "layers", tuple(wired))
        _ = self.exact  # refuses a graph whose shapes do not fit

    def __getstate__(self) -> dict[str, Any]:
        kept = {name: value for name, value in vars(self).items() if name not in ("exact", "sizes")}
        return kept | {"run": None, "original": None}

    @staticmethod
    def chain(inputs: int, layers: Iterable[ModelLayer]) -> "Graph":
        return Graph(inputs, tuple(layers))

    @staticmethod
    def of_formula(formula: Formula) -> "Graph":
        return Graph(formula.inputs, (ModelLayer("formula", {"expressions": formula.outputs}, name=str(formula)),))

    @cached_property
    def exact(self) -> kernel.Map:
        """The graph as the kernel reads it, for searches that use the kernel's arithmetic."""
        if not 1 <= len(self.layers) <= kernel.MAX_LAYERS or not 1 <= self.inputs <= MAX_DIMENSION:
            raise InputError(f"a map has 1 to {kernel.MAX_LAYERS} layers and 1 to {MAX_DIMENSION} inputs")
        sizes, layers = [self.inputs], []
        for number, layer in enumerate(self.layers, 1):
            try:
                if not all(0 <= source < number for source in layer.sources):
                    raise InputError("it can only read the input, value 0, and earlier layers")
                layers.append(layer.read(sizes))
            except (InputError, Rejected, ValueError) as error:
                raise InputError(f"layer {layer.name or number} ({layer.kind or layer.op}): {error}") from error
            sizes.append(layers[-1].size)
        return kernel.Map(self.inputs, tuple(layers))

    @cached_property
    def sizes(self) -> list[int]:
        """The length of every value, the input first."""
        return self.exact.sizes

    @property
    def outputs(self) -> int:
        return self.sizes[-1]

    @property
    def formula(self) -> Formula | None:
        """The formula, if the graph is just that."""
        if [layer.op for layer in self.layers] != ["formula"]:
            return None
        return Formula(self.inputs, tuple(self.layers[0]["expressions"]))

    @property
    def unknown(self) -> list[str]:
        """The operators that only the search about switches may look at, if any may, and where each first occurs."""
        lines: dict[str, Frame | None] = {}
        for layer in self.layers:
            if layer.op == UNKNOWN:
                lines.setdefault(shortened(layer["operator"], 200), layer.line)
        for layer in self.layers:
            if layer.op in kernel.SWITCHES and not lines:
                lines[f"{layer.kind or layer.op}, a switch"] = layer.line
        return [f"{name} (at {line.file}:{line.line})" if line else name for name, line in lines.items()]

    @property
    def is_switched(self) -> bool:
        """Whether it has switches, and no operator that was not understood. A graph with one has no statement."""
        ops = {layer.op for layer in self.layers}
        return UNKNOWN not in ops and not ops.isdisjoint(kernel.SWITCHES)

    def statement(self) -> dict[str, Any]:
        """The map as a certificate holds it."""
        return {"inputs": self.inputs, "layers": [layer.statement() for layer in self.layers]}

    def values(self, batch: Any) -> list[Floats]:
        """Every value in float64, for inputs in rows."""
        return forward.values(self.exact, batch)

    def evaluate(self, batch: Any) -> Floats:
        return self.values(batch)[-1]

    def is_part(self, start: int, stop: int) -> bool:
        """Whether value `stop` is a function of value `start` alone."""
        try:
            self.exact.needed(start, stop)
        except Rejected:
            return False
        return True

    def part(self, start: int = 0, stop: int | None = None) -> "Graph":
        """The map from value `start` to value `stop`, without the layers that it does not need."""
        stop = len(self.layers) if stop is None else stop
        if not self.is_part(start, stop):
            raise InputError(f"the output of layer {stop} is not a function of the output of layer {start} alone")
        kept = self.exact.needed(start, stop)
        number = {value: k for k, value in enumerate([start, *kept])}
        layers = [self.layers[value - 1] for value in kept]
        renumbered = tuple(replace(layer, sources=tuple(number[k] for k in layer.sources)) for layer in layers)
        shape = self.layers[start - 1].shape if start else self.input_shape
        run = self.run if start == 0 and stop == len(self.layers) else None
        changes: dict[str, Any] = {
            "input_shape": shape,
            "domain": None if start else self.domain,
            "space": self.space if stop == len(self.layers) else None,
            "starts_inside": self.starts_inside or start > 0,
        }
        return replace(self, inputs=self.sizes[start], layers=renumbered, run=run, ends={}, **changes)

    def cuts(self) -> list[int]:
        return cuts(self.exact)


def cuts(graph: kernel.Map) -> list[int]:
    """The values that every path from the input to the output passes through, from 0 to the last."""
    live = [True]
    for layer in graph.layers:
        live.append(any(live[k] for k in layer.sources))
    found, needed = [], {len(graph.layers)}
    for value in range(len(graph.layers), 0, -1):
        if needed == {value}:
            found.append(value)
        if value in needed:
            needed = needed - {value} | {k for k in graph.layers[value - 1].sources if live[k]}
    return [0, *reversed(found)]
