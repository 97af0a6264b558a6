"""Manifolds, layers and network families in NumPy alone, stable in floating point. See docs/reference.md."""

import importlib
import pkgutil
from collections.abc import Callable

from verify.reference.activation import Activation
from verify.reference.arrays import Array
from verify.reference.convolutional import ConvNet
from verify.reference.feedforward import Affine, FeedForward, RandomFeatures
from verify.reference.hyperbolic_network import HyperbolicNetwork, MobiusNetwork
from verify.reference.invertible import ExpLayers, Skip
from verify.reference.model import HardClassifier, Model, SoftClassifier
from verify.reference.resnet import ResidualBlock, ResNet
from verify.reference.spd_network import BiMapNetwork, SPDNetwork, pack, unpack

__all__ = [
    "Activation",
    "Affine",
    "BiMapNetwork",
    "ConvNet",
    "ExpLayers",
    "FeedForward",
    "HardClassifier",
    "HyperbolicNetwork",
    "MobiusNetwork",
    "Model",
    "RandomFeatures",
    "ResNet",
    "ResidualBlock",
    "SPDNetwork",
    "Skip",
    "SoftClassifier",
    "pack",
    "unpack",
]

# A module that lists its functions in `__all__` is a family of operations, such as `poincare`. It is found by itself.
_MODULES = {entry.name: importlib.import_module(f"{__name__}.{entry.name}") for entry in pkgutil.iter_modules(__path__)}
__all__.extend(prefix for prefix, module in _MODULES.items() if hasattr(module, "__all__"))

OPERATIONS: dict[str, Callable[..., Array]] = {
    f"{prefix}.{name}": getattr(module, name)
    for prefix, module in _MODULES.items()
    for name in getattr(module, "__all__", ())
}
