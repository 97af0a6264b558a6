"""Normalising flows of nflows, zuko, normflows and FrEIA, with weights moved away from their starting values."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import FrEIA.framework
import FrEIA.modules
import normflows
import torch
import zuko
from nflows import transforms
from nflows.nn.nets import ResidualNet
from torch import nn

from benchmarks._questions import Question

Make = Callable[[], nn.Module]
TRIANGULAR = "each layer is triangular, with a positive scale on the diagonal"


def trained(make: Make) -> nn.Module:
    """Most flows start as the identity, which would make every question easy."""
    torch.manual_seed(0)
    module = make()
    with torch.no_grad():
        for weight in (weight for weight in module.parameters() if weight.requires_grad):
            weight.add_(0.2 * torch.randn_like(weight))
    return module.eval()


class Way(nn.Module):  # type: ignore[misc]
    """One direction of a flow, without its log-determinant."""

    def __init__(self, flow: nn.Module, call: Callable[[nn.Module, torch.Tensor], torch.Tensor]) -> None:
        super().__init__()
        self.flow, self.call = flow, call

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return self.call(self.flow, x)


@dataclass(frozen=True)
class Library:
    there: Callable[[nn.Module, torch.Tensor], torch.Tensor]
    back: Callable[[nn.Module, torch.Tensor], torch.Tensor]

    def onto(self, name: str, make: Make, domain: str, truth: str, because: str, **options: object) -> Question:
        return Question(
            name, lambda: Way(trained(make), self.there), "homeomorphism", domain, truth, because, None, options
        )

    def undone(self, name: str, make: Make, domain: str, truth: str, because: str) -> Question:
        flow = trained(make)
        options = {"inverse": Way(flow, self.back)}
        return Question(name, partial(Way, flow, self.there), "inverse", domain, truth, because, None, options)

    def both(self, name: str, make: Make, domain: str, because: str = TRIANGULAR) -> Iterator[Question]:
        yield self.onto(name, make, domain, "proved", because)
        yield self.undone(name, make, domain, "proved", "it undoes each layer in turn")


NFLOWS = Library(lambda flow, x: flow(x)[0], lambda flow, y: flow.inverse(y)[0])
ZUKO = Library(lambda flow, x: flow.transform()(x), lambda flow, y: flow.transform().inv(y))
NORMFLOWS = Library(lambda flow, x: flow(x), lambda flow, y: flow.inverse(y))
FREIA = Library(lambda flow, x: flow(x)[0], lambda flow, y: flow(y, rev=True)[0])


def real_nvp(size: int, layers: int, hidden: int = 16) -> nn.Module:
    def coupling(k: int) -> nn.Module:
        mask = (torch.arange(size) + k) % 2
        return transforms.AffineCouplingTransform(mask, lambda m, n: ResidualNet(m, n, hidden))

    return transforms.CompositeTransform(map(coupling, range(layers)))


def masked_flow(size: int) -> nn.Module:
    def layer() -> list[nn.Module]:
        return [transforms.MaskedAffineAutoregressiveTransform(size, 16), transforms.ReversePermutation(size)]

    return transforms.CompositeTransform([*layer(), *layer()])


def normflow(*layers: nn.Module) -> nn.Module:
    return normflows.NormalizingFlow(None, layers)


def coupling_blocks(scale_map: str = "exp") -> nn.Module:
    def block() -> list[nn.Module]:
        conditioner = normflows.nets.MLP([2, 16, 16, 4])
        return [
            normflows.flows.AffineCouplingBlock(conditioner, scale_map=scale_map),
            normflows.flows.Permute(4, "swap"),
        ]

    return normflow(*block(), *block())


def masked_affine() -> nn.Module:
    def layer(mask: list[float]) -> nn.Module:
        return normflows.flows.MaskedAffineFlow(torch.tensor(mask), *(normflows.nets.MLP([2, 8, 2]) for _ in "ts"))

    return normflow(layer([1.0, 0.0]), layer([0.0, 1.0]), normflows.flows.AffineConstFlow((2,)))


def initialised(flow: nn.Module, *shape: int) -> nn.Module:
    """ActNorm sets its weights on the first batch."""
    flow(torch.randn(16, *shape))
    return flow


def linear_layers() -> nn.Module:
    return initialised(normflow(normflows.flows.ActNorm((3,)), normflows.flows.InvertibleAffine(3)), 3)


def glow_block() -> nn.Module:
    return initialised(normflow(normflows.flows.GlowBlock(4, 8)), 4, 4, 4)


def squashed() -> nn.Module:
    return transforms.CompositeTransform([masked_flow(2), transforms.Tanh(), masked_flow(2)])


def freia(block: type, size: int = 4, **options: object) -> nn.Module:
    def subnet(inputs: int, outputs: int) -> nn.Module:
        return nn.Sequential(nn.Linear(inputs, 16), nn.ReLU(), nn.Linear(16, outputs))

    flow = FrEIA.framework.SequenceINN(size)
    for _ in range(2):
        flow.append(block, subnet_constructor=subnet, **options)
    return flow


def questions() -> Iterator[Question]:
    yield from NFLOWS.both("nflows RealNVP", partial(real_nvp, 4, 2), "R^4")
    yield from NFLOWS.both("nflows RealNVP, 64 wide", partial(real_nvp, 64, 8, 128), "R^64")
    yield from NFLOWS.both("nflows MAF", partial(masked_flow, 3), "R^3")
    yield from NFLOWS.both("nflows LU", partial(transforms.LULinear, 3), "R^3", "both factors are invertible")
    yield NFLOWS.onto(
        "nflows Householder", partial(transforms.HouseholderSequence, 3, 2), "R^3", "proved", "reflections"
    )
    yield NFLOWS.onto("nflows tanh", transforms.Tanh, "R^2", "refuted", "it is bounded")
    yield NFLOWS.onto("nflows sigmoid", transforms.Sigmoid, "R^2", "proved", "it rises from 0 to 1", space="(0,1)^2")
    yield from ZUKO.both("zuko MAF", partial(zuko.flows.MAF, 3, hidden_features=(16, 16)), "R^3")
    yield from ZUKO.both("zuko NICE", partial(zuko.flows.NICE, 4, hidden_features=(16, 16)), "R^4")
    yield from NORMFLOWS.both("normflows coupling", coupling_blocks, "R^4")
    yield NORMFLOWS.undone(
        "normflows sigmoid coupling", partial(coupling_blocks, "sigmoid"), "[-3,3]^4", "proved", TRIANGULAR
    )
    yield from NORMFLOWS.both("normflows masked affine", masked_affine, "R^2")
    planar = "it keeps u·w above −1, and moves points by a bounded amount"
    yield NORMFLOWS.onto(
        "normflows planar", lambda: normflow(*(normflows.flows.Planar((2,)) for _ in range(3))), "R^2", "proved", planar
    )
    yield NORMFLOWS.onto("normflows radial", lambda: normflow(normflows.flows.Radial((2,))), "R^2", "proved", "β > −α")
    yield from NORMFLOWS.both("normflows ActNorm, LU", linear_layers, "R^3", "each factor is invertible")
    yield from NORMFLOWS.both("normflows Glow block", glow_block, "R^(4,4,4)")
    yield NFLOWS.undone(
        "nflows Householder", partial(transforms.HouseholderSequence, 3, 2), "R^3", "proved", "reflections"
    )
    yield NFLOWS.onto("nflows tanh inside", squashed, "R^2", "refuted", "the image of a bounded set is bounded")
    other = Library(NFLOWS.there, NFLOWS.there)
    yield other.undone("nflows RealNVP twice", partial(real_nvp, 4, 2), "R^4", "refuted", "it is no involution")
    yield from FREIA.both("FrEIA Glow coupling", partial(freia, FrEIA.modules.GLOWCouplingBlock), "R^4")
    yield from FREIA.both("FrEIA all in one", partial(freia, FrEIA.modules.AllInOneBlock), "R^4")
    yield from FREIA.both("FrEIA GIN", partial(freia, FrEIA.modules.GINCouplingBlock), "R^4")
