"""The kernel's reading of every operation agrees with plain NumPy, on expressions, boxes and derivatives."""

from fractions import Fraction

import numpy as np
import pytest
from flint import arb, ctx
from support.networks import conv, gaussian, network, per_block, scale, select, unit

from verify.certificates import encode
from verify.kernel import Rejected
from verify.kernel.core import Context
from verify.kernel.graph import FIELDS, SWITCHES, expressions, read_map
from verify.kernel.intervals import read_box
from verify.kernel.layers import ranges
from verify.kernel.layers.points import jets
from verify.kernel.rules.networks.collision import FORMATS, nearest
from verify.maps.graph import ModelLayer, affine, exp_affine, to_fmpq
from verify.maps.numeric import evaluate, to_float
from verify.maps.tangents import linearise

WINDOW = {"shape": [2, 2, 2], "strides": [1, 2], "pads": [1, 0, 0, 1], "dilations": [1, 1]}
LAYERS = {
    "affine": [affine(gaussian(3, 8), gaussian(3))],
    "block_affine": [per_block(gaussian(3, 4))],
    "conv": [conv(gaussian(4, 1, 2, 2), [2, 2, 2], 2, 1)],
    "scale": [ModelLayer("scale", {"weight": gaussian(2), "bias": gaussian(2, seed=1), "repeat": 2})],
    "constant": [ModelLayer("constant", {"bias": gaussian(8)}, ()), ModelLayer("add", sources=(0, 1))],
    "add": [unit("sin"), ModelLayer("add", sources=(0, 1, 1))],
    "concat": [unit("exp"), ModelLayer("concat", sources=(1, 0))],
    "select": [select(0, 7, 0, 0)],
    "exp_affine": [exp_affine(gaussian(8, 8) / 4, gaussian(8))],
    "activation": [unit("mish(x) + abs(x)/(2 + x^2)")],
    "prelu": [scale(-0.5, 0.25, op="prelu")],
    "standardize": [ModelLayer("standardize", {"weight": np.array([2, 3]), "epsilon": Fraction(1, 8), "repeat": 4})],
    "multiply": [unit("cos"), ModelLayer("multiply", sources=(0, 1))],
    "matmul": [unit("tanh"), ModelLayer("matmul", {"shape": [2, 2, 2, 2]}, (0, 1))],
    "max_pool": [ModelLayer("max_pool", {"kernel": [2, 2], **WINDOW})],
    **{op: [ModelLayer(op, {"width": 4})] for op in ("softmax", "log_softmax")},
    **{op: [ModelLayer(op, {"width": 4, "epsilon": 0.125})] for op in ("layer_norm", "rms_norm")},
    "formula": [ModelLayer("formula", {"expressions": [("*", "x1", "x8"), ("relu", "x2")]})],
    "radial": [ModelLayer("radial", unit("tanh").fields)],
}
POINTS = np.random.default_rng(0).uniform(-1, 2, (40, 8))


def read(op):
    graph = network(8, *LAYERS[op])
    return graph, read_map(encode(graph.statement())[0], Context())


def test_every_operation_is_covered():
    assert LAYERS.keys() == FIELDS.keys() - {"spectral", *SWITCHES}  # which have rules of their own


@pytest.mark.parametrize("op", sorted(LAYERS.keys() - {"exp_affine", "radial"}))
def test_expressions_compute_the_map(op):
    graph, exact = read(op)
    columns = [evaluate(item, POINTS.T) for item in expressions(exact, Context())]
    assert np.allclose(np.transpose(columns), graph.evaluate(POINTS))


@pytest.mark.parametrize("detail", [4096, 2])
@pytest.mark.parametrize("side", ["[-1,2]", "[-1,inf)"])
@pytest.mark.parametrize("op", LAYERS)
def test_enclosures_hold_every_output(op, side, detail, monkeypatch):
    monkeypatch.setattr(ranges, "DETAIL", detail)
    graph, exact = read(op)
    box = ranges.images(exact, read_box([side]), Context())[-1]
    low, high = ([to_float(interval[end]) for interval in box] for end in (0, 1))
    outputs = graph.evaluate(np.vstack([POINTS, np.where(POINTS < 0.5, -1, 2), (POINTS + 1) * 9 * ("inf" in side)]))
    assert np.all((np.array(low) - 1e-9 <= outputs) & (outputs <= np.array(high) + 1e-9))


@pytest.mark.parametrize("op", LAYERS)
def test_ball_and_float_derivatives_match_differences(op):
    graph, exact = read(op)
    x = POINTS[0]
    with ctx.workprec(128):
        rows = jets(exact, [[arb(entry), *map(arb, row)] for entry, row in zip(x, np.eye(8), strict=True)], Context())
    differences = (graph.evaluate(x + 1e-6 * np.eye(8)) - graph.evaluate(x - 1e-6 * np.eye(8))).T / 2e-6
    assert np.allclose(np.array(rows, dtype=float), np.column_stack([graph.evaluate(x)[0], differences]), atol=1e-6)
    assert np.allclose(linearise(exact, x)[1], differences, atol=1e-6)


@pytest.mark.parametrize(
    "change",
    [
        lambda data: data.update(inputs=7),
        lambda data: data["layers"][0].update({"from": [1]}),
        lambda data: data["layers"][0].update(more=1),
        lambda data: data["layers"].append(dict(data["layers"][0])),
        lambda data: data["layers"][0]["bias"].update(shape=[1, 3]),
    ],
)
def test_a_malformed_graph_is_rejected(change):
    data = encode(read("affine")[0].statement())[0]
    change(data)
    with pytest.raises(Rejected):
        read_map(data, Context())


def test_a_sidecar_with_nan_is_rejected():
    data, sidecars = encode(
        {"inputs": 40, "layers": [{"op": "affine", "from": [0], **affine(np.full((40, 40), np.nan)).fields}]}
    )
    with pytest.raises(Rejected, match="NaN"):
        read_map(data, Context(sidecars.__getitem__))


@pytest.mark.parametrize("dtype", sorted(FORMATS.keys() - {"bfloat16"}))
def test_rounding_is_that_of_ieee(dtype):
    ties = [1 + k * 2.0 ** -FORMATS[dtype][0] for k in (1, 3)]
    for value in [0.0, 0.1, -1 / 3, 1e-7, 3e-8, -1e-42, 60000.0, *ties]:
        assert nearest(to_fmpq(value), dtype) == to_fmpq(float(np.array(value).astype(dtype)))
