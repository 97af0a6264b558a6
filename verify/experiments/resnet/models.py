"""The article's architectures, trained by its protocol. All datasets and runs of one architecture train together."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import expit

from verify.experiments.layers import Affine, Array, Rectifier, ResidualBlock, Trainable
from verify.experiments.resnet.data import DATASETS, Data, regions
from verify.experiments.training import Network, RMSprop, cross_entropy, gradient_error

RATE, LOWEST_RATE = 0.01, 1e-4
BATCH = 100
MAX_EPOCHS = 1000


@dataclass(frozen=True)
class Architecture:
    """`depth` ReLU layers of this width, or as many one-neuron blocks if `width` is None; then two logits."""

    width: int | None
    depth: int

    @property
    def name(self) -> str:
        return f"{'resnet' if self.width is None else f'width-{self.width}'}-depth-{self.depth}"

    def __str__(self) -> str:
        return f"{'a ResNet' if self.width is None else f'a network of width {self.width}'} at depth {self.depth}"

    def layers(self) -> list[Trainable]:
        if self.width is None:
            return [*[ResidualBlock(2)] * self.depth, Affine(2, 2, "glorot")]
        layers: list[Trainable] = []
        for inputs in (2, *[self.width] * (self.depth - 1)):
            layers += [Affine(inputs, self.width, "glorot"), Rectifier()]
        return [*layers, Affine(self.width, 2, "glorot")]


class Patience:
    """Counts, for each run, the epochs since its loss last fell by more than `gain`."""

    def __init__(self, runs: int, gain: float, epochs: int) -> None:
        self.gain, self.epochs = gain, epochs
        self.best, self.waited = np.full(runs, np.inf), np.zeros(runs, int)

    def exhausted(self, loss: Array) -> Array:
        improved = loss < self.best - self.gain
        self.best = np.where(improved, loss, self.best)
        self.waited = np.where(improved, 0, self.waited + 1)
        spent = self.waited >= self.epochs
        self.waited[spent] = 0
        return np.asarray(spent)


def _fit(network: Network, points: Array, labels: Array, generator: np.random.Generator) -> Array:
    """RMSprop, with a tenth of the rate after each plateau and an early stop. Gives the epochs that each run took."""
    runs, count = labels.shape
    optimiser, rates, epochs = RMSprop(network.parameters), np.full(runs, RATE, np.float32), np.zeros(runs, int)
    plateau, stop = Patience(runs, gain=1e-4, epochs=25), Patience(runs, gain=0.01, epochs=50)
    while rates.any() and epochs.max() < MAX_EPOCHS:
        order = generator.permuted(np.tile(np.arange(count), (runs, 1)), axis=1)
        losses = []
        for batch in np.split(order, range(BATCH, count, BATCH), axis=1):
            x, y = np.ascontiguousarray(points[batch].mT), np.take_along_axis(labels, batch, axis=1)[:, None]
            loss, gradient = network.gradient(x, y, cross_entropy)
            optimiser.step(gradient, rates)
            losses.append(loss)
        epochs += rates > 0
        slowed = plateau.exhausted(np.mean(losses, axis=0)) & (rates > 0)
        rates[slowed] = np.maximum(rates[slowed] / 10, LOWEST_RATE)
        rates[stop.exhausted(np.mean(losses, axis=0))] = 0
    return epochs


def train(architecture: Architecture, data: Data, runs: int, seed: int) -> dict[str, Any]:
    """By dataset: each run's training accuracy in percent and its epochs, and the best run's decision regions."""
    generator = np.random.default_rng(seed)
    labels = np.repeat([data.labels[name] for name in DATASETS], runs, axis=0).astype(np.float32)
    network = Network(architecture.layers(), len(labels), generator)

    def probabilities(points: Array) -> Array:
        logits = network(np.tile(points.T.astype(np.float32), (len(labels), 1, 1)))
        return np.asarray(expit(logits[:, 1] - logits[:, 0]))

    epochs = _fit(network, data.points, labels, generator).reshape(-1, runs)
    accuracy = 100 * ((probabilities(data.points) > 0.5) == labels).mean(axis=1).reshape(-1, runs)
    best = regions(probabilities)[accuracy.argmax(axis=1) + runs * np.arange(len(DATASETS))]
    return {name: {"accuracy": accuracy[k], "epochs": epochs[k], "regions": best[k]} for k, name in enumerate(DATASETS)}


def check_gradient(architecture: Architecture, data: Data, seed: int) -> float:
    """At up to 10 layers: in 40 narrow ones a random point nearly always has a dead layer, and a gradient of 0."""
    layers = Architecture(architecture.width, min(architecture.depth, 10)).layers()
    x, y = data.points[:16].T[None].astype(float), data.labels["hard"][None, None, :16]
    return gradient_error(layers, x, y, cross_entropy, seed)
