"""Models Exp ∘ readout ∘ network ∘ features ∘ Log, with the error in geodesic distance.

Points are rows of coordinates, as in `kernel.approximation.spaces`: an SPD matrix is its upper triangle.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from fractions import Fraction

import numpy as np

from verify.checks.approximation.box import Box
from verify.checks.approximation.goals import Candidate, Goal, definedness, values_of
from verify.checks.approximation.networks import Shallow
from verify.errors import InputError
from verify.kernel.approximation.ridges import kinks
from verify.kernel.approximation.spaces import MAX_WIDTH, SPACES
from verify.kernel.rules.approximation import bounds
from verify.maps.formula import Formula
from verify.maps.graph import Graph, ModelLayer, activation, affine
from verify.maps.numeric import Floats
from verify.maps.spec import suggestion
from verify.reference import poincare, spd, spd_network
from verify.statements.phrases import short

MAX_LIFT_STEPS = 4096
ROUNDING = 1e-9  # as a share of the tangent vectors' size: room for the rounding of Log, Exp and the fixed layers
INVERTIBLE = ("affine", "exp_affine", "activation")


def matrices(rows: Floats) -> Floats:
    """The symmetric matrices with these upper triangles."""
    size = math.isqrt(2 * rows.shape[1])
    if size * (size + 1) != 2 * rows.shape[1]:
        raise InputError(f"an SPD matrix is given by its upper triangle, of 1, 3, 6, ... numbers, not {rows.shape[1]}")
    found = np.empty((len(rows), size, size))
    i, j = np.triu_indices(size)
    found[:, i, j] = found[:, j, i] = rows
    return found


def triangles(batch: Floats) -> Floats:
    return np.asarray(batch[(slice(None), *np.triu_indices(batch.shape[-1]))])


@dataclass(frozen=True)
class Manifold:
    name: str = "euclidean"
    curvature: Fraction = Fraction(1)

    def __post_init__(self) -> None:
        if self.name not in SPACES:
            raise InputError(f"the space {self.name[:40]!r} is unknown; {suggestion(self.name, SPACES)}")
        if not 1e-12 <= self.curvature <= 1e12:
            raise InputError(f"the ball has curvature -c, for c from 1e-12 to 1e12, not {short(self.curvature)}")

    def __str__(self) -> str:
        ball = f"the Poincaré ball with c = {short(self.curvature)}"
        return {"euclidean": "Euclidean space", "poincare": ball, "spd": "the SPD matrices", "circle": "the circle"}[
            self.name
        ]

    def statement(self) -> dict[str, object]:
        return {"name": self.name, **({"curvature": self.curvature} if self.name == "poincare" else {})}

    def contains(self, points: Floats) -> bool:
        if not np.isfinite(points).all():
            return False
        if self.name == "spd":
            return bool(np.linalg.eigvalsh(matrices(points)).min() > 0)
        squares = np.sum(points**2, axis=1)
        if self.name == "circle":
            return points.shape[1] == 2 and bool(squares.min() > 0)
        return self.name == "euclidean" or bool(float(self.curvature) * squares.max() < 1)

    def log(self, points: Floats) -> Floats:
        if self.name == "spd":
            batch = matrices(points)
            return np.asarray(spd_network.pack(spd.logeig(batch)))
        return poincare.log0(points, float(self.curvature)) if self.name == "poincare" else points

    def exp(self, tangents: Floats) -> Floats:
        if self.name == "spd":
            values, vectors = np.linalg.eigh(spd_network.unpack(tangents))
            return triangles((vectors * np.exp(values)[:, None, :]) @ vectors.transpose(0, 2, 1))
        if self.name == "circle":
            return np.column_stack([np.cos(tangents), np.sin(tangents)])
        return poincare.exp0(tangents, float(self.curvature)) if self.name == "poincare" else tangents

    def distance(self, first: Floats, second: Floats) -> Floats:
        if self.name == "spd":
            return spd.dist(matrices(first), matrices(second))
        if self.name == "circle":
            return np.abs(np.angle((first @ [1, 1j]) * (second @ [1, -1j])))
        if self.name == "poincare":
            return poincare.dist(first, second, float(self.curvature))
        return np.asarray(np.linalg.norm(first - second, axis=1))


def _inverse(layer: Graph, values: Floats) -> Floats:
    """Of a square affine map, or of an increasing activation, by bisection."""
    if layer.layers[0].op != "activation":
        origin = layer.evaluate(np.zeros(layer.inputs))
        return np.asarray((values - origin) @ np.linalg.pinv(layer.evaluate(np.eye(layer.inputs)) - origin))
    guess = np.zeros_like(values)
    for step in 2.0 ** np.arange(9, -40, -1):
        guess += np.where(layer.evaluate(guess) < values, step, -step)
    return guess


def _after(layers: tuple[ModelLayer, ...], start: int) -> list[ModelLayer]:
    return [replace(layer, sources=tuple(start + k for k in layer.sources)) for layer in layers]


class Curved(Goal):
    """The target is a formula in coordinates, or any function of a batch of points, whose error is only sampled."""

    share = 0.6
    max_units = 200

    def __init__(
        self,
        target: Formula | Callable[[Floats], object],
        box: Box,
        tolerance: Fraction,
        source: Manifold,
        image: Manifold,
        before: Graph | None = None,
        after: Graph | None = None,
    ) -> None:
        super().__init__(box, tolerance)
        self.target, self.source, self.image, self.before, self.after = target, source, image, before, after
        self.notes = tuple(dict.fromkeys(note for graph in (before, after) if graph for note in graph.notes))
        self.hints = definedness(target, box.domain) if isinstance(target, Formula) else []
        points = box.fill(500, np.random.default_rng(0), faces=True)
        if source.name == "circle":
            raise InputError("the circle cannot be a source: use an interval of angles, or a box of the plane")
        if not source.contains(points):
            raise InputError(f"the domain {box} does not lie within {source}")
        if not image.contains(values := self.values(points)):
            raise InputError(
                f"the target does not stay within {image}"
                + ": give a non-zero vector of the plane" * (image.name == "circle")
            )
        self.tangents = 1 if image.name == "circle" else values.shape[1]
        self._require_layers()
        self.lift_steps = self._lift_steps(points) if image.name == "circle" else 0
        if not isinstance(target, Formula):
            self.obstacle = "Only a target given as a formula can be certified."
        elif (source.name == "spd" and len(box) > 3) or (image.name == "spd" and self.tangents > 3):
            self.obstacle = "Bounds are certified for SPD matrices up to 2×2."

    def _require_layers(self) -> None:
        for graph in filter(None, (self.before, self.after)):
            if graph.unknown or max(graph.sizes) > MAX_WIDTH:
                raise InputError(f"the fixed layers have an unknown operator, or more than {MAX_WIDTH} units")
        if self.before and self.before.inputs != len(self.box):
            raise InputError(f"the features take {self.before.inputs} inputs, but the domain has {len(self.box)}")
        if self.after and (
            set(self.after.sizes) != {self.tangents} or any(x.op not in INVERTIBLE for x in self.after.layers)
        ):
            raise InputError(f"the readout must be a chain of square layers and activations of width {self.tangents}")

    def values(self, points: Floats) -> Floats:
        if isinstance(self.target, Formula):
            return values_of(self.target, points)
        values = np.asarray(self.target(matrices(points) if self.source.name == "spd" else points), dtype=float)
        if values.shape[:1] != (len(points),) or (
            self.image.name == "spd" and values.shape[1:] != values.shape[-1:] * 2
        ):
            raise InputError(f"the target must give one point for each in its batch, not the shape {values.shape}")
        return triangles(values) if self.image.name == "spd" else values.reshape(len(points), -1)

    def _turns(self, points: Floats, steps: int) -> Floats:
        """How far the target turns in each step along the segments from the centre."""
        path = self.box.centre + np.linspace(0, 1, steps + 1)[:, None, None] * (points - self.box.centre)
        directions = (self.values(self.box.clip(path.reshape(-1, len(self.box)))) @ [1, 1j]).reshape(steps + 1, -1)
        return np.angle(directions[1:] / directions[:-1])

    def _lift_steps(self, points: Floats) -> int:
        steps = 8
        while not np.abs(self._turns(points[:100], steps)).max() < 1.5:
            if (steps := 2 * steps) > MAX_LIFT_STEPS:
                raise InputError(
                    "the target's direction jumps or turns too fast: its vector must not pass through zero"
                )
        return steps

    def features(self, points: Floats) -> Floats:
        tangents = self.source.log(points)
        return self.before.evaluate(tangents) if self.before else tangents

    def lifted(self, points: Floats) -> Floats:
        """A box is simply connected, so lifting paths through the covering gives a continuous angle."""
        if self.image.name == "circle":
            start = np.angle(self.values(self.box.centre[None]) @ [1, 1j])
            values = (start + self._turns(points, self.lift_steps).sum(axis=0))[:, None]
        else:
            values = self.image.log(self.values(points))
        if self.after:
            for k in reversed(range(len(self.after.layers))):
                values = _inverse(self.after.part(k, k + 1), values)
        return np.asarray(values)

    def errors(self, outputs: Floats, points: Floats) -> Floats:
        tangents = self.after.evaluate(outputs) if self.after else outputs
        return self.image.distance(self.image.exp(np.clip(tangents, -1e6, 1e6)), self.values(points))

    def candidate(self, core: Shallow) -> Candidate:
        layers = list(self.before.layers) if self.before else []
        layers += [affine(core.hidden.weight, core.hidden.bias), activation(core.activation)]
        layers.append(affine(core.output.weight, core.output.bias))
        graph = Graph.chain(len(self.box), layers + (_after(self.after.layers, len(layers)) if self.after else []))
        bends = [layer["expression"] for layer in graph.exact.layers if layer.op == "activation"]
        smooth = not any(kinks(expression)[0] for expression in bends)
        order = {1: 5, 2: 3}.get(len(self.box), 2) if smooth else 2
        target = self.target.outputs if isinstance(self.target, Formula) else ()
        fields = self.source.statement(), graph.statement(), self.image.statement(), target, self.box.domain, 0
        stretch = " Their differences are taken in the tangent space, times a Lipschitz bound of Exp on their values."
        return Candidate(
            network=graph,
            model=lambda points: self._shown(self.image.exp(graph.evaluate(self.source.log(points))), points),
            rounding=ROUNDING * float(np.abs(core.output.weight).sum() + np.abs(core.output.bias).sum()),
            rule=bounds.geodesic_taylor_partition,
            compare=bounds.compare_on_manifold,
            statement=bounds.APPROXIMATES_ON_MANIFOLD(*fields),
            evidence={"defined": self.hints, "order": order},
            remark=stretch * (self.image.name in ("poincare", "spd")),
        )

    def _shown(self, outputs: Floats, points: Floats) -> Floats:
        """A direction is drawn at the length of the target's vector."""
        return outputs * (
            np.linalg.norm(self.values(points), axis=1, keepdims=True) if self.image.name == "circle" else 1
        )
