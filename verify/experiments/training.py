"""Networks of trainable layers, their losses and optimisers, and a check of their gradients."""

from collections.abc import Callable, Iterator, Sequence
from itertools import accumulate
from typing import Any

import numpy as np
from scipy.special import expit

from verify.experiments.layers import Array, Trainable
from verify.results import Proposal

# From outputs and targets: each run's mean loss, and its gradient with respect to the outputs.
Loss = Callable[[Array, Array], tuple[Array, Array]]

EPSILON = 1e-7  # in the optimisers' denominators, as in Keras
DIFFERENCE_STEPS = (1e-5, 1e-6, 1e-7)
GRADIENT_TOLERANCE = 1e-6


class Network:
    """Layers in a chain. Row r of `parameters` is all of run r, and `weights[k]` are layer k's views of it."""

    def __init__(self, layers: Sequence[Trainable], runs: int, generator: np.random.Generator, dtype: Any = np.float32):
        self.layers = layers
        starts = [[layer.initial(generator) for layer in layers] for _ in range(runs)]
        rows = [np.concatenate([array.ravel() for arrays in start for array in arrays]) for start in starts]
        self.parameters = np.array(rows, dtype)
        ends = list(accumulate(array.size for arrays in starts[0] for array in arrays))
        views = iter(np.split(self.parameters, ends, axis=1))
        self.weights = [[next(views).reshape(runs, *array.shape) for array in arrays] for arrays in starts[0]]

    def values(self, x: Array) -> Iterator[Array]:
        """The output of each layer in turn."""
        for layer, weights in zip(self.layers, self.weights, strict=True):
            x, _ = layer.apply(weights, x)
            yield x

    def __call__(self, x: Array) -> Array:
        for output in self.values(x):
            x = output
        return x

    def gradient(self, x: Array, targets: Array, loss: Loss) -> tuple[Array, Array]:
        """Each run's loss, and its gradient in the layout of `parameters`."""
        pullbacks = []
        for layer, weights in zip(self.layers, self.weights, strict=True):
            x, pullback = layer.apply(weights, x)
            pullbacks.append(pullback)
        value, dy = loss(x, targets)
        gradients: list[Array] = []
        while pullbacks:
            dy, found = pullbacks.pop()(dy, bool(pullbacks))
            gradients[:0] = found
        return value, np.concatenate([gradient.reshape(len(value), -1) for gradient in gradients], axis=1)


def absolute_error(outputs: Array, targets: Array) -> tuple[Array, Array]:
    residual = outputs - targets
    return np.abs(residual).sum(axis=(1, 2)) / residual.shape[-1], np.sign(residual) / residual.shape[-1]


def cross_entropy(logits: Array, labels: Array) -> tuple[Array, Array]:
    """Of a two-way softmax, whose second output is the probability of the label 1."""
    margin = logits[:, 1:] - logits[:, :1]
    slope = (expit(margin) - labels) / margin.shape[-1]
    return (np.logaddexp(0, margin) - labels * margin).mean(axis=(1, 2)), np.concatenate([-slope, slope], axis=1)


class Adam:
    """Kingma and Ba's optimiser, with the decay rates 0.9 and 0.999."""

    def __init__(self, parameters: Array) -> None:
        self.parameters = parameters
        self.mean, self.square = np.zeros_like(parameters), np.zeros_like(parameters)
        self.steps = 0

    def step(self, gradient: Array, rate: float) -> None:
        self.steps += 1
        self.mean += 0.1 * (gradient - self.mean)
        self.square += 0.001 * (gradient * gradient - self.square)
        correction = (1 - 0.999**self.steps) ** 0.5 / (1 - 0.9**self.steps)
        self.parameters -= rate * correction * self.mean / (np.sqrt(self.square) + EPSILON)


class RMSprop:
    """With the decay rate 0.9, and a learning rate for each run."""

    def __init__(self, parameters: Array) -> None:
        self.parameters = parameters
        self.square = np.zeros_like(parameters)

    def step(self, gradient: Array, rates: Array) -> None:
        self.square += 0.1 * (gradient * gradient - self.square)
        self.parameters -= rates[:, None] * gradient / (np.sqrt(self.square) + EPSILON)


def gradient_error(layers: Sequence[Trainable], x: Array, targets: Array, loss: Loss, seed: int) -> float:
    """The largest gap between the gradient and central differences, over the gradient's norm, in float64.

    Each array of weights is moved along one random direction. The best of three steps counts, since one that
    straddles a kink is no difference quotient. The point is the first of a few whose units are not all dead.
    """
    generator = np.random.default_rng(seed)
    for _ in range(100):
        network = Network(layers, 1, generator, np.float64)
        network.parameters += generator.normal(0.05, 0.1, network.parameters.shape)
        _, gradient = network.gradient(x, targets, loss)
        if gradient[0, 0]:
            break
    start, worst = network.parameters.copy(), 0.0

    def loss_at(offset: Array) -> float:
        network.parameters[:] = start + offset
        return float(loss(network(x), targets)[0][0])

    sizes = [array.size for arrays in network.weights for array in arrays]
    for size, end in zip(sizes, accumulate(sizes), strict=True):
        direction = np.zeros_like(start)
        direction[0, end - size : end] = generator.standard_normal(size)
        direction /= np.linalg.norm(direction)
        quotients = np.array([(loss_at(h * direction) - loss_at(-h * direction)) / (2 * h) for h in DIFFERENCE_STEPS])
        worst = max(worst, float(np.abs(quotients - np.vdot(gradient, direction)).min()))
    return worst / float(np.linalg.norm(gradient))


def gradient_finding(id: str, errors: Sequence[float]) -> Proposal:
    worst = float(np.max(errors))
    return Proposal(
        id,
        "The gradients used in training agree with finite differences.",
        f"Over {len(errors)} architectures and one random direction in each array of weights, the largest gap is "
        f"{worst:.1e} of the gradient's norm; the tolerance is {GRADIENT_TOLERANCE:g}.",
        verdict="supported" if worst < GRADIENT_TOLERANCE else "error",
        fields={"metrics": {"gradient_error": worst}},
    )
