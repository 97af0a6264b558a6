"""normflows: its flows and its spline, with their inverses and log-determinants."""

from typing import Any

import torch
from normflows import flows, nets, transforms
from normflows.utils.splines import rational_quadratic_spline

FRAMEWORK = "torch"


def entry(forward: Any, inverse: Any, *inputs: str) -> Any:
    """Each of the two gives its result and its log-determinant, which may be one number for the whole batch."""
    return {
        "function": lambda x, *others: forward(x, *others)[0],
        "inverse": (lambda y, *others: inverse(y, *others)[0]) if inverse else None,
        "log_det": lambda x, *others: forward(x, *others)[1].expand(len(x)),
        "inputs": list(inputs),
    }


def module(flow: Any, domain: str, inverse: bool = True) -> Any:
    """With weights moved off their initial values, at which many flows are the identity."""
    with torch.no_grad():
        for parameter in flow.parameters():
            parameter += 0.3 * torch.randn_like(parameter)
    return entry(flow, flow.inverse if inverse else None, domain)


def inverse_spline(*arguments: Any) -> Any:
    return rational_quadratic_spline(*arguments, inverse=True)


FUNCTIONS = {
    "affine": module(flows.AffineConstFlow((2,)), "R^2"),
    "affine_coupling": module(flows.AffineCouplingBlock(nets.MLP([1, 4, 2])), "[-5,5]^2"),
    "masked_affine": module(
        flows.MaskedAffineFlow(torch.tensor([1.0, 0.0]), nets.MLP([2, 4, 2]), nets.MLP([2, 4, 2])), "[-5,5]^2"
    ),
    "invertible_affine": module(flows.InvertibleAffine(3), "[-20,20]^3"),
    "lu_linear": module(flows.LULinearPermute(3), "[-20,20]^3"),
    "planar": module(flows.Planar((2,)), "[-20,20]^2", inverse=False),
    "planar_leaky_relu": module(flows.Planar((2,), act="leaky_relu"), "[-20,20]^2"),
    "radial": module(flows.Radial((2,)), "[-20,20]^2", inverse=False),
    "logit": module(transforms.Logit(), "[-20,20]^2"),
    "rational_quadratic_spline": entry(
        rational_quadratic_spline, inverse_spline, "[0,1]", "[-3,3]^4", "[-3,3]^4", "[-3,3]^5"
    ),
}
