"""Convolutions that are too large to write out and have no small window that determines its inputs."""

import math

import numpy as np
from flint import fmpq, fmpz_mat

from verify.checks.findings import Finding, attempt, checked, collision, proved
from verify.checks.injectivity.boxes import Region, exact_point
from verify.checks.injectivity.local_collisions import MAX_POINT
from verify.checks.injectivity.matrices import PRIMES
from verify.kernel.core import Context
from verify.kernel.graph import Map, positions
from verify.kernel.intervals import LINE
from verify.kernel.layers.linear import integers
from verify.kernel.rules.networks.banded import MAX_SLAB, slab_cost
from verify.maps.forward import floats
from verify.maps.graph import to_fmpq

BANDED_STEPS = 8_000_000
MAX_DEPTH = 256  # channels among which an exact dependence is sought


def banded_rank(graph: Map) -> Finding | None:
    """A padded convolution with at least as many outputs as inputs has full rank, by elimination slab after slab."""
    conv = graph.layers[0]
    if len(graph.layers) > 1 or conv.op != "conv":
        return None
    (channels, length, *others), (filters, depth, *kernel) = conv["shape"], conv["weight"].shape
    stride, pad, each = conv["strides"][0], conv["pads"][0], filters * depth // channels
    needed, rest = divmod(depth * stride * math.prod(others), math.prod(positions(conv.fields, kernel)[1:]))
    reach = max(pad, conv["dilations"][0] * (kernel[0] - 1) + 1 - stride - pad, 1)
    fitting = (k for k in range(stride, min(length, MAX_SLAB) + 1, stride) if k >= reach and length % k == 0)
    thickness = next(fitting, None)
    if rest or needed > each or thickness is None or slab_cost(conv, thickness) > BANDED_STEPS:
        return None
    mixing = np.eye(needed, each)
    mixing[:, needed:] = np.random.default_rng(0).integers(1, 1000, (needed, each - needed))
    reason = f"Its {graph.outputs:,} × {graph.inputs:,} matrix has full column rank, by elimination along its band."
    return checked(graph, [LINE], proved(reason, "banded-rank", prime=PRIMES[0], thickness=thickness, mixing=mixing))


@attempt
def blind_pixel(graph: Map, region: Region) -> Finding | None:
    """A collision that changes one pixel, in a mixture of channels that no filter of the first layer sees."""
    conv = graph.layers[0]
    if conv.op != "conv" or graph.inputs > MAX_POINT or conv["weight"].shape[1] > MAX_DEPTH:
        return None
    (channels, *lengths), (filters, depth, *_) = conv["shape"], conv["weight"].shape
    groups, area = channels // depth, math.prod(lengths)
    places = np.arange(math.prod(conv["weight"].shape)).reshape(groups, filters // groups, depth, -1)
    for group, rows in enumerate(places.swapaxes(2, 3).reshape(groups, -1, depth)):
        if np.linalg.matrix_rank(floats(conv["weight"]).ravel()[rows]) == depth:
            continue
        entries = integers(conv["weight"], Context())[0].entries()
        matrix = fmpz_mat([[entries[k] for k in row] for row in rows.tolist()])
        basis, nullity = (matrix.transpose() * matrix).nullspace()
        if nullity:
            mixture = [fmpq(basis[k, 0]) for k in range(depth)]
            step = to_fmpq(2.0 ** math.floor(math.log2(min(region.width.min() / 4, 1)))) / max(map(abs, mixture))
            x, y = exact_point(region.centre), exact_point(region.centre)
            for channel, share in enumerate(mixture, group * depth):
                y[channel * area] += step * share
            return collision(graph, region.box, 1, x, y)
    return None
