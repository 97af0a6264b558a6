"""zuko: its transforms, with their inverses and log-determinants. A transform's parameters are further arguments."""

from typing import Any

from zuko import transforms

FRAMEWORK = "torch"


def entry(build: Any, *inputs: str, inverse: bool = True) -> Any:
    """`inverse` is left out where zuko finds it by bisection, to a tolerance that it documents."""

    def log_det(x: Any, *parameters: Any) -> Any:
        return build(*parameters).call_and_ladj(x)[1].reshape(len(x), -1).sum(-1)

    return {
        "function": lambda x, *parameters: build(*parameters)(x),
        "inverse": (lambda y, *parameters: build(*parameters).inv(y)) if inverse else None,
        "log_det": log_det,
        "inputs": list(inputs),
    }


FUNCTIONS = {
    "cos": entry(transforms.CosTransform, "(0,pi)^2"),
    "sin": entry(transforms.SinTransform, "(-pi/2,pi/2)^2"),
    "softclip": entry(transforms.SoftclipTransform, "R^2"),
    "circular_shift": entry(transforms.CircularShiftTransform, "(-1,1)^2"),
    "signed_power": entry(transforms.SignedPowerTransform, "R", "[-2,2]"),
    "additive": entry(transforms.AdditiveTransform, "R", "R"),
    "affine": entry(transforms.MonotonicAffineTransform, "R", "[-20,20]", "[-20,20]"),
    "rational_quadratic_spline": entry(transforms.MonotonicRQSTransform, "[-6,6]", "[-3,3]^4", "[-3,3]^4", "[-3,3]^3"),
    "gaussianization": entry(transforms.GaussianizationTransform, "[-9,9]", "[-2,2]^2", "[-2,2]^2", inverse=False),
    "rotation": entry(transforms.RotationTransform, "[-20,20]^3", "[-3,3]^(3,3)"),
    "lu_linear": entry(transforms.LULinearTransform, "[-20,20]^2", "[-3,3]^(2,2)"),
}
