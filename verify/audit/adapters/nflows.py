"""nflows: its transforms and splines, with their inverses and log-determinants. A spline's parameters are arguments."""

from typing import Any

import torch
from nflows import transforms
from nflows.nn.nets import ResidualNet
from nflows.transforms import nonlinearities, splines

FRAMEWORK = "torch"


def entry(forward: Any, inverse: Any, *inputs: str) -> Any:
    """Each of the two gives its result and its log-determinant."""
    return {
        "function": lambda x, *others: forward(x, *others)[0],
        "inverse": lambda y, *others: inverse(y, *others)[0],
        "log_det": lambda x, *others: forward(x, *others)[1],
        "inputs": list(inputs),
    }


def module(transform: Any, domain: str) -> Any:
    """With weights moved off their initial values, at which many transforms are the identity."""
    with torch.no_grad():
        for parameter in transform.parameters():
            parameter += 0.3 * torch.randn_like(parameter)
    return entry(transform, transform.inverse, domain)


def spline(function: Any, *parameters: str) -> Any:
    return entry(function, lambda *arguments: function(*arguments, inverse=True), "[0,1]", *parameters)


def network(inputs: int, outputs: int) -> Any:
    return ResidualNet(inputs, outputs, 4, num_blocks=1)


FUNCTIONS = {
    "tanh": module(nonlinearities.Tanh(), "[-20,20]^2"),
    "log_tanh": module(nonlinearities.LogTanh(), "[-20,20]^2"),
    "sigmoid": module(nonlinearities.Sigmoid(), "[-20,20]^2"),
    "leaky_relu": module(nonlinearities.LeakyReLU(), "R^2"),
    "cauchy_cdf": module(nonlinearities.CauchyCDF(), "R^2"),
    "lu_linear": module(transforms.LULinear(3), "[-20,20]^3"),
    "householder": module(transforms.HouseholderSequence(3, 2), "[-20,20]^3"),
    "affine_coupling": module(transforms.AffineCouplingTransform([0, 1], network), "[-5,5]^2"),
    "masked_affine": module(transforms.MaskedAffineAutoregressiveTransform(2, 4, num_blocks=1), "[-5,5]^2"),
    "linear_spline": spline(splines.linear_spline, "[-3,3]^4"),
    "quadratic_spline": spline(splines.quadratic_spline, "[-3,3]^4", "[-3,3]^5"),
    "rational_quadratic_spline": spline(splines.rational_quadratic_spline, "[-3,3]^4", "[-3,3]^4", "[-3,3]^5"),
}
