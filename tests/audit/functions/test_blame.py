"""Torch functions are judged by their own replay: the line at fault is named, and sound code is left alone."""

import subprocess
import sys
from functools import partial
from pathlib import Path

import pytest

import verify
from benchmarks._programs import trial

pytestmark = pytest.mark.torch
torch = pytest.importorskip("torch")
functional = torch.nn.functional


def audit(function, *inputs, **options):
    return verify.run_audit(function, inputs=inputs, **{"dtype": "float32", "aspects": "value,gradient,jump"} | options)


def findings(run, aspect):
    return [cell for cell in run if "cause" in cell.fields and cell["aspect"] == aspect]


def blames(run, aspect):
    return {(cell["blame"]["code"], cell["blame"]["mechanism"]) for cell in findings(run, aspect)}


def angle(x, y):
    cosine = (x * y).sum(-1)
    return torch.acos(cosine.clamp(-1, 1))


def log_sum_exp(x):
    powers = torch.exp(x)
    return torch.log(powers.sum(-1))


def logarithm(a):
    values, vectors = torch.linalg.eigh(a)
    logs = values.log()
    return (vectors * logs.unsqueeze(-2)) @ vectors.mT


def squared_norm(x):
    length = torch.sqrt((x**2).sum(-1))
    return length * length


def slope_of_tanh(x):
    y = x.tanh()
    return 1 - y * y


def masked(x):
    y = torch.zeros_like(x)
    y[x > 0] = torch.exp(x[x > 0]) - 1
    return y


CLASSICS = [
    (lambda x: torch.log(1 + x), ["[0,1]"], "value", "torch.log(1 + x)", "torch.log1p(x)"),
    (lambda x: 1.0 - x.cos(), ["[-1,1]"], "value", "1.0 - x.cos()", "2 * torch.sin(x / 2) ** 2"),
    (lambda x: torch.sigmoid(x).log(), ["[-200,9]"], "value", "torch.sigmoid(x).log()", "logsigmoid(x)"),
    (masked, ["[-1,1]^2"], "value", "torch.exp(x[x > 0]) - 1", "torch.expm1(x[x > 0])"),
    (angle, ["sphere(3)", "sphere(3)"], "value", "return torch.acos", "2 * torch.arctan2("),
    (log_sum_exp, ["[-200,200]^2"], "value", "powers = torch.exp(x)", "torch.logsumexp(x, -1)"),
    (slope_of_tanh, ["[-20,20]"], "value", "return 1 - y * y", "4 * torch.sigmoid(2 * x) * torch.sigmoid(-2 * x)"),
    (squared_norm, ["[-1,1]^2"], "gradient", "length = torch.sqrt", "torch.linalg.norm(x, None, -1)"),
    (logarithm, ["spd(2)"], "gradient", "torch.linalg.eigh(a)", "matrix_function(lambda values: values.log(), a)"),
]


@pytest.mark.parametrize(("function", "inputs", "aspect", "code", "new"), CLASSICS, ids=[row[3] for row in CLASSICS])
def test_a_classic_cause_is_named_and_mended(function, inputs, aspect, code, new):
    before = function.__code__
    finding = findings(audit(function, *inputs, aspects=aspect), aspect)[0]
    assert code in finding["blame"]["code"]
    assert Path(__file__).read_text().splitlines()[finding["blame"]["line"] - 1].strip() == finding["blame"]["code"]
    assert new in finding["repair"]["new"]
    assert function.__code__ is before


def test_a_rewrite_that_does_not_mend_is_not_suggested():
    def shifted(x):
        y = (x + 64) - 64
        return torch.log(1 + y.abs()) + y

    assert ["repair" in cell.fields for cell in findings(audit(shifted, "[0.001,0.002]"), "value")] == [False]


def clamped(x):
    inside = x.clamp(-0.999, 0.999)
    return torch.atanh(inside)


def test_a_guard_is_listed_and_is_a_fault_only_against_a_reference():
    run = audit(clamped, "(-1,1)")
    assert "wrong" not in {cell.verdict for cell in run}
    (guard,) = run.fields["ranges"][0]["guards"]
    assert (guard["code"], guard["effect"] > 0.1) == ("inside = x.clamp(-0.999, 0.999)", True)
    for aspect in ("value", "gradient"):
        run = audit(clamped, "(-1,1)", reference="atanh(x)", aspects=aspect)
        assert blames(run, aspect) == {("inside = x.clamp(-0.999, 0.999)", "clamp")}


class Cube(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x):
        ctx.save_for_backward(x)
        return x**3

    @staticmethod
    def backward(ctx, weight):
        return 2 * weight * ctx.saved_tensors[0] ** 2


def test_a_wrong_backward_pass_and_a_cut_gradient_are_named():
    def cut(x):
        y = x.sin()
        return y.detach() * x

    assert blames(audit(Cube.apply, "[1,2]"), "gradient") == {
        ("return 2 * weight * ctx.saved_tensors[0] ** 2", "backward")
    }
    assert blames(audit(cut, "[1,2]"), "gradient") == {("return y.detach() * x", "backward")}


def test_the_frameworks_own_operator_is_told_from_the_users_line():
    run = audit(lambda x: functional.layer_norm(x, (2,)), "R^2", aspects="value")
    assert {cell["blame"]["mechanism"] for cell in findings(run, "value")} == {"primitive"}


def test_blame_gives_the_chain_of_calls():
    (finding,) = findings(audit(lambda x: 2 * slope_of_tanh(x), "[-20,20]", aspects="value"), "value")
    assert [frame["function"] for frame in finding["blame"]["chain"]] == ["<lambda>", "slope_of_tanh"]
    assert finding["blame"]["origin"]["code"] == "y = x.tanh()"


def sinc(coefficient):
    def function(x):
        small = x.abs() < 0.1
        safe = torch.where(small, 1.0, x)
        return torch.where(small, 1 - x**2 / coefficient + x**4 / 120, torch.sin(safe) / safe)

    return function


def test_a_wrong_coefficient_is_a_jump_and_a_step_that_is_meant_is_none():
    assert blames(audit(sinc(5), "[-3,3]"), "jump") == {("small = x.abs() < 0.1", "branch")}
    meant = [sinc(6), lambda x: torch.where(x > 0.5, x + 1, x), lambda x: torch.where(x.abs() < 1e-6, 0.0, x)]
    for function in [*meant, lambda x: 1 + torch.where(x > 1, (x - 1).abs().sqrt(), 0.0), torch.floor]:
        assert [cell.verdict for cell in audit(function, "[-3,3]", aspects="jump")] == ["accurate"]


def test_a_fault_in_a_narrow_band_past_a_threshold_is_found():
    def function(x):
        return torch.where((x > 2.7181) & (x < 2.7190), (x + 4096) - 4096, x)

    assert [cell["region"] for cell in findings(audit(function, "[-9,9]", aspects="value"), "value")] == ["thresholds"]


def branching(x):
    return x - x * x / 2 if x.abs().max() < 1e-5 else torch.log1p(x)


@pytest.mark.parametrize(
    ("function", "inputs"),
    [
        (lambda x: torch.log(1 + x.double().abs().clamp_min(1e-3)).float(), ["R^2"]),
        (branching, ["[-0.5,1]^2"]),
        (lambda x: x.sign() + x.floor() + x.relu() + x.sort().values, ["[-200,200]^2"]),
        (lambda a: torch.linalg.eigh(a)[1], ["sym(2)"]),
        (lambda r, x: (r @ x[..., None])[..., 0], ["so(3)", "sphere(3)"]),
        (lambda x: x.clamp(0, 1), ["[0,1]^2"]),
        (lambda x: (x + 0.7).max(-1).values, ["[-1,1]^3"]),
        (lambda x: (x - x.amax(-1, keepdim=True).detach()).softmax(-1), ["[-9,9]^3"]),
    ],
)
def test_sound_code_is_not_accused(function, inputs):
    verify.assert_accurate(function, inputs, dtype="float32", aspects="value,gradient,batch,jump")


@pytest.mark.parametrize("seed", range(500, 516))
def test_generated_programs(seed, tmp_path):
    assert trial(seed, tmp_path) == (False, bool(seed % 2))


def test_a_module_is_audited_in_each_dtype_and_left_as_it_was():
    torch.manual_seed(0)
    network = torch.nn.Sequential(torch.nn.Linear(2, 8), torch.nn.Dropout(), torch.nn.GELU(), torch.nn.Linear(8, 1))
    before = {name: (tensor.data_ptr(), tensor.clone()) for name, tensor in network.named_parameters()}
    run = verify.assert_accurate(lambda x: network(x), [torch.randn(5, 2)], aspects="value,shape,hessian")
    assert {cell["dtype"] for cell in run if cell.verdict == "accurate"} == {"float32", "float64"}
    assert network.training
    for name, tensor in network.named_parameters():
        assert (tensor.data_ptr(), tensor.grad) == (before[name][0], None)
        assert torch.equal(tensor, before[name][1])


def test_integer_examples_are_held_fixed():
    run = audit(lambda x, index: x.gather(1, index), torch.randn(4, 3), torch.tensor([[2], [0], [1], [1]]))
    assert run.fields["ranges"][0]["domains"] == {"x": "R^3"}
    assert {cell.verdict for cell in run} - {"ill-conditioned"} == {"accurate"}


def test_a_lazy_zero_and_a_refused_derivative_are_no_errors():
    for loss in (functional.l1_loss, functional.soft_margin_loss):
        run = audit(partial(loss, reduction="none"), "[-1,1]", "[-1,1]", aspects="gradient,hessian")
        assert {cell.verdict for cell in run} & {"error", "accurate"} == {"accurate"}


def test_constants_made_in_float32_break_no_law_in_float64():
    matrix = torch.tensor([[1.3, 0.2], [-0.7, 0.9]])
    inverse, log_det = matrix.inverse(), matrix.logdet()
    laws = {"inverse": lambda y: y @ inverse, "log_det": lambda x: log_det.expand(len(x))}
    verify.assert_accurate(lambda x: x @ matrix, ["[-9,9]^2"], dtype="float64", aspects="round-trip,log-det", **laws)


def test_the_threshold_of_softplus_is_the_frameworks():
    run = audit(functional.softplus, "[0,30]", reference="softplus(x)", dtype="float64", aspects="value")
    assert {cell["blame"]["mechanism"] for cell in findings(run, "value")} == {"primitive"}


def test_a_derivative_that_does_not_exist_may_be_nan():
    run = audit(lambda x: torch.xlogy(x, x), "[0,1]", aspects="gradient")
    assert {cell["region"]: cell.verdict for cell in run}["zero"] != "wrong"


class Root(torch.autograd.Function):
    """A square root by bisection, with the gradient of the implicit function."""

    @staticmethod
    def forward(ctx, y):
        low, high = torch.zeros_like(y), torch.full_like(y, 4)
        for _ in range(20):
            middle = (low + high) / 2
            low, high = torch.where(middle**2 < y, middle, low), torch.where(middle**2 < y, high, middle)
        ctx.save_for_backward(low)
        return low

    @staticmethod
    def backward(ctx, weight):
        return weight / (2 * ctx.saved_tensors[0])


def test_the_implicit_gradient_of_a_bisection_is_not_accused():
    assert "wrong" not in {cell.verdict for cell in audit(Root.apply, "[2,3]", aspects="gradient")}


@pytest.mark.parametrize("mode", [torch.no_grad, torch.inference_mode])
def test_the_callers_grad_mode_does_not_matter(mode):
    with mode():
        verify.assert_accurate(torch.sin, ["[0,1]"], dtype="float32", aspects="gradient")


def test_a_nan_at_a_kink_is_told_and_mended_without_failing():
    run = audit(lambda x: (x * x).sum(-1).sqrt(), "[-1,1]^2", aspects="gradient")
    (finding,) = findings(run, "gradient")
    assert (finding.verdict, finding["repair"]["new"]) == ("marginal", "torch.linalg.norm(x, None, -1)")


def test_same_as_sets_one_form_against_another():
    def through_numpy(x):
        return torch.from_numpy(x.detach().numpy().sum(-1))

    assert findings(audit(through_numpy, "[-1,1]^2", same_as=lambda x: x.mean(-1)), "value")
    verify.assert_accurate(through_numpy, ["[-1,1]^2"], same_as=lambda x: x.sum(-1))


@pytest.mark.parametrize(
    ("function", "words"),
    [
        (lambda x: x + torch.rand_like(x), "draws random numbers"),
        (lambda x: torch.tensor(x.tolist(), dtype=x.dtype), "outside the framework"),
    ],
)
def test_what_cannot_be_judged_is_reported_with_its_line(function, words):
    with pytest.raises(AssertionError, match=rf"{words}.* at .*test_blame.py:\d+"):
        verify.assert_accurate(function, ["R"], framework="torch")


def test_raising_inside_the_domain_is_an_error():
    def picky(x):
        if x.max() > 5:
            raise ValueError("too large")
        return x

    assert [cell["got"][:21] for cell in findings(audit(picky, "[-9,9]"), "value")][:1] == ["ValueError: too large"]


def test_applying_the_repair_clears_the_finding_and_its_script(tmp_path):
    source = "import torch\n\nlinear = torch.nn.Linear(2, 2, bias=False)\n\ndef f(x):\n    return linear(x).exp() - 1\n"
    (tmp_path / "layer.py").write_text(source)
    options = {"inputs": ["[-1,1]^2"], "aspects": "value", "dtype": "float64"}
    (finding,) = findings(verify.run_audit(f"{tmp_path}/layer.py:f", out=tmp_path / "run", **options), "value")
    command = [sys.executable, "-I", tmp_path / "run" / finding["script"]]
    assert b"AssertionError" in subprocess.run(command, capture_output=True, check=False).stderr
    (tmp_path / "layer.py").write_text(source.replace(finding["repair"]["old"], finding["repair"]["new"]))
    subprocess.run(command, check=True)
    verify.assert_accurate(f"{tmp_path}/layer.py:f", **options)


def test_a_listed_operation_is_blamed_too_and_points_to_our_form():
    run = verify.run_audit({"layer.softplus": lambda x: torch.log(1 + x.exp())}, framework="torch", aspects="value")
    assert {cell["blame"]["mechanism"] for cell in run if "blame" in cell.fields} == {"rounding", "overflow"}
    assert {cell["reference_form"]["function"] for cell in findings(run, "value")} == {"softplus"}
