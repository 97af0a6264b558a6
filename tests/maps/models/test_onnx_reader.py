import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.mutation import spliced
from support.networks import gaussian, proposed, verdict

import verify
from verify.cli.main import execute
from verify.errors import InputError
from verify.maps.subject import read_subject

onnx = pytest.importorskip("onnx")
reference = pytest.importorskip("onnx.reference")
helper, model = onnx.helper, pytest.importorskip("support.onnx_models").model


@pytest.fixture
def save(tmp_path):
    def write(proto, **options):
        onnx.save(proto, tmp_path / "model.onnx", **options)
        return tmp_path / "model.onnx"

    return write


def dense(rows, columns):
    return "Gemm", gaussian(rows, columns), gaussian(rows, seed=1), {"transB": 1}


ONE, HALF, POSITIVE = np.float32(1), np.float32(0.5), 1 + np.abs(gaussian(2))
POOL = {"kernel_shape": [3, 2], "strides": [2, 2]}
ACTIVATIONS = ["Selu", "Elu", "Celu", "LeakyRelu", "Gelu", "Mish", "HardSwish", "Softsign", "HardSigmoid", "Log"]
CHAINS = {
    "dense": ([3], [dense(4, 3), ("Gemm", gaussian(4, 2), gaussian(1, 2), {"alpha": 0.5, "beta": 3.0}), ("Neg",)]),
    "activations": ([3], [(name,) for name in ACTIVATIONS]),
    "arithmetic": (
        [3],
        [("Abs",), ("Add", ONE), ("Pow", HALF), ("Div", gaussian(3)), ("Max", "x"), ("Sum", "t1", ONE)],
    ),
    "clip": ([3], [("Clip", "", HALF), ("PRelu", gaussian(3)), ("Min", gaussian(3)), ("Sub", "x"), ("Div", "t2")]),
    "normalisation": ([2, 3], [("LayerNormalization", gaussian(3), gaussian(3)), ("LogSoftmax", {"axis": 1})]),
    "statistics": (
        [2, 3],
        [("BatchNormalization", *gaussian(3, 2), POSITIVE), ("InstanceNormalization", *gaussian(2, 2))],
    ),
    "convolution": (
        [2, 5, 6],
        [("Conv", gaussian(4, 1, 2, 3), {"group": 2, "auto_pad": "SAME_LOWER"}), ("GlobalAveragePool",)],
    ),
    "transposed": ([2, 3], [("ConvTranspose", gaussian(2, 3, 3), gaussian(3), {"strides": [2], "pads": [1, 0]})]),
    "cropped": ([2, 5, 4], [("ConvTranspose", gaussian(2, 3, 2, 3), {"strides": [3, 2], "pads": [4, 0, 2, 1]})]),
    "interpolated": ([1, 3, 2], [("Resize", "", np.float32([1, 1, 2, 1.5]), {"mode": "linear"}), ("ReduceL1", [1])]),
    "contracted": (
        [2, 3],
        [("Einsum", gaussian(4, 2), {"equation": "bci,oc->bio"}), ("Mean", ONE), ("ReduceMin", [1])],
    ),
    "rounded up": ([1, 6, 5], [("AveragePool", POOL | {"ceil_mode": 1})]),
    "max pool": ([2, 6, 5], [("MaxPool", POOL | {"ceil_mode": 1}), ("ReduceMax", [1])]),
    "average pool": ([2, 6, 5], [("AveragePool", POOL | {"pads": [1, 0, 1, 1]}), ("ReduceL2", [-1], {"keepdims": 0})]),
    "rearranging": (
        [2, 4],
        [
            ("Transpose", {"perm": [0, 2, 1]}),
            ("Pad", [0, 1, 0, 0, 0, 1]),
            ("Flatten",),
            ("Gather", [7, 3, 0], {"axis": 1}),
        ],
    ),
    "products": (
        [2, 2],
        [("MatMul", "x"), ("MatMul", gaussian(2)), ("CumSum", np.array(1)), ("Concat", "t2", {"axis": 1})],
    ),
}


@pytest.mark.parametrize("name", CHAINS)
def test_the_graph_computes_what_onnx_does(name, save):
    shape, steps = CHAINS[name]
    proto, x = model(shape, *steps), gaussian(3, *shape, seed=5)
    (expected,) = reference.ReferenceEvaluator(proto).run(None, {"x": x})
    assert np.allclose(read_subject(save(proto)).evaluate(x), expected.reshape(3, -1), atol=1e-4)


def test_a_model_exported_for_a_fixed_batch_is_read_on_one_sample(save):
    graph = read_subject(save(model([2, 3], ("Reshape", [4, 6]), dense(6, 6), batch=4)))
    assert (graph.inputs, graph.outputs, graph.input_shape) == (6, 6, (2, 3))


@pytest.mark.parametrize(
    ("step", "expected"),
    [
        (("ReduceSum", [0]), "refuted"),
        (("Softmax", {"axis": 0}), "refuted"),
        (("Mul", np.float32([[1, 1], [1, 0]])), "refuted"),
        (("Slice", [0], [1], [0]), "refuted"),
        (("Gemm", gaussian(2, 2), {"transA": 1}), "proved"),
    ],
)
def test_a_first_axis_along_which_the_model_works_is_part_of_the_sample(step, expected, save):
    graph = read_subject(save(model([2], step, batch=2)))
    assert (graph.inputs, verdict(proposed(graph))) == (4, expected)
    assert "is no batch" in graph.notes[0]


@pytest.mark.parametrize("batch", [3, 2000])
def test_a_batch_of_images_is_still_a_batch(batch, save):
    assert read_subject(save(model([1, 3], ("Conv", gaussian(2, 1, 2)), ("Relu",), batch=batch))).inputs == 3


OLD = {
    "axis": (6, ("Mul", np.float32([2, 3]), {"broadcast": 1, "axis": 1}), [-2, 4, -9, 12]),
    "slopes by channel": (6, ("PRelu", np.float32([2, 3])), [-2, 2, -9, 4]),
    "statistics by entry": (
        7,
        (
            "BatchNormalization",
            *np.float32([[[1, 2], [3, 4]], *[np.zeros((2, 2))] * 2, np.ones((2, 2))]),
            {"spatial": 0},
        ),
        [-1, 4, -9, 16],
    ),
    "shape": (4, ("Reshape", {"shape": [1, 4]}), [-1, 2, -3, 4]),
    "pads": (9, ("Pad", {"pads": [0, 0, 1, 0, 0, 0], "value": 5.0}), [5, -1, 2, 5, -3, 4]),
    "upsampling": (9, ("Upsample", np.float32([1, 1, 2])), [-1, -1, 2, 2, -3, -3, 4, 4]),
}


@pytest.mark.parametrize("name", OLD)
def test_an_old_operator_set_is_read_as_it_is_meant(name, save):
    opset, step, expected = OLD[name]
    assert np.allclose(read_subject(save(model([2, 2], step, opset=opset))).evaluate([-1, 2, -3, 4]), expected)


@pytest.mark.parametrize(
    ("opset", "step", "outputs"),
    [
        (6, ("Dropout",), []),
        (6, ("BatchNormalization", *[POSITIVE] * 4), []),
        (9, ("BatchNormalization", *[POSITIVE] * 4), ["mean", "variance", "saved mean", "saved variance"]),
        (20, ("Tanh", {"scale": 0.0}), []),
    ],
)
def test_training_modes_and_strange_attributes_are_unknown(opset, step, outputs, save):
    proto = model([2, 2], step, opset=opset)
    proto.graph.node[0].output.extend(outputs)
    assert read_subject(save(proto)).unknown == [step[0]]


@pytest.mark.parametrize(
    "rest", [[("Shape",), ("Identity",)], [("Concat", "x", {"axis": 1}), ("Slice", [3], [6], [1])]]
)
def test_nothing_is_concluded_from_the_guessed_shape_of_an_unknown_operator(rest, save):
    assert "lab.Mystery" in read_subject(save(model([3], ("Mystery", {"domain": "lab"}), *rest))).unknown


def test_silu_in_two_nodes_is_one_activation(save):
    assert [layer.op for layer in read_subject(save(model([3], ("Sigmoid",), ("Mul", "x")))).layers] == ["activation"]


def switched_softplus(threshold):
    proto = model([2], ("Greater", np.float32(threshold)), ("Where", "x", "soft"))
    proto.graph.node.insert(0, helper.make_node("Softplus", ["x"], ["soft"]))
    return proto


def test_the_verdict_on_softplus_says_that_it_leaves_out_the_jump(save):
    result = verify.check(save(switched_softplus(20)))[0]
    assert result.verdict == "proved"
    assert "tiny jump" in result.claim


def test_a_visible_jump_is_not_smoothed_over(save):
    assert read_subject(save(switched_softplus(2))).unknown == ["Where"]


def test_a_switch_the_other_way_round_is_no_softplus(save):
    proto = switched_softplus(20)
    proto.graph.node[1].op_type = "Less"
    assert read_subject(save(proto)).unknown == ["Where"]


@pytest.mark.parametrize("odd", [("Sign",), ("Mystery", {"domain": "lab"}), ("RandomNormalLike",)])
def test_an_unknown_operator_is_named_and_the_rest_reported(odd, save):
    whole, *layers = verify.check(save(model([3], dense(3, 3), odd, dense(2, 3))))
    assert [result.verdict for result in (whole, *layers)] == ["undecided", "proved", "undecided", "refuted"]
    assert odd[0] in whole.reason


@pytest.mark.parametrize(
    ("start", "stop", "sizes"),
    [
        (None, "node2", [3, 5, 5]),
        ("node2", None, [5, 5, 2]),
        ("t2", None, [5, 2]),
        ("x", "t1", [3, 5]),
        (2, "2", [5, 5]),
    ],
)
def test_from_and_to_take_nodes_tensors_and_numbers(start, stop, sizes, save):
    assert read_subject(save(model([3], dense(5, 3), ("Tanh",), dense(2, 5))), start, stop).sizes == sizes


@pytest.mark.parametrize(
    ("start", "stop", "sizes"),
    [("node4", None, [2, 2]), ("#3", None, [2, 2]), (None, "node2", [4, 4, 2]), ("node3", None, [2, 2])],
)
def test_a_part_holds_the_rearrangements_that_are_named_and_no_others(start, stop, sizes, save):
    path = save(model([4], ("Tanh",), ("Slice", [0], [2], [1]), ("Flatten",), dense(2, 2)))
    assert read_subject(path, start, stop).sizes == sizes


def test_a_layers_name_comes_before_a_tensors_and_the_claim_names_the_part(save):
    proto = model([3], ("Relu",), dense(3, 3))
    proto.graph.node[0].name = "t1"
    assert read_subject(save(proto), "t1").notes == ("The part that is judged is t1 to node2.",)


def test_a_layer_is_not_blamed_for_the_slice_before_it(save):
    _, *layers = verify.check(save(model([4], ("Slice", [0], [2], [1]), dense(2, 2))))
    found = [(result["layer"]["name"], result.verdict) for result in layers]
    assert found == [("input of node2", "refuted"), ("node2", "proved")]


@pytest.mark.parametrize(
    ("start", "stop", "cause"),
    [
        ("nod2", None, "did you mean 'node2'"),
        ("node3", "node1", "earlier layer first"),
        ("t1", None, "skip connection"),
    ],
)
def test_a_wrong_part_is_refused(start, stop, cause, save):
    with pytest.raises(InputError, match=cause):
        read_subject(save(model([3], dense(3, 3), ("Tanh",), dense(3, 3), ("Add", "x"))), start, stop)


def test_a_free_axis_needs_an_input_shape(save):
    path = save(model(["tokens", 3], ("MatMul", gaussian(3, 3))))
    with pytest.raises(InputError, match="--input-shape"):
        read_subject(path)
    with pytest.raises(InputError, match="does not fit"):
        read_subject(path, input_shape="5,4")
    assert read_subject(path, input_shape="5 x 3").inputs == 15


def test_float_collisions_are_confirmed_on_the_file_itself(save):
    real, *_, rounded = verify.check(save(model([1], ("Tanh",))), dtype="float32")
    assert (real.verdict, rounded.verdict) == ("proved", "refuted")
    assert "model itself" in rounded.reason


def external(save):
    return save(model([20], dense(20, 20)), save_as_external_data=True, location="model.onnx.data")


def test_external_weights_are_read(save):
    assert np.array_equal(read_subject(external(save)).layers[0]["weight"], gaussian(20, 20))


@pytest.mark.parametrize("how", ["relative", "absolute", "link"])
def test_external_weights_outside_the_folder_are_not_read(how, save, tmp_path):
    proto, data = onnx.load(external(save), load_external_data=False), tmp_path / "model.onnx.data"
    (tmp_path / "inner").mkdir()
    (tmp_path / "inner/link").symlink_to(data)
    proto.graph.initializer[0].external_data[0].value = {"relative": f"../{data.name}", "absolute": str(data)}.get(
        how, how
    )
    (tmp_path / "inner/model.onnx").write_bytes(proto.SerializeToString())
    with pytest.raises(InputError, match="outside the model's folder"):
        read_subject(tmp_path / "inner/model.onnx")


def _cut(path):
    path.write_bytes(path.read_bytes()[:-30])


def _damaged(save, damage):
    path = external(save)
    damage(path)
    return path


BAD_FILES = {
    "truncated": lambda save: _damaged(save, _cut),
    "empty": lambda save: _damaged(save, lambda path: path.write_bytes(b"")),
    "data is truncated": lambda save: _damaged(save, lambda path: _cut(path.with_suffix(".onnx.data"))),
    "data is missing": lambda save: _damaged(save, lambda path: path.with_suffix(".onnx.data").unlink()),
    "there is no file": lambda save: _damaged(save, lambda path: path.unlink()),
    "torch.onnx.export": lambda save: _damaged(save, lambda path: path.write_bytes(pickle.dumps([1]))),
    "NaN": lambda save: save(model([1], ("Mul", np.float32("nan")))),
    "variance is negative": lambda save: save(model([2], ("BatchNormalization", *[-POSITIVE] * 4))),
    "infinity": lambda save: save(model([1], ("MatMul", np.full((1, 1), np.inf, np.float32)))),
    "takes 4 features": lambda save: save(model([3], dense(2, 4))),
    "nothing computes": lambda save: save(model([3], ("Add", "ghost"))),
    "limit": lambda save: save(model([1], ("Expand", [10**6, 10**6]))),
}


@pytest.mark.parametrize("cause", BAD_FILES)
def test_a_bad_file_is_exit_2_with_its_cause(cause, save, tmp_path, capsys):
    assert execute(["check", str(BAD_FILES[cause](save)), "--out", str(tmp_path / "run")]) == 2
    assert cause in " ".join(capsys.readouterr().err.replace(str(tmp_path), "").split())


@pytest.mark.parametrize("name", ["dense", "convolution", "rearranging"])
@given(data=st.data())
def test_damaged_bytes_give_a_graph_or_a_refusal(name, tmp_path_factory, data):
    content, path = (
        model(CHAINS[name][0], *CHAINS[name][1]).SerializeToString(),
        tmp_path_factory.mktemp("m") / "m.onnx",
    )
    place = data.draw(st.integers(0, len(content) - 1))
    path.write_bytes(
        data.draw(
            spliced(content)
            | st.binary(min_size=1, max_size=1).map(lambda byte: content[:place] + byte + content[place + 1 :])
        )
    )
    try:
        graph = read_subject(path)
    except InputError:
        return
    assert graph.evaluate(np.zeros(graph.inputs)).shape == (1, graph.outputs)
