"""Code that one run does not show gets no verdict, and the user's module is left as it was."""

import copy
import threading

import numpy as np
import pytest

import verify
from verify.errors import InputError

pytestmark = [pytest.mark.torch, pytest.mark.filterwarnings("ignore")]
torch = pytest.importorskip("torch")
models = pytest.importorskip("support.torch_models")
nn = torch.nn


@torch.library.custom_op("lookalike::tanh", mutates_args=())
def capped(x: torch.Tensor) -> torch.Tensor:
    return x.clamp(max=7)


@torch.library.custom_op("lookalike::cap_and_sum", mutates_args=("x",))
def cap_and_sum(x: torch.Tensor) -> torch.Tensor:
    return x.clamp_(max=7).sum()


def overwritten(write):
    def function(x):
        y = x * 1
        write(y)
        return y

    return function


def in_a_thread(x):
    found = []
    worker = threading.Thread(target=lambda: found.append((x - 7).relu()))
    worker.start()
    worker.join()
    return x - found[0]


def swallowing(x):
    try:
        excess = max(float(x[0, 0]) - 7, 0)
    except Exception:
        excess = 0
    return x - excess


class Capped(torch.autograd.Function):
    @staticmethod
    def forward(context, x):
        return torch.from_numpy(np.minimum(x.numpy(), 7))


# Each is the identity up to 7, and constant from there on.
HIDDEN_CAPS = {
    "another namespace": capped,
    "an argument overwritten": overwritten(cap_and_sum),
    "nothing returned": overwritten(lambda y: torch._foreach_clamp_max_([y], 7.0)),
    "written through data": overwritten(lambda y: y.data.clamp_(max=7)),
    "written through a view": overwritten(lambda y: y.view(-1)[:].clamp_(max=7)),
    "written as out": overwritten(lambda y: torch.clamp(y, max=7, out=y)),
    "written through NumPy": overwritten(lambda y: np.minimum(y.numpy(), 7, out=y.numpy())),
    "written through DLPack": overwritten(lambda y: torch.from_dlpack(y).clamp_(max=7)),
    "a tensor of entries": lambda x: x - (torch.tensor([x[0, 0]]) - 7).relu(),
    "a deep copy": lambda x: x - (copy.deepcopy(x) - 7).relu(),
    "printed and parsed": lambda x: x - max(float(f"{x[0, 0]:.9g}") - 7, 0),
    "a thread": in_a_thread,
    "a swallowed refusal": swallowing,
    "a custom function": Capped.apply,
    "a comparison of tensors": lambda x: x if torch.equal(x, x.clamp(max=7)) else x * 0 + 7,
}


@pytest.mark.parametrize("name", HIDDEN_CAPS)
def test_a_hidden_cap_is_never_proved_injective(name):
    function = HIDDEN_CAPS[name]
    assert function(torch.tensor([[8.0]])) == function(torch.tensor([[9.0]]))
    try:
        verdict = verify.check(function, input_shape=1)[0].verdict
    except InputError:
        verdict = "refused"
    assert verdict in ("refused", "undecided", "refuted")


def test_a_module_that_changes_between_calls_gets_no_verdict(tmp_path):
    calls = []

    def function(x):
        calls.append(None)
        return x if torch._C._len_torch_dispatch_stack() else x.relu()

    (result,) = verify.check(function, input_shape=2, out=tmp_path)
    assert result.verdict == "undecided"
    assert "the model itself gives 0" in result.reason
    assert not list(tmp_path.glob("certificates/*"))


def test_a_cast_that_rounds_is_in_the_claim():
    assert "casts to bfloat16" in verify.check(lambda x: x.bfloat16().float(), input_shape=1)[0].claim
    assert verify.check(lambda x: x.int().float(), input_shape=1)[0].verdict == "refuted"


def test_several_outputs_need_a_choice():
    def flow(x):
        return x.abs(), x.sum(1)

    with pytest.raises(InputError, match="2 outputs"):
        verify.assert_injective(flow, "R^1")
    assert [verify.check(flow, domain="R^1", output=k)[0].verdict for k in (0, 1, "all")] == [
        "refuted",
        *["proved"] * 2,
    ]
    assert "number 0" in verify.check(flow, domain="R^1", output=0)[0].claim


def test_a_layer_and_an_unknown_operator_name_their_line():
    def function(x):
        y = x.tanh()
        return torch.lgamma(y)

    whole, first, _ = verify.check(function, input_shape=1)
    line = function.__code__.co_firstlineno
    assert (first["layer"]["file"], first["layer"]["line"]) == (__file__, line + 1)
    assert f"{__file__}:{line + 2}" in whole.reason


def test_a_section_may_be_a_module():
    def softmax(x):
        return x.exp() / x.exp().sum(1, keepdim=True)

    assert verify.check(softmax, "section", input_shape=3)[0].verdict == "proved"
    found = [verify.check(nn.Tanh(), "section", section=s, input_shape=2)[0].verdict for s in (torch.atanh, nn.Tanh())]
    assert found == ["proved", "refuted"]
    assert "aten.lgamma" in verify.check(nn.Tanh(), "section", section=torch.lgamma, input_shape=2)[0].reason


def test_an_operator_that_refuses_most_inputs_is_unknown():
    assert "cholesky" in verify.check(torch.linalg.cholesky, input_shape=(6, 6))[0].reason


class Merging(nn.Linear):
    """It adds an update to its weight when it is put in evaluation mode, and counts its calls."""

    def __init__(self):
        super().__init__(2, 2)
        self.merged, self.seen = False, []
        self.register_buffer("calls", torch.zeros(()))

    def train(self, mode=True):
        self.weight.data += 1 - self.merged
        self.merged = True
        return super().train(mode)

    def forward(self, x):
        self.calls += 1
        self.seen.append(x.shape)
        self.cache = self.weight * 2
        return super().forward(x)


class Normalising(nn.Module):
    """It takes its shift from the first batch."""

    def __init__(self):
        super().__init__()
        self.shift, self.ready = nn.Parameter(torch.zeros(2)), False

    def forward(self, x):
        if not self.ready:
            self.shift.data, self.ready = x.mean(0), True
        return x - self.shift


def snapshot(module):
    tensors = [
        (name, id(item), item._version, item.tolist()) for name, item in module.state_dict(keep_vars=True).items()
    ]
    return tensors, [{name: repr(item) for name, item in vars(part).items()} for part in module.modules()]


@pytest.mark.parametrize("wrapped", [False, True])
def test_the_module_is_left_exactly_as_it_was(wrapped):
    module = nn.Sequential(Merging(), nn.BatchNorm1d(2), nn.Dropout())
    module[2].eval()
    loss, before = module(torch.randn(3, 2)).sum(), snapshot(module)
    subject = (lambda x: module(x)) if wrapped else module
    assert verify.check(subject, input_shape=2, dtype="float16")[0].verdict == "proved"
    assert snapshot(module) == before
    loss.backward()


def test_a_module_that_has_not_yet_seen_data_is_refused_and_left_fresh():
    module = Normalising()
    before = snapshot(module)
    with pytest.raises(InputError, match="run it on data first"):
        verify.check(module, input_shape=2)
    assert snapshot(module) == before
    module(torch.randn(4, 2))
    assert verify.check(module, input_shape=2)[0].verdict == "proved"
