"""Normalisations that are written out in sums and roots. As one layer, the rules about cores and fibres know them."""

from fractions import Fraction
from math import prod
from typing import Any, NamedTuple

from verify.maps.models.torch_makers import Makers
from verify.tape.data import Node, Value


class Norm(NamedTuple):
    """The layer `op` of x over some axes, divided by the root of `bias`: n/(n − 1) for an unbiased variance."""

    op: str
    x: Value
    axes: list[int]
    epsilon: Fraction
    bias: Fraction = Fraction(1)


class Norms:
    def __init__(self, makers: Makers) -> None:
        self.makers = makers

    def axes(self, reduction: dict[str, Any], x: Value) -> list[int]:
        """Those over which it reduces x, keeping their places; none if it does anything else."""
        is_kept = reduction.get("self") is x and reduction.get("keepdim") and reduction.get("dim")
        return sorted({axis % len(x.shape) for axis in reduction["dim"]}) if is_kept else []

    def centred(self, item: object) -> tuple[Value, list[int]] | None:
        """x and the axes, for x − mean(x)."""
        difference = self.makers.made_by(item, "sub")
        if not difference or difference["alpha"] != 1 or not isinstance(x := difference["self"], Value):
            return None
        mean = self.makers.made_by(difference["other"], "mean") or self.makers.made_by(
            difference["other"], "var_mean", output=1
        )
        return (x, axes) if (axes := self.axes(mean, x)) else None

    def read(self, node: Node) -> Norm | None:
        """y · rsqrt(v + ε) or y / sqrt(v + ε), where v is the mean of y², or y is centred and v is the variance."""
        y, is_product = node.arguments["self"], node.functional == "aten::mul"
        root = self.makers.made_by(node.arguments["other"], "rsqrt" if is_product else "sqrt")
        added = self.makers.made_by(root.get("self"), "add")
        if not added or added["alpha"] != 1 or node.arguments.get("rounding_mode") or not isinstance(y, Value):
            return None
        if not isinstance(added["other"], float) or not 0 <= added["other"] < float("inf"):
            return None
        epsilon, centred = Fraction(added["other"]), self.centred(y)
        if mean := self.makers.made_by(added["self"], "mean"):
            square = self.makers.made_by(mean["self"], "pow")
            is_alike = square.get("self") is y or (centred and self.centred(square.get("self")) == centred)
            if (
                not is_alike
                or isinstance(square["exponent"], Value)
                or square["exponent"] != 2
                or not (axes := self.axes(mean, mean["self"]))
            ):
                return None
            if centred and centred[1] == axes:
                return Norm("layer_norm", *centred, epsilon)
            return Norm("rms_norm", y, axes, epsilon)
        variance = self.makers.made_by(added["self"], "var", "var_mean")
        if not centred or self.axes(variance, centred[0]) != centred[1]:
            return None
        count = prod(y.shape[axis] for axis in centred[1])
        rest = count - Fraction(1 if variance["correction"] is None else variance["correction"])
        return Norm("layer_norm", *centred, epsilon * rest / count, count / rest) if rest > 0 else None
