"""Gradients, second derivatives, layers and devices, through PyTorch."""

import sys
from types import SimpleNamespace

import pytest
from support.targets import cells, judge_of, run_script, sample

import verify
from verify.audit.aspects import examine
from verify.audit.target import InProcess, find_target
from verify.audit.truth import Derivative
from verify.audit.worker import frameworks
from verify.report import audit_digest

torch = pytest.importorskip("torch")
pytestmark = pytest.mark.torch


def exp0(v, c):
    square = c * (v * v).sum(-1, keepdim=True)
    small = square < 1e-4
    root = torch.where(small, 1.0, square).sqrt()
    series = 1 - square / 3 + 2 * square**2 / 15 - 17 * square**3 / 315 + 62 * square**4 / 2835
    return v * torch.where(small, series, root.tanh() / root)


def with_slope(array, factor):
    """The same value, with its derivative multiplied by `factor`."""
    return array.detach() + factor * (array - array.detach())


def bent(v, c):
    """Right to first order."""
    step = v - v.detach()
    return exp0(v, c) + 1e-6 * step * step


def nan_at_zero(v, c):
    return exp0(v, c) + 0 * torch.where(v.norm() > 0, v / v.norm(), 0.0)


def audit(function, dtype="float64", op="poincare.exp0"):
    return verify.run_audit({op: function}, framework="torch", dtype=dtype)


def verdict(op, function, aspect, moving, *arguments):
    derivative = Derivative(2 if aspect == "hessian" else 1, moving)
    return examine(judge_of(op, function, framework="torch"), aspect, [sample(*arguments)], derivative).verdict


@pytest.mark.parametrize("dtype", ["float64", "bfloat16"])
def test_right_derivatives_pass_everywhere(dtype):
    run = audit(lambda v, c: exp0(v.double(), c.double()).to(v.dtype), dtype)
    assert not cells(run, "wrong") | cells(run, "error") | cells(run, "skipped")


@pytest.mark.parametrize(
    ("function", "cell", "spared"),
    [
        (lambda v, c: exp0(with_slope(v, 1 + 1e-9), c), "gradient/typical", "value/typical"),
        (lambda v, c: exp0(v, with_slope(c, -1)), "gradient/typical", "value/typical"),
        (nan_at_zero, "gradient/origin", "gradient/typical"),
        (bent, "hessian/typical", "gradient/typical"),
        (
            lambda v, c: exp0(v, c) + with_slope(v.roll(1, 0) - v, 1e-6) - (v.roll(1, 0) - v).detach(),
            "batch/mixed",
            "gradient/typical",
        ),
    ],
)
def test_a_planted_fault_in_a_derivative_is_found_and_its_script_fails(function, cell, spared):
    run = audit(function)
    assert cell in cells(run, "wrong")
    assert spared in cells(run, "accurate")
    finding = next(result for result in run if "cause" in result.fields and cell.startswith(result["aspect"]))
    with pytest.raises(AssertionError, match="off by"):
        run_script(finding["source"], {"poincare.exp0": function})
    run_script(finding["source"], {"poincare.exp0": exp0})


def test_in_bfloat16_a_value_with_no_correct_digit_is_wrong():
    naive = judge_of("poincare.log0", lambda y, c: ((1 + y).log() - (1 - y).log()) / 2, "bfloat16", "torch")
    verdicts = [examine(naive, "value", [sample([y], 1)], Derivative()).verdict for y in (2**-10, 0.5)]
    assert verdicts == ["wrong", "accurate"]


def test_a_curvature_kept_as_a_constant_is_no_fault():
    run = audit(lambda v, c: exp0(v, c.item()))
    assert not cells(run, "wrong")
    assert "No derivative reaches c" in next(result for result in run if result["aspect"] == "gradient").reason
    assert audit_digest.rows(run)[0].summary.endswith("no gradient reaches c")


@pytest.mark.parametrize(
    ("mark", "expected"),
    [(lambda backward: backward, "wrong"), (torch.autograd.function.once_differentiable, "skipped")],
)
def test_a_dropped_second_derivative_is_wrong_unless_it_is_declared(mark, expected):
    class Tanh(torch.autograd.Function):
        @staticmethod
        def forward(context, x):
            context.slope = 1 - x.tanh() ** 2
            return x.tanh()

        @staticmethod
        @mark
        def backward(context, gradient):
            return gradient * context.slope

    assert verdict("layer.tanh", Tanh.apply, "hessian", (0,), [0.5]) == expected


def test_any_subgradient_will_do_at_a_kink():
    for function in (torch.relu, lambda x: (x + x.abs()) / 2, lambda x: x.clamp_min(0)):
        assert verdict("layer.relu", function, "gradient", (0,), [0.0, 0.0]) != "wrong"
    chord = lambda x, y: 2 * torch.asin(((x - y) ** 2).sum(-1).sqrt() / 2)  # noqa: E731
    assert verdict("sphere.dist", chord, "gradient", (0, 1), [0.6, 0.8], [0.6, 0.8]) == "ill-conditioned"


@pytest.mark.parametrize("aspect", ["gradient", "hessian"])
def test_only_derivatives_along_the_manifold_count(aspect):
    def minkowski(x, y):
        return (x[:, 1:] * y[:, 1:]).sum(-1) - x[:, 0] * y[:, 0]

    def by_inner_product(x, y, c):
        return torch.acosh(-c * minkowski(x, y)) / c.sqrt()

    def by_chord(x, y, c):
        return 2 * torch.asinh((c * minkowski(x - y, x - y)).sqrt() / 2) / c.sqrt()

    for function in (by_inner_product, by_chord):
        assert verdict("hyperboloid.dist", function, aspect, (0, 1, 2), [1.25, 0.75, 0], [1.5, 0.5, 1], 1) == "accurate"


def test_a_layer_runs_with_our_weights_and_their_gradients_are_judged():
    class Frozen(torch.nn.Linear):
        def forward(self, x):
            return torch.nn.functional.linear(x, with_slope(self.weight, 0.5), self.bias)

    def layers(kind):
        return {"LAYERS": {"layer.dense": lambda W, b: (kind(W.shape[1], W.shape[0]), {"weight": W, "bias": b})}}

    run = verify.run_audit(layers(Frozen), framework="torch", dtype="float32")
    assert not cells(run, "wrong", "value")
    finding = next(result for result in run if "cause" in result.fields)
    assert (finding["aspect"], finding["argument"]) == ("gradient", "W")
    exec(finding["source"], layers(torch.nn.Linear))


def test_an_absent_gpu_is_refused(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    with pytest.raises(verify.InputError, match=r"no device cuda: torch .* sees 0 CUDA devices"):
        verify.run_audit({"layer.relu": torch.relu}, framework="torch", device="cuda")


def test_on_a_mocked_gpu_arrays_go_to_the_device_and_tf32_is_recorded(monkeypatch):
    asked, tensor = set(), torch.tensor

    def on_cpu(data, dtype, device):
        asked.add(device)
        return tensor(data, dtype=dtype)

    for name, answer in {"is_available": True, "device_count": 2, "get_device_name": "Mock GPU"}.items():
        monkeypatch.setattr(torch.cuda, name, lambda *_, answer=answer: answer)
    monkeypatch.setattr(torch, "tensor", on_cpu)
    monkeypatch.setattr(torch.backends.cuda, "matmul", SimpleNamespace(allow_tf32=True))
    run = verify.run_audit({"layer.relu": torch.relu}, framework="torch", device="cuda:1", dtype="float32")
    assert asked == {"cuda:1"}
    assert run.fields["device"] == {
        "device": "cuda:1",
        "device_name": "Mock GPU",
        "tf32_matmul": True,
        "tf32_convolution": True,
    }
    with pytest.raises(verify.InputError, match="no device cuda:2"):
        InProcess(find_target({"OPS": {"layer.relu": torch.relu}, "FRAMEWORK": "torch"}, device="cuda:2"))


def test_a_gradient_s_error_is_relative_to_the_gradient():
    judge = judge_of("layer.relu", lambda x: with_slope(x.relu(), 4e-9), "float64", "torch")
    outcome = examine(judge, "gradient", [sample([100.0])], Derivative(1, (0,)))
    assert (outcome.verdict, outcome.trial.error) == ("wrong", pytest.approx(1))


def test_a_gradient_lost_in_the_rounding_of_the_value_is_not_called_accurate():
    def tail(function):
        run = audit(function, op="layer.sigmoid")
        return next(result for result in run if result.id.endswith("gradient/positive-tail"))

    lost, kept = tail(torch.sigmoid), tail(lambda x: torch.nn.functional.logsigmoid(x).exp())
    assert (lost.verdict, lost["digits"], lost["error"]) == ("marginal", 0, 1)
    assert not any(lost["got"])
    assert kept.verdict in ("accurate", "ill-conditioned")


@pytest.mark.parametrize(
    ("op", "function", "argument"),
    [
        ("layer.tanh", lambda x: x.detach().tanh(), "x"),
        ("layer.tanh", lambda x: x.detach().tanh().numpy(), "x"),
        ("layer.dense", lambda W, b, x: x @ W.T + b.detach(), "b"),
        ("layer.prelu", lambda a, x: torch.where(x > 0, x, a.item() * x), "a"),
    ],
)
def test_a_point_or_a_weight_that_no_gradient_reaches_is_a_finding(op, function, argument):
    run = audit(function, op=op)
    finding = next(result for result in run if result.id.endswith("gradient/typical"))
    assert (finding.verdict, finding["argument"]) == ("wrong", argument)
    assert f"No gradient reaches {argument}" in finding.reason
    assert run.fields["ranges"][0]["no_gradient"] == [argument]
    assert not cells(run, "error")


@pytest.mark.parametrize("function", [lambda x: (x.tanh(), x), lambda x: x.tanh().sum(), lambda x: None])
def test_our_own_exceptions_are_not_shown_as_the_library_s(function):
    assert [result.reason for result in audit(function, op="layer.tanh") if "raised" in result.reason] == []


@pytest.mark.parametrize(
    ("precision", "tf32"), [(None, True), ("TF32_TF32_F32", True), ("highest", False), ("F32_F32_F32", False)]
)
def test_on_a_mocked_gpu_jax_s_precision_tells_tf32(monkeypatch, precision, tf32):
    config = SimpleNamespace(jax_default_matmul_precision=precision)
    jax = SimpleNamespace(config=config, devices=lambda platform: [SimpleNamespace(device_kind="Mock GPU")])
    monkeypatch.setitem(sys.modules, "jax", jax)
    assert frameworks.Jax("cuda").settings["tf32_matmul"] is tf32


@pytest.mark.parametrize("aspect", ["gradient", "hessian"])
@pytest.mark.parametrize(
    ("op", "far", "start", "end"),
    [
        ("so3.dist", torch.pi, [[1, 0, 0], [0, 1, 0], [0, 0, 1]], [[1, 0, 0], [0, -1, -1e-16], [0, 1e-16, -1]]),
        ("grassmann.dist", torch.pi / 2, [[1], [0]], [[1e-16], [1]]),
    ],
)
def test_a_distance_has_no_derivative_at_its_cut_locus(op, far, start, end, aspect):
    def constant(value):
        return lambda x, y: value + 0 * (x * y).sum((1, 2))

    assert verdict(op, constant(far), aspect, (0, 1), start, end) == "skipped"
    for value, expected in ((far, "accurate"), (0.0, "wrong")):
        judge = judge_of(op, constant(value), framework="torch")
        assert examine(judge, "value", [sample(start, end)], Derivative()).verdict == expected
