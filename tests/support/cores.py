"""Torch models with the cores that people write, by name. Each takes two inputs unless `SHAPES` says otherwise."""

from itertools import pairwise

import torch
from torch import nn
from torch.nn import functional
from torch.nn.utils import parametrizations


class Wired(nn.Module):
    """A forward pass that is written as a function of the input and some named parts."""

    def __init__(self, function, **parts):
        super().__init__()
        self.function, self.names = function, list(parts)
        for name, part in parts.items():
            setattr(self, name, part)

    def forward(self, x):
        return self.function(x, *(getattr(self, name) for name in self.names))


def mlp(*widths, activation=nn.ReLU, biases=None, before=None, after=None):
    """`before` and `after` make a layer for either side of each activation, from its width."""
    layers = []
    for k, (inputs, outputs) in enumerate(pairwise(widths)):
        if k:
            layers += [*([before(inputs)] if before else []), activation(), *([after(inputs)] if after else [])]
        layers.append(nn.Linear(inputs, outputs, bias=bool(biases[k]) if biases else True))
    return nn.Sequential(*layers)


def frozen(model, *names):
    for name, parameter in model.named_parameters():
        parameter.requires_grad_(bool(names) and name not in names)
    return model


def around(before=lambda x: x, after=lambda y: y, outputs=1):
    return Wired(lambda x, net: after(net(before(x))), net=mlp(2, 8, outputs))


def with_tied_biases():
    model = mlp(2, 8, 8, 1, biases=(1, 1, 0))
    model[2].bias = model[0].bias
    nn.init.zeros_(model[0].bias)
    return model


def with_shared_matrix():
    return Wired(lambda x, a: a(a(x).relu()), a=nn.Linear(2, 2))


def gated(gate, width=8, bias=True):
    parts = {name: nn.Linear(2, width, bias) for name in "ab"}
    return Wired(lambda x, a, b, out: out(gate(a(x), b(x))), **parts, out=nn.Linear(width, 1, bias))


def residual(state, hidden, norm=nn.Identity, post=False):
    def forward(x, first, a, norm_a, b, norm_b, last):
        h = first(x)
        for block, normalise in ((a, norm_a), (b, norm_b)):
            h = normalise(h + block(h)) if post else h + block(normalise(h))
        return last(h)

    blocks = [mlp(state, hidden, state, activation=nn.GELU) for _ in range(2)]
    parts = {"a": blocks[0], "norm_a": norm(state), "b": blocks[1], "norm_b": norm(state)}
    return Wired(forward, first=nn.Linear(2, state), **parts, last=nn.Linear(state, 1))


def heads(first, second, trunk=8):
    def forward(x, trunk, first, second):
        h = trunk(x).relu()
        return torch.cat([first(h), second(h)], -1)

    return Wired(forward, trunk=nn.Linear(2, trunk), first=first, second=second)


def by_hand():
    shapes = {"u": (2, 8), "b": (8,), "v": (8, 1), "c": (1,)}
    parts = {name: nn.Parameter(torch.randn(shape) * (len(shape) - 1)) for name, shape in shapes.items()}
    return Wired(lambda x, u, b, v, c: (x @ u + b).tanh() @ v + c, **parts)


def cnn(filters=4, **options):
    convolution = nn.Conv2d(1, filters, **options)
    size = convolution(torch.zeros(1, 1, 4, 4)).numel()
    return nn.Sequential(convolution, nn.ReLU(), nn.Flatten(), mlp(size, 32, 1))


def pointwise(width=8):
    return nn.Sequential(nn.Conv1d(2, width, 1), nn.ReLU(), nn.Conv1d(width, 1, 1))


def bare_norm(width):
    return nn.LayerNorm(width, elementwise_affine=False)


CENTRING = torch.tensor([[0.5, -0.5], [-0.5, 0.5]])

# Dense once their hidden layers are repeated.
UNIVERSAL = {
    "plain": lambda: mlp(2, 8, 1),
    "written by hand": by_hand,
    "prelu": lambda: mlp(2, 8, 1, activation=lambda: nn.PReLU(8)),
    "biases from batch norm": lambda: mlp(2, 3, 1, biases=(0, 1), before=nn.BatchNorm1d),
    "batch norm after the activation": lambda: mlp(2, 8, 8, 1, after=nn.BatchNorm1d),
    "no last bias": lambda: mlp(2, 8, 1, biases=(1, 0)),
    "only a first bias": lambda: mlp(2, 8, 8, 1, biases=(1, 0, 0), activation=nn.Tanh),
    "no first bias": lambda: mlp(2, 16, 20, 1, biases=(0, 1, 1), activation=nn.Tanh),
    "frozen first layer": lambda: frozen(mlp(2, 3, 8, 1, activation=nn.Tanh), "0.weight", "0.bias"),
    "fixed scales": lambda: around(lambda x: x * torch.tensor([2.0, -3.0])),
    "layer norm": lambda: mlp(2, 16, 16, 1, before=nn.LayerNorm),
    "layer norm without a gain": lambda: mlp(2, 16, 16, 1, before=bare_norm),
    "layer norm after the activation": lambda: mlp(2, 16, 16, 1, after=nn.LayerNorm),
    "linear skip": lambda: Wired(lambda x, net, skip: net(x) + skip(x), net=mlp(2, 8, 1), skip=nn.Linear(2, 1, False)),
    "identity skip": lambda: Wired(lambda x, net: x + 0.1 * net(x), net=mlp(2, 8, 2)),
    "input joined again": lambda: Wired(
        lambda x, a, b: b(torch.cat([a(x).relu(), x], -1)), a=nn.Linear(2, 1), b=mlp(3, 8, 1)
    ),
    "residual": lambda: residual(4, 2),
    "pre-norm residual": lambda: residual(8, 16, nn.LayerNorm),
    "post-norm residual": lambda: residual(8, 16, nn.LayerNorm, post=True),
    "two heads": lambda: heads(nn.Linear(8, 1), nn.Linear(8, 2)),
    "two deep heads": lambda: heads(mlp(8, 3, 1), mlp(8, 3, 1), trunk=8),
    "mean and scale": lambda: heads(nn.Linear(8, 1), nn.Sequential(nn.Linear(8, 1), nn.Softplus())),
    "swiglu": lambda: gated(lambda a, b: functional.silu(a) * b),
    "glu of halves": lambda: nn.Sequential(nn.Linear(2, 16), nn.GLU(), nn.Linear(8, 1)),
    "1x1 convolutions at one place": pointwise,
    "convolution and head": lambda: cnn(kernel_size=3, padding=1),
    "strided convolution and head": lambda: cnn(kernel_size=2, stride=2),
}

# Not dense however their hidden layers are repeated, each with a phrase of the reason.
NOT_UNIVERSAL = {
    "no biases": (lambda: mlp(2, 8, 1, biases=(0, 0)), "takes 0 to 0"),
    "no biases, prelu": (lambda: mlp(2, 8, 1, biases=(0, 0), activation=nn.PReLU), "takes 0 to 0"),
    "no biases, gated": (lambda: gated(lambda a, b: a * b.sigmoid(), bias=False), "takes 0 to 0"),
    "no biases, narrow": (lambda: mlp(2, 1, 1, biases=(0, 1)), "constant along some line"),
    "mask": (lambda: around(lambda x: x * torch.tensor([1.0, 0.0])), "same features"),
    "singular matrix": (lambda: around(lambda x: x @ torch.ones(2, 2)), "same features"),
    "centred outputs": (lambda: around(after=lambda y: y @ CENTRING, outputs=2), "hyperplane"),
    "outputs less their mean": (lambda: around(after=lambda y: y - y.mean(-1, True), outputs=3), "hyperplane"),
    "masked outputs": (lambda: around(after=lambda y: (y * torch.tensor([1.0, 0])).tanh(), outputs=2), "never goes"),
    "affine convolution": (lambda: nn.Conv1d(2, 2, 1), "it is affine"),
    "1x1 convolutions at three places": (pointwise, "another place"),
    "narrow prelu": (lambda: mlp(2, 1, 1, activation=nn.PReLU), "constant along some line"),
}

# A proof would be false, or for those that are universal a refutation.
NEVER_PROVED = {
    "spectral norm": lambda: nn.Sequential(
        parametrizations.spectral_norm(nn.Linear(2, 8)), nn.ReLU(), parametrizations.spectral_norm(nn.Linear(8, 1))
    ),
    "frozen": lambda: frozen(mlp(2, 8, 1)),
    "only the head is trained": lambda: frozen(mlp(2, 8, 1), "0.weight", "0.bias"),
    "hidden units masked": lambda: Wired(
        lambda x, a, b: b(a(x).relu() * torch.eye(8)[0]), a=nn.Linear(2, 8), b=nn.Linear(8, 1)
    ),
    "only a last bias": lambda: mlp(2, 8, 1, biases=(0, 1)),
    "shared matrix": with_shared_matrix,
    "layer norm of the input": lambda: nn.Sequential(nn.LayerNorm(2), mlp(2, 8, 1)),
    "narrow gate": lambda: gated(lambda a, b: a.relu() * b, width=1),
    "narrow trunk": lambda: Wired(lambda x, a, b: b(a(x).relu()), a=nn.Linear(2, 1), b=heads_of_one()),
    "residual without biases": lambda: Wired(
        lambda x, a, block, b: b((h := a(x)) + block(h)),
        a=nn.Linear(2, 8, False),
        block=mlp(8, 8, 8, biases=(0, 0)),
        b=nn.Linear(8, 1),
    ),
    "convolution that skips pixels": lambda: cnn(kernel_size=1, stride=2),
    "a convolution alone": lambda: nn.Conv1d(2, 8, 2),
    "an activation alone": nn.Tanh,
}
NEVER_REFUTED = {
    "prelu as wide as the input": lambda: mlp(2, 2, 2, 1, activation=nn.PReLU),
    "trainable features that merge now": lambda: nn.Sequential(
        parametrizations.weight_norm(nn.Linear(2, 4)), nn.ReLU(), mlp(4, 8, 1)
    ),
    "gelu and then layer norm": lambda: mlp(2, 16, 1, activation=nn.GELU, after=nn.LayerNorm),
    "sigmoid without biases": lambda: mlp(2, 8, 8, 1, biases=(0, 0, 0), activation=nn.Sigmoid),
}
SHAPES = {
    "1x1 convolutions at one place": (2, 1),
    "affine convolution": (2, 1),
    "1x1 convolutions at three places": (2, 3),
    "a convolution alone": (2, 3),
    **dict.fromkeys(
        ["convolution and head", "strided convolution and head", "convolution that skips pixels"], (1, 4, 4)
    ),
}


def heads_of_one():
    return Wired(lambda h, a, b: torch.cat([a(h), b(h)], -1), a=mlp(1, 8, 1), b=mlp(1, 8, 1))
