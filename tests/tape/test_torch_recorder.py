"""The tape holds what torch did, and says so wherever it does not."""

import copy
import pickle
import queue
import random
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from verify.tape import data

torch = pytest.importorskip("torch")
pytestmark = pytest.mark.torch

from verify.tape.recorders.torch_recorder import record  # noqa: E402


def sample():
    return torch.tensor([[0.5, -1.5, 2.0], [3.0, 0.25, -0.75]])


def operators(tape):
    return [node.operator for node in tape.nodes if node.operator not in data.MOVES]


def sources(tape):
    """For each entry of the output: the operator that computed it, and its place in that operator's result."""
    labels = {tape.inputs[0]: np.array([f"x{i}" for i in range(6)], object).reshape(2, 3)}
    for node in tape.nodes:
        for value in node.outputs:
            if node.operator in data.MOVES:
                labels[value] = data.moved(node, [labels[source] for source in node.inputs])
            else:
                names = [f"{node.functional[6:]}{i}" for i in range(value.array.size)]
                labels[value] = np.array(names, object).reshape(value.shape)
    return labels[tape.outputs[0]].tolist()


def test_a_node_has_its_arguments_by_name_its_real_result_and_its_line():
    def shifted(x):
        return torch.add(x, 2).half()

    tape = record(shifted, [sample()])
    add, cast = tape.nodes
    assert (add.operator, add.overload) == ("aten::add", "Tensor")
    assert add.arguments == {"self": tape.inputs[0], "other": 2, "alpha": 1}
    assert (cast.arguments["dtype"], cast.outputs[0].dtype) == ("float16", "float16")
    assert tape.outputs[0].array.tolist() == (sample() + 2).tolist()
    assert [(frame.function, frame.code) for frame in add.frames] == [("shifted", "return torch.add(x, 2).half()")]
    assert tape.escapes == []


def test_entries_are_followed_through_views_and_writes():
    def patched(x):
        y = x.exp()
        column = y[:, 1]
        y[0].neg_()
        return torch.as_strided(column, (2, 2), (3, 1)).T

    assert sources(record(patched, [sample()])) == [["neg1", "exp4"], ["neg2", "exp5"]]


def test_an_operator_that_returns_nothing_has_what_it_wrote_as_its_output():
    def clipped(x):
        y = x.clone()
        torch._foreach_clamp_max_([y], 1.0)
        return y

    tape = record(clipped, [sample()])
    assert tape.nodes[-1].written == ("self",)
    assert tape.nodes[-1].outputs == tape.outputs
    assert tape.nodes[0].outputs[0].array.max() == 3


def test_a_custom_operator_keeps_its_namespace_and_its_writes():
    @torch.library.custom_op("tape_tests::exp", mutates_args=("x",))
    def clip_and_count(x: torch.Tensor) -> torch.Tensor:
        x.clamp_(max=1)
        return (x == 1).sum()

    tape = record(lambda x: (clip_and_count(x), x), [sample()])
    assert operators(tape) == ["tape_tests::exp"]
    assert tape.nodes[0].outputs == tape.outputs
    assert tape.inputs[0].array.max() == 3


def test_modules_and_weights_are_named():
    model = torch.nn.Sequential(torch.nn.Linear(3, 2), torch.nn.Sequential(torch.nn.BatchNorm1d(2))).eval()
    model[0].bias.requires_grad_(False)
    tape = record(model, [sample()])
    named = {value.name: (value.origin, value.requires_grad) for value in tape.values if value.name}
    assert (named["0.weight"], named["0.bias"]) == (("parameter", True), ("parameter", False))
    assert named["1.0.running_var"] == ("buffer", False)
    assert [call.path for call in tape.stack(tape.nodes[-1].call)] == ["", "1", "1.0"]
    _, linear, _, norm = tape.calls
    assert (linear.type, linear.is_leaf, linear.inputs) == ("torch.nn.modules.linear.Linear", True, tape.inputs)
    assert [node.operator for node in tape.nodes[linear.start : linear.stop]] == [data.VIEW, "aten::addmm"]
    assert (linear.outputs, norm.outputs) == (norm.inputs, tape.outputs)


def test_running_statistics_count_as_written():
    norm = torch.nn.BatchNorm1d(3)
    tape = record(lambda x: norm(x) + norm.running_mean, [sample()])
    assert tape.escapes == []
    assert tape.nodes[-1].arguments["other"].depends


def test_large_weights_are_shared_until_they_are_overwritten():
    weight = torch.ones(3, 5000)
    assert np.shares_memory(record(lambda x: x @ weight, [sample()]).nodes[0].inputs[1].array, weight.numpy())
    tape = record(lambda x: x @ weight + weight.mul_(2)[0], [sample()])
    assert tape.nodes[0].inputs[1].array.max() == 1


def in_pool(x):
    with ThreadPoolExecutor(1) as pool:
        return x - pool.submit(lambda: torch.relu(x - 5)).result()


def swallowed(x):
    try:
        return x / x[0, 0].item()
    except BaseException:
        return x


def through_numpy_buffer(x):
    buffer = np.zeros(3, np.float32)
    shared = torch.from_numpy(buffer)
    shared.copy_(x[0])
    return x * float(buffer[0])


@pytest.mark.parametrize(
    ("function", "kind"),
    [
        (swallowed, "outside"),
        (lambda x: x * x.tolist()[0][0], "outside"),
        (lambda x: torch.from_numpy(np.sin(x.numpy())), "outside"),
        (lambda x: torch.tensor(np.asarray(x)), "outside"),
        (lambda x: x - torch.tensor([x[0, 0]]), "outside"),
        (lambda x: x - torch.Tensor([x[0, 0]]), "outside"),
        (lambda x: x - x.new_tensor([x[0, 0]]), "outside"),
        (lambda x: x - copy.deepcopy(x), "outside"),
        (lambda x: x - pickle.loads(pickle.dumps(x)), "outside"),
        (lambda x: x * x.untyped_storage()[0], "outside"),
        (lambda x: torch.from_dlpack(torch.utils.dlpack.to_dlpack(x)) + 1, "outside"),
        (lambda x: x.clone().apply_(abs), "outside"),
        (through_numpy_buffer, "outside"),
        (lambda x: x - torch.tensor([x.argmax()]), "branch"),
        (lambda x: x - torch.tensor([x[0, 0] > 0]).float(), "branch"),
        (lambda x: x if x.sum() > 0 else -x, "branch"),
        (lambda x: x if torch.equal(x, x.abs()) else -x, "branch"),
        (lambda x: x[x > 0], "shape"),
        (in_pool, "thread"),
        (lambda x: x + torch.randn(3), "random"),
        (lambda x: torch.nn.functional.dropout(x), "random"),
        (lambda x: x.to_sparse().to_dense(), "unreadable"),
        (lambda x: x @ x, "raised"),
    ],
)
def test_what_leaves_the_tape_is_told_with_its_line(function, kind):
    escapes = record(function, [sample()]).escapes
    assert {escape.kind for escape in escapes} == {kind}
    assert any(frame.file == __file__ for frame in escapes[0].frames)


def test_a_thread_that_was_already_waiting_is_noticed():
    jobs, answers = queue.Queue(), queue.Queue()
    threading.Thread(target=lambda: answers.put(jobs.get().relu()), daemon=True).start()
    tape = record(lambda x: jobs.put(x) or x - answers.get(), [sample()])
    assert {escape.kind for escape in tape.escapes} == {"thread"}


@pytest.mark.parametrize("draw", [random.random, np.random.rand])
def test_a_draw_outside_torch_is_noticed(draw):
    assert [escape.kind for escape in record(lambda x: x * draw(), [sample()]).escapes] == ["random"]


@pytest.mark.parametrize(
    "function",
    [
        lambda x: x * torch.tensor(2.0).item() * len(x) * torch.ones(2).tolist()[0],
        lambda x: x * float(torch.ones_like(x).sum()),
        lambda x: x[torch.tensor([True, False])][:, x.argsort()[0]],
        lambda x: torch.nn.functional.scaled_dot_product_attention(*[x[None, None]] * 3),
        lambda x: torch.vmap(torch.nn.Tanh())(x),
        lambda x: torch.add(x, 1, out=torch.empty(0)),
        torch.inference_mode()(lambda x: torch.nn.functional.linear(x, x)),
    ],
)
def test_what_stays_on_the_tape_is_no_escape(function):
    tape = record(function, [sample()])
    assert tape.escapes == []
    assert tape.outputs[0].depends
    assert tape.outputs[0].array.tobytes() == function(sample()).numpy().tobytes()


def test_subclasses_and_wrappers_are_seen_through():
    class Tagged(torch.Tensor):
        pass

    class Point:
        def __init__(self, tensor):
            self.tensor = tensor

    tape = record(lambda p: {"a": Point(p.tensor.as_subclass(Tagged).sin()), "b": [p.tensor.cos()]}, [Point(sample())])
    assert (operators(tape), tape.escapes) == (["aten::sin", "aten::cos"], [])
    assert tape.outputs == [node.outputs[0] for node in tape.nodes]


def test_the_backward_pass_has_the_lines_of_both_passes():
    class Square(torch.autograd.Function):
        @staticmethod
        def forward(context, x):
            context.save_for_backward(x)
            return x * x

        @staticmethod
        def backward(context, slope):
            return 3 * slope * context.saved_tensors[0]

    def function(x):
        y = torch.tanh(x)
        return Square.apply(y) + y.detach()

    tape = record(function, [sample().requires_grad_()], cotangents=lambda outputs: [torch.ones_like(outputs[0])])
    lines = {node.backward: [frame.code for frame in node.frames] for node in tape.nodes}
    assert lines["TanhBackward0"] == ["y = torch.tanh(x)"]
    assert lines["SquareBackward"][-1] == "return 3 * slope * context.saved_tensors[0]"
    assert [node.operator for node in tape.nodes].count(data.DETACH) == 1
    y = np.tanh(sample().numpy())
    assert tape.gradients[0].array == pytest.approx(3 * y * (1 - y * y), rel=1e-4)


@pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::FutureWarning")
def test_a_scripted_function_keeps_its_lines():
    @torch.jit.script
    def scripted(x):
        y = x.exp()
        return y.log()

    assert [node.frames[-1].code for node in record(scripted, [sample()]).nodes] == ["y = x.exp()", "return y.log()"]


@pytest.mark.parametrize(("limit", "words"), [("MAX_NODES", "50 operators"), ("MAX_ENTRIES", "50 entries")])
def test_an_endless_function_is_stopped(monkeypatch, limit, words):
    def endless(x):
        while True:
            try:
                x = x + 1
            except Exception:
                continue

    monkeypatch.setattr(data, limit, 50)
    (escape,) = record(endless, [sample()]).escapes
    assert (escape.kind, escape.detail, escape.frames[-1].code) == ("limit", f"more than {words}", "x = x + 1")


def test_torch_is_left_as_it_was():
    before = dict(vars(torch.Tensor)), torch.nn.Module._call_impl, threading.Thread.start
    record(lambda x: 1 / 0, [sample()])
    assert before == (dict(vars(torch.Tensor)), torch.nn.Module._call_impl, threading.Thread.start)
