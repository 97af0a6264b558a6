"""What the kernel refuses to read a layer or a term as."""

import pytest
from flint import arb
from support.guards import NO_PROOF, activation, affine, chain, layer, not_proved, refuses, tensor

from verify.kernel import enclosure
from verify.kernel.claims import INJECTIVE
from verify.kernel.core import Context
from verify.kernel.graph import outputs, read_layer, read_map
from verify.kernel.intervals import LINE
from verify.kernel.layers.reductions import block_map
from verify.kernel.rules.geometry.terms import apply


def spectral(*shape):
    return layer("spectral", expression=["exp", "x1"], base=tensor(*shape))


@pytest.mark.parametrize(("inputs", "shape"), [(4, (1, 4)), (5, (2, 2))])
def test_a_spectral_layer_takes_a_square_matrix_like_its_base(inputs, shape):
    refuses("its base's shape", read_map, chain(inputs, spectral(*shape)), Context())


@pytest.mark.parametrize("item", [spectral(1, 1), layer("step"), layer("floor")])
def test_a_spectral_layer_or_a_switch_is_no_expression(item):
    refuses("has no expression", outputs, read_layer(item | {"from": [0]}, [1], Context()), ["x1"])


def test_one_block_is_no_reduction():
    refuses("several such blocks", block_map, read_map(chain(2, activation("tanh(x)")), Context()), 2)


def test_one_neuron_needs_its_skip_connection():
    """Without it the profile would be that of x + relu(x), which is injective, though relu(x) is not."""
    graph = chain(1, activation("relu(x)"), affine([[1]]))
    not_proved("is not x", INJECTIVE(graph, ["(-inf,inf)"]), "one-neuron", interval="(-inf,inf)", proof=NO_PROOF)


def test_the_logarithm_of_a_half_turn_has_no_enclosure():
    half_turn = [[arb(entry) for entry in row] for row in ((1, 0, 0), (0, -1, 0), (0, 0, -1))]
    refuses("half turn", apply, "so3.log", [half_turn], Context())


def test_only_three_primitives_can_be_undefined():
    """`Terms.primitive` checks the arguments of these alone, so a fourth must be added there."""
    for name in {*enclosure.INCREASING, *enclosure._OTHERS} - {"log", "^", "/"}:
        arguments = [LINE, LINE] if name in ("+", "*", "min", "max") else [LINE]
        assert LINE.includes(enclosure.apply(name, arguments))
