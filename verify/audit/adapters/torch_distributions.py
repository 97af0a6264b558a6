"""The transforms of `torch.distributions`, with their inverses and log-determinants."""

from typing import Any

import torch
from torch.distributions import transforms

FRAMEWORK = "torch"


def entry(transform: Any, domain: str, output: str, log_det: bool = True) -> Any:
    """`log_det` is left out where the transform changes the dimension, so that its Jacobian is not square."""

    def summed(x: Any) -> Any:
        return transform.log_abs_det_jacobian(x, transform(x)).reshape(len(x), -1).sum(-1)

    laws = {"inverse": transform.inv, "output": output, "log_det": summed if log_det else None}
    return {"function": transform, "inputs": [domain], **laws}


normal = torch.distributions.Normal(torch.tensor(0.0), torch.tensor(1.0), validate_args=False)

FUNCTIONS = {
    "exp": entry(transforms.ExpTransform(), "R^2", "(0,inf)"),
    "sigmoid": entry(transforms.SigmoidTransform(), "R^2", "(0,1)"),
    "softplus": entry(transforms.SoftplusTransform(), "R^2", "(0,inf)"),
    "tanh": entry(transforms.TanhTransform(), "R^2", "(-1,1)"),
    "power": entry(transforms.PowerTransform(torch.tensor(2.5)), "(0,inf)^2", "(0,inf)"),
    "affine": entry(transforms.AffineTransform(0.5, -3.0), "R^2", "R"),
    "normal_cdf": entry(transforms.CumulativeDistributionTransform(normal), "R^2", "(0,1)"),
    "stick_breaking": entry(transforms.StickBreakingTransform(), "[-30,30]^3", "simplex(4)", log_det=False),
    "corr_cholesky": entry(transforms.CorrCholeskyTransform(), "[-30,30]^3", "[-1,1]", log_det=False),
    "softmax": {"function": transforms.SoftmaxTransform(), "inputs": ["R^3"], "output": "simplex(3)"},
    "lower_cholesky": {"function": transforms.LowerCholeskyTransform(), "inputs": ["[-30,30]^(2,2)"]},
    "positive_definite": {
        "function": transforms.PositiveDefiniteTransform(),
        "inputs": ["[-9,9]^(2,2)"],
        "output": "spd(2)",
    },
}
