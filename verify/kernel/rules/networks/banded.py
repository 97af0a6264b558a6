"""The rank of a padded convolution, whose matrix is block tridiagonal and is never written out."""

import math
from itertools import product

from flint import fmpz, nmod_mat

from verify.kernel.claims import INJECTIVE
from verify.kernel.core import Context, Evidence, Statement, proves
from verify.kernel.graph import Layer, read_map_and_box, taps
from verify.kernel.layers.linear import integers
from verify.kernel.numbers import integer
from verify.kernel.rejection import Rejected, require
from verify.kernel.rules.networks.single_layers import only_layer

MAX_SLAB = 2048  # inputs


def slab_cost(conv: Layer, thickness: int) -> int:
    """The steps that `banded-rank` takes for slabs this thick."""
    channels, length, *others = conv["shape"]
    filters, depth, *kernel = conv["weight"].shape
    size = depth * thickness * math.prod(others)
    writing = size * (size + depth * math.prod(kernel)) + filters * depth * math.prod(kernel)
    return int(channels // depth * (writing + length // thickness * (10 + size**2 // 4 + size**3 // 1000)))


def _bands(conv: Layer, filters: list[list[int]], thickness: int, prime: int) -> list[nmod_mat]:
    """What the outputs of one slab take from the slab before it, from its own and from the next."""
    along, *across = taps(conv)
    depth, others = conv["weight"].shape[1], conv["shape"][2:]
    area = math.prod(others)
    size = depth * thickness * area
    bands: list[list[int]] = [[], [], []]

    def column(channel: int, tap: int, place: int) -> int:
        """Where an input stands among those of the three slabs; −1 for padding across the slab."""
        slab, row = divmod(tap, thickness)  # the slab before is −1
        return (slab + 1) * size + (channel * thickness + row) * area + place if place >= 0 else -1

    for first, *rest in product(along[: thickness // conv["strides"][0]], *across):
        inner = [0]  # the places under the window across the slab, in row-major order
        for under, length in zip(rest, others, strict=True):
            inner = [k * length + t if k >= 0 and 0 <= t < length else -1 for k in inner for t in under]
        columns = [column(*index) for index in product(range(depth), first, inner)]
        for weights in filters:
            row = [0] * (3 * size + 1)  # the last place takes the padding
            for index, weight in zip(columns, weights, strict=True):
                row[index] = weight
            for k, band in enumerate(bands):
                band += row[k * size : (k + 1) * size]
    return [nmod_mat(size, size, band, prime) for band in bands]


@proves("banded-rank", INJECTIVE)
def banded_rank(statement: Statement, evidence: Evidence, context: Context) -> None:
    """With its filters combined by `mixing`, each group is square, and every pivot of block elimination is invertible.

    The blocks are slabs of the input, `thickness` deep along the first axis. Arithmetic is modulo a `prime`.
    """
    conv, prime = only_layer(read_map_and_box(statement, context)[0], "conv"), integer(evidence["prime"], 2, 2**30)
    require(bool(fmpz(prime).is_prime()), "the modulus is not prime")
    (channels, length, *others), (filters, depth, *_) = conv["shape"], conv["weight"].shape
    thickness, stride = integer(evidence["thickness"], 1, length), conv["strides"][0]
    require(length % thickness == 0 and thickness % stride == 0, "the slabs do not fit the input and the stride")
    require(depth * thickness * math.prod(others) <= MAX_SLAB, "a slab is too large")
    context.spend(slab_cost(conv, thickness) + conv.size // filters * math.prod(conv["weight"].shape[2:]))
    along, *across = taps(conv)
    require(len(along) * stride >= length, "the last slab lacks outputs")
    first, last = along[0][0], along[thickness // stride - 1][-1]
    require(-thickness <= first and last < 2 * thickness, "an output reaches beyond the neighbouring slabs")
    each, mixing = filters * depth // channels, integers(context.tensor(evidence["mixing"]), context)[0]
    square = mixing.nrows() * math.prod(map(len, across)) == depth * stride * math.prod(others)
    require(square and mixing.ncols() == each, "the mixed filters do not make a slab's matrix square")
    context.spend(mixing.nrows() * math.prod(conv["weight"].shape) // 100)
    table = integers(conv["weight"], context)[0].tolist()
    for start in range(0, filters, each):
        mixed = nmod_mat(mixing, prime) * nmod_mat(table[start : start + each], prime)
        before, own, after = _bands(conv, [list(map(int, row)) for row in mixed.tolist()], thickness, prime)
        pivot = own
        try:
            for _ in range(length // thickness - 1):
                pivot = own - before * pivot.solve(after)
        except ZeroDivisionError:
            raise Rejected("a pivot is singular modulo the prime") from None
        require(pivot.rank() == pivot.ncols(), "the last pivot is singular modulo the prime")
