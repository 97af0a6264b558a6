"""The reader follows the specification, and gives no verdict where onnxruntime does something else."""

import math
from contextlib import suppress
from fractions import Fraction

import numpy as np
import pytest
from onnxruntime.capi.onnxruntime_pybind11_state import RuntimeException

import verify
from verify.errors import InputError
from verify.kernel.intervals import LINE
from verify.maps.agreement import disagreement, probes
from verify.maps.subject import read_subject

onnx = pytest.importorskip("onnx")
models = pytest.importorskip("support.onnx_models")
ml_dtypes = pytest.importorskip("ml_dtypes")
model = models.model

ONE, BRAIN = np.float32(1), ml_dtypes.bfloat16


@pytest.fixture
def save(tmp_path):
    def write(proto):
        onnx.save(proto, tmp_path / "model.onnx")
        return tmp_path / "model.onnx"

    return write


CROP = {"mode": "linear", "coordinate_transformation_mode": "tf_crop_and_resize"}
TRAPS = {
    "unsorted axes": ("refuted", 11, [2], ("Unsqueeze", {"axes": [1, 0]}), ("ReduceSum", {"axes": [3]})),
    "an old softmax of constants": (
        *("refuted", 11, [2, 2]),
        ("Softmax", {"first": np.zeros((1, 2, 2), np.float32), "axis": 1}),
        *(("Sub", ONE / 4), ("Mul", "x")),
    ),
    "a constant cast like a half": (
        *("refuted", 19, [2], ("Cast", {"to": 10})),
        *(("CastLike", "t1", {"first": np.float32(1e-10)}), ("Cast", {"to": 1}), ("Mul", "x")),
    ),
    "a cast to eight bits": (
        "undecided",
        19,
        [2],
        ("CastLike", np.ones(1, ml_dtypes.float8_e4m3fn)),
        ("Cast", {"to": 1}),
    ),
    "a sum of bfloat16 constants": (
        *("undecided", 19, [2], ("Add", BRAIN(2**-10), {"first": BRAIN(1)})),
        *(("Sub", BRAIN(1)), ("Cast", {"to": 1}), ("Mul", "x")),
    ),
    "a crop at equal size": ("undecided", 13, [3], ("Resize", np.float32([0, 0, 1, 0.5]), "", [1, 3], CROP)),
    "a slice backwards from before the start": (
        *("refuted", 13, [1], ("Slice", [-9], [-99], [1], [-1])),
        *(("Neg", {"first": "x"}), ("Concat", "t1", {"axis": 1}), ("ReduceSum",)),
    ),
    "nearest neighbours, 10 to 14": ("proved", 13, [10], ("Resize", "", "", [1, 14])),
    "division of whole numbers": ("undecided", 13, [2], ("Cast", {"to": 7}), ("Div", 2), ("Cast", {"to": 1})),
    "a division by a whole zero": ("undecided", 13, [2], ("Div", 0, {"first": 1}), ("Cast", {"to": 1}), ("Mul", "x")),
}


@pytest.mark.parametrize("name", TRAPS)
def test_a_trap_gets_no_false_verdict(name, save):
    expected, opset, shape, *steps = TRAPS[name]
    whole, *layers = verify.check(save(model(shape, *steps, opset=opset)))
    assert whole.verdict == expected
    assert expected != "undecided" or "proved" not in [result.verdict for result in layers if "Div" in result.claim]


def test_a_cast_that_rounds_is_in_the_claim(save):
    narrow, wide = (
        model([2], ("Cast", {"to": to}), ("Cast", {"to": back}), kind=back) for to, back in ((10, 1), (1, 1))
    )
    assert "casts to float16" in verify.check(save(narrow))[0].claim
    assert "cast" not in verify.check(save(wide))[0].claim


def test_a_branch_reads_what_it_captures(save):
    y = onnx.helper.make_tensor_value_info("y", 1, [1, 3])
    branch = onnx.helper.make_graph([onnx.helper.make_node("Identity", ["x"], ["y"])], "branch", [], [y])
    steps = ("ReduceSum", {"keepdims": 0}), ("Greater", ONE), ("If", {"then_branch": branch, "else_branch": branch})
    assert 0 in read_subject(save(model([3], *steps))).layers[-1].sources


def test_several_outputs_need_a_choice(save):
    proto = model([2], ("Tanh",), ("Relu",))
    proto.graph.output.append(onnx.helper.make_tensor_value_info("t1", 1, None))
    with pytest.raises(InputError, match="2 outputs"):
        verify.check(save(proto))
    found = [verify.check(save(proto), output=output)[0].verdict for output in (0, 1, "all")]
    assert found == ["refuted", "proved", "proved"]


def test_a_large_batch_whose_rows_mix_gets_no_verdict(save):
    path = save(model([600], ("MatMul", np.eye(600, dtype=np.float32)), ("Softmax", {"axis": 0}), batch=64))
    assert "the model itself gives" in verify.check(path)[0].reason


def random_step(rng):
    """An operator that moves or pools entries, with random settings, for an input of the shape (1, 2, 5, 6)."""
    shape, axis = (1, 2, 5, 6), int(rng.integers(1, 4))

    def some(low, high, count=2):
        return rng.integers(low, high, count).tolist()

    def pick(*options):
        return options[rng.integers(len(options))]

    window = {"strides": some(1, 4), "auto_pad": pick("SAME_UPPER", "SAME_LOWER", "VALID")}
    pool = window | {"kernel_shape": [stride + int(rng.integers(2)) for stride in window["strides"]]}
    placing = {"coordinate_transformation_mode": pick("half_pixel", "asymmetric", "align_corners")}
    rounding = {"nearest_mode": pick("round_prefer_floor", "round_prefer_ceil", "floor", "ceil")}
    return pick(
        ("Slice", some(-9, 9, 1), some(-9, 9, 1), [axis], [pick(-2, -1, 1, 3)]),
        ("Unsqueeze", rng.permutation(6)[:2]),
        ("Flatten", {"axis": int(rng.integers(-4, 5))}),
        ("Gather", some(-2, 2, 3), {"axis": axis}),
        ("GatherElements", rng.integers(-2, 2, (1, 2, 3, 2)), {"axis": axis}),
        ("GatherND", rng.integers(0, 2, (1, 3, 2)), {"batch_dims": 1}),
        ("ScatterElements", np.int64([[[[1, 0]]]]), np.ones((1, 1, 1, 2), np.float32), {"axis": axis}),
        ("Pad", [0, 0, *some(0, 4), 0, 0, *some(0, 4)], {"mode": pick("constant", "reflect", "edge", "wrap")}),
        ("Pad", [0, 0, *some(-2, 3), 0, 0, *some(-2, 3)], ONE),
        ("Tile", [1, *some(1, 3, 3)]),
        ("Resize", "", np.float32([1, 1, pick(1, 2, 4), pick(0.5, 2)]), rounding | {"mode": pick("nearest", "linear")}),
        ("Resize", "", "", [*shape[:2], *some(2, 12)], placing | {"mode": "linear"}),
        ("Conv", np.float32(rng.normal(size=(3, 2, *pool["kernel_shape"]))), window),
        ("MaxPool", pool),
        ("AveragePool", pool | {"count_include_pad": int(rng.integers(2))}),
    )


@pytest.mark.parametrize("seed", range(4))
def test_random_operators_agree_with_onnxruntime(seed, save):
    rng = np.random.default_rng(seed)
    for _ in range(25):
        proto, x = model([2, 5, 6], random_step(rng)), rng.normal(size=(1, 2, 5, 6))
        if (expected := models.in_onnxruntime(proto, x)).size:
            graph = read_subject(save(proto))
            assert np.allclose(graph.evaluate(x), expected.ravel(), atol=1e-5), proto.graph.node[0]
            assert disagreement(graph.original, probes(graph.exact, [LINE])[:6]) is None


@pytest.mark.parametrize(("length", "size"), [(10, 14), (7, 3), (3, 7), (49, 21), (6, 9)])
@pytest.mark.parametrize("mode", ["floor", "round_prefer_floor"])
def test_nearest_neighbours_are_taken_at_exact_places(length, size, mode, save):
    places = [Fraction((2 * k + 1) * length - size, 2 * size) for k in range(size)]
    expected = [max(math.floor(x) if mode == "floor" else math.ceil(x - Fraction(1, 2)), 0) for x in places]
    graph = read_subject(save(model([length], ("Resize", "", "", [1, size], {"nearest_mode": mode}))))
    assert graph.evaluate(np.arange(length)).ravel().tolist() == expected


@pytest.mark.parametrize(
    ("pool", "expected"),
    [
        # The padding covers the dilated window, 2·(2 − 1) + 1 wide.
        ({"kernel_shape": [2], "dilations": [2], "auto_pad": "SAME_UPPER"}, [1, 2, 3, 4, 5, 4]),
        # A window that is shorter than its stride needs no padding, and none is negative.
        ({"kernel_shape": [1], "strides": [3], "auto_pad": "SAME_UPPER"}, [0, 3]),
        ({"kernel_shape": [2], "auto_pad": "SAME_LOWER"}, [0, 1, 2, 3, 4, 5]),
    ],
)
def test_same_padding_is_the_specifications_and_a_runtime_that_differs_blocks_the_verdict(pool, expected, save):
    proto, x = model([1, 6], ("MaxPool", pool)), np.arange(6).reshape(1, 1, 6)
    assert read_subject(save(proto)).evaluate(x).ravel().tolist() == expected
    agrees = False
    with suppress(RuntimeException):
        agrees = models.in_onnxruntime(proto, x).ravel().tolist() == expected
    assert verify.check(save(proto))[0].verdict == ("refuted" if agrees else "undecided")
