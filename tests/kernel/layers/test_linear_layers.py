"""Shapes and matrices of layers, against NumPy and `Fraction`."""

from fractions import Fraction

import numpy as np
import pytest
from flint import fmpq
from support.guards import refuses
from support.networks import network, scale

from verify.kernel.core import Context
from verify.kernel.graph import expressions, read_layer
from verify.kernel.layers import linear
from verify.kernel.numbers import Tensor
from verify.maps.graph import ModelLayer, affine, exp_affine
from verify.maps.numeric import evaluate


def draw(*shape):
    return np.random.default_rng(shape).integers(2, 30, shape) * np.resize([1, -1, 1], shape) / 8


def conv(kernel, shape, strides, pads, dilations):
    geometry = {"shape": shape, "strides": strides, "pads": pads, "dilations": dilations}
    return network(
        int(np.prod(shape)), ModelLayer("conv", {"weight": draw(*kernel), "bias": draw(kernel[0]), **geometry})
    )


LINEAR = {
    "grouped and dilated": conv((6, 2, 2, 3), [6, 4, 5], [2, 1], [1, 2, 0, 1], [3, 2]),
    "one patch": conv((3, 2, 4), [2, 4], [1], [0, 0], [1]),
    "one padded patch": conv((3, 2, 4), [2, 4], [2], [1, 0], [1]),
    "blocks": network(6, ModelLayer("block_affine", affine(draw(4, 3), draw(4)).fields)),
    "two matrices": network(3, affine(draw(4, 3), draw(4)), affine(draw(4, 4), draw(4))),
    "a scale": network(3, scale(2, -3, 5)),
}


@pytest.mark.parametrize("graph", LINEAR.values(), ids=LINEAR)
def test_the_matrix_and_the_expressions_of_a_linear_graph(graph):
    columns = graph.evaluate(np.eye(graph.inputs)) - graph.evaluate(np.zeros(graph.inputs))
    matrix = linear.matrix_of(graph.exact, Context()).matrix()
    assert np.array_equal(np.array(matrix.tolist(), float), columns.T)
    x = draw(graph.inputs)
    assert np.allclose([evaluate(item, x) for item in expressions(graph.exact, Context())], graph.evaluate(x)[0])


def test_a_stored_filter_that_covers_its_input_is_not_unpacked():
    weight = Tensor((3, 2, 4), draw(3, 2, 4).astype("<f8").tobytes(), "float64")
    graph = network(8, ModelLayer("conv", {**LINEAR["one patch"].layers[0].fields, "weight": weight}))
    assert linear.matrix_of(graph.exact, Context()).content is weight.content


def test_a_product_of_oblong_matrices():
    left, right = draw(2 * 3 * 4, 3), draw(2 * 4 * 5, 3)
    factors = affine(left), ModelLayer("affine", affine(right).fields, (0,))
    graph, x = network(3, *factors, ModelLayer("matmul", {"shape": [2, 3, 4, 5]}, (1, 2))), draw(3)
    expected = ((left @ x).reshape(2, 3, 4) @ (right @ x).reshape(2, 4, 5)).ravel()
    assert graph.outputs == expected.size
    assert np.allclose([evaluate(item, x) for item in expressions(graph.exact, Context())], expected)


def test_unfolded_rows_give_each_argument_and_output_from_the_earlier_units():
    layers = affine(draw(2, 3), draw(2)), "tanh", affine(draw(4, 2), draw(4)), "sin", affine(draw(2, 4), draw(2))
    graph = network(3, *layers)
    form, values = linear.unfold(graph.exact, Context()), [row[0] for row in graph.values(draw(3) / 9)]
    variables = np.concatenate([[1], values[0], values[2], values[4]])
    assert np.allclose(np.array(form.arguments, float) @ variables, np.concatenate([values[1], values[3]]))
    assert np.allclose(np.array(form.outputs, float) @ variables, values[5])


@pytest.mark.parametrize(
    ("dtype", "entries"),
    [
        ("float32", [0.1, -1 / 3, 0, 700.7]),
        ("float32", [1e-44, 1 / 3, -3e38, 0]),
        ("float64", [0.1, -1 / 3, 0, 700.7]),
        ("float64", [1e-9 / 3, -7e9 / 3, 0.7, 5]),
        ("float64", [0.1, 1e308, -3, 0]),
        ("float64", [5e-324, 1e-300 / 3, -1e-310, 0]),
        ("float64", [1e30, -1e40 / 3, 7e35, 0]),
        ("int64", [2**62 + 1, -3, 0, 5]),
    ],
)
def test_a_stored_tensor_is_cleared_of_denominators_exactly(dtype, entries):
    stored = np.array(entries, np.dtype(dtype).newbyteorder("<"))
    fields = {"weight": Tensor((2, 2), stored.tobytes(), dtype), "bias": Tensor((2,), [fmpq(0)] * 2)}
    layer = read_layer({"op": "affine", "from": [0], **fields}, [2], Context())
    matrix, denominator, words = linear.integers(layer["weight"], Context())
    assert [Fraction(int(entry), int(denominator)) for entry in matrix.entries()] == [*map(Fraction, stored.tolist())]
    assert all(entry.bit_length() <= 64 * words for entry in matrix.entries())


def test_one_entry_out_of_range_is_enough():
    refuses("an integer", read_layer, {"op": "select", "from": [0], "indices": [0, 3]}, [3], Context())
    window = {"kernel": [2, 4], "shape": [1, 3, 3], "strides": [1, 1], "pads": [0] * 4, "dilations": [1, 1]}
    refuses("larger than its input", read_layer, {"op": "max_pool", "from": [0], **window}, [9], Context())
    steep = network(2, exp_affine([[2.0**30, 3], [2, 5]])).exact.layers[0]
    refuses("too large", linear.exponential, steep, Context())


def test_a_value_that_no_output_uses_must_still_be_defined():
    graph = network(2, "log", ModelLayer("select", {"indices": [1]}))
    (output,) = expressions(graph.exact, Context())
    with np.errstate(invalid="ignore"):
        assert np.isnan(evaluate(output, np.array([-2.0, 3.0])))
    assert np.isclose(evaluate(output, np.array([2.0, 3.0])), np.log(3))
