"""Readout ∘ hidden layer ∘ feature map: as the paper describes each model, as its code built it, and two controls."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, Literal

import numpy as np

from verify.experiments.housing.data import FEATURES, Split
from verify.experiments.layers import Affine, Array, ExpAffine, Rectifier, Standardise, Trainable
from verify.experiments.training import Adam, Network, absolute_error, gradient_error
from verify.maps import graph
from verify.maps.graph import Graph

DEPTH = 3  # of a feature map, and of a readout
SLOPE = Fraction(1, 5)  # of the PReLU, on the negative side
CURVE_POINTS = 30
BLOCK = 2048  # rows evaluated at once


@dataclass(frozen=True)
class Settings:
    """The rate rises over the first twentieth of the steps, and falls to 0 along a cosine."""

    runs: int
    width: int
    epochs: int
    batch: int
    rate: float


FULL = Settings(runs=5, width=200, epochs=300, batch=256, rate=0.005)
QUICK = Settings(runs=3, width=64, epochs=15, batch=256, rate=0.01)


@dataclass(frozen=True)
class Stack:
    """`DEPTH` square layers, each exp(A) or a free matrix with this start, and followed by a rectifier."""

    matrix: Literal["exp", "normal", "identity"]
    slope: Fraction

    def layers(self, width: int) -> list[Trainable]:
        linear = ExpAffine(width) if self.matrix == "exp" else Affine(width, width, self.matrix)
        return [linear, Rectifier(float(self.slope))] * DEPTH


@dataclass(frozen=True)
class Model:
    """A feature map is a trained stack, or appends to x either x itself or random layers of it.

    `published` names the column of Table 1. With `alive`, the output starts at the median, where no ReLU cuts it off.
    """

    title: str
    description: str
    published: str | None
    features: Stack | Literal["random", "copy"] | None = None
    readout: Stack | None = None
    alive: bool = False

    @property
    def has_relu_layers(self) -> bool:
        return isinstance(self.features, Stack) and not self.features.slope

    def layers(self, width: int, x: Array, y: Array) -> list[Trainable]:
        """What is trained on these inputs and targets. A fixed feature map has been applied to the inputs already."""
        before = self.features.layers(FEATURES) if isinstance(self.features, Stack) else []
        output = Affine(width, 1, "normal", float(np.median(y)) if self.alive else 0.0)
        core = Standardise(x), Affine(len(x), width, "normal"), Rectifier(), output
        return [*before, *core, *(self.readout.layers(1) if self.readout else [])]


_GOOD, _BAD = Stack("exp", SLOPE), Stack("exp", Fraction(0))
_CODED, _FREE = Stack("normal", Fraction(0)), Stack("identity", Fraction(0))

MODELS: Mapping[str, Model] = {
    "vanilla": Model("Vanilla", "no feature map and no readout", "Vanilla"),
    "good": Model("Good", "exp(A) layers with PReLU", "Good", _GOOD, _GOOD),
    "rand": Model("Rand, as described", "random sign layers with a skip, and Good's readout", "Rand", "random", _GOOD),
    "bad": Model("Bad, as described", "exp(A) layers with ReLU", "Bad", _BAD, _BAD),
    "rand-coded": Model("Rand, as coded", "its input twice, and no readout", "Rand", "copy"),
    "bad-coded": Model("Bad, as coded", "free layers with ReLU that start small and random", "Bad", _CODED, _CODED),
    "bad-alive": Model("Bad, as described, started alive", "exp(A) layers with ReLU", None, _BAD, _BAD, alive=True),
    "bad-coded-alive": Model(
        "Bad, as coded, started alive", "free layers with ReLU that start as identities", None, _FREE, _FREE, alive=True
    ),
}


def _rectifier(slope: Fraction) -> graph.ModelLayer:
    return graph.activation(("leaky_relu", "x1", str(slope)) if slope else ("relu", "x1"))


def feature_graph(model: Model, weights: Sequence[Any]) -> Graph:
    """A run's feature map, from the matrix and the bias of each layer in turn."""
    pairs = [(np.array(matrix), np.ravel(bias)) for matrix, bias in zip(weights[::2], weights[1::2], strict=True)]
    stack = model.features if isinstance(model.features, Stack) else None
    linear = graph.exp_affine if stack and stack.matrix == "exp" else graph.affine
    layers = [step for pair in pairs for step in (linear(*pair), _rectifier(stack.slope if stack else SLOPE))]
    return Graph.chain(FEATURES, layers if stack else [*layers, graph.ModelLayer("concat", sources=(0, len(layers)))])


def _random_layers(generator: np.random.Generator) -> list[Array]:
    """Weights and biases of ±1, each layer divided by 4, about √15, to keep the features near the inputs' scale."""
    shapes = [(FEATURES, FEATURES), (FEATURES, 1)] * DEPTH
    return [generator.choice([-0.25, 0.25], shape) for shape in shapes]


def errors(predictions: Array, targets: Array) -> dict[str, float]:
    """`mape` divides by the prediction, as the published code does; `true_mape` by the target, as is usual."""
    gap = np.abs(predictions - targets)
    with np.errstate(all="ignore"):
        relative = {"mape": gap / np.abs(predictions), "true_mape": gap / np.abs(targets)}
    return {"mae": gap.mean(), "mse": np.mean(gap**2), **{name: 100 * ratio.mean() for name, ratio in relative.items()}}


def metrics(train: Array, test: Array, data: Split) -> dict[str, float]:
    """Of the predictions for the training rows and for the test rows."""
    parts = {"train": errors(train, data.train_y), "test": errors(test, data.test_y)}
    return {f"{part}_{name}": float(value) for part, found in parts.items() for name, value in found.items()}


def _fit(network: Network, x: Array, y: Array, settings: Settings, generator: np.random.Generator) -> list[float]:
    """Train, and give each epoch's mean loss."""
    optimiser, losses = Adam(network.parameters), []
    starts = range(0, len(y), settings.batch)
    steps = settings.epochs * len(starts)
    for _ in range(settings.epochs):
        order, total = generator.permutation(len(y)), 0.0
        inputs, targets = x.take(order, axis=1)[None], y.astype(np.float32)[None, None, order]
        for start in starts:
            rows = np.s_[..., start : start + settings.batch]
            loss, gradient = network.gradient(inputs[rows], targets[rows], absolute_error)
            done = (optimiser.steps + 1) / (steps + 1)
            optimiser.step(gradient, settings.rate * min(20 * done, 1) * (1 + math.cos(math.pi * done)) / 2)
            total += float(loss[0]) * targets[rows].size
        losses.append(total / len(y))
    return losses


def _blocks(x: Array) -> list[Array]:
    return [x[None, :, start : start + BLOCK] for start in range(0, x.shape[1], BLOCK)]


def _health(network: Network, x: Array, feature_layers: int) -> dict[str, object]:
    """A ReLU is dead if it is 0 on every training row. A layer of dead units passes no gradient back."""
    alive: dict[int, Array] = {}
    features = []
    for block in _blocks(x):
        values = [block, *network.values(block)]
        features.append(values[feature_layers][0])
        for k, layer in enumerate(network.layers):
            if layer == Rectifier():
                alive[k] = alive.get(k, False) | (values[k + 1][0] > 0).any(axis=1)
    distinct_inputs, distinct_features = (len(np.unique(rows.T, axis=0)) for rows in (x, np.hstack(features)))
    parts = ["feature map"] * feature_layers + ["hidden layer"] * 4 + ["readout"] * 2 * DEPTH
    return {
        "dead_layer": next((parts[k] for k, units in alive.items() if not units.any()), None),
        "dead_feature_units": sum(int((~units).sum()) for k, units in alive.items() if k < feature_layers),
        "merged_rows": distinct_inputs - distinct_features,
    }


def train(model: Model, data: Split, settings: Settings, seed: int) -> dict[str, Any]:
    """One run: its errors, its learning curve, the state of its units and the weights of its feature map."""
    generator = np.random.default_rng(seed)
    inputs, weights = [data.train_x, data.test_x], []
    if isinstance(model.features, str):
        weights = _random_layers(generator) if model.features == "random" else []
        inputs = [feature_graph(model, weights).evaluate(x.T).T.astype(np.float32) for x in inputs]
    network = Network(model.layers(settings.width, inputs[0], data.train_y), 1, generator)
    feature_layers = 2 * DEPTH * isinstance(model.features, Stack)
    dead_at_start = _health(network, inputs[0], feature_layers)["dead_layer"]
    losses = _fit(network, inputs[0], data.train_y, settings, generator)
    weights += [array[0] for arrays in network.weights[:feature_layers] for array in arrays]
    fitted, predicted = (np.concatenate([network(block)[0, 0] for block in _blocks(x)]) for x in inputs)
    epochs = np.unique(np.linspace(1, settings.epochs, CURVE_POINTS).round().astype(int))
    return {
        "metrics": metrics(fitted, predicted, data),
        "curve": [epochs, np.array(losses)[epochs - 1]],
        "constant": bool(np.ptp(fitted) == 0),
        "dead_at_start": dead_at_start,
        **_health(network, inputs[0], feature_layers),
        "weights": [array.tolist() for array in weights],
    }


def check_gradient(model: Model, data: Split, seed: int) -> float:
    x, y = data.train_x[None, :, :16].astype(float), data.train_y[None, None, :16]
    inputs = np.concatenate([x, x**2], axis=1) if isinstance(model.features, str) else x
    return gradient_error(model.layers(8, inputs[0], y), inputs, y, absolute_error, seed)
