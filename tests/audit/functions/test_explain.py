"""One call that has gone wrong."""

import numpy as np
import pytest

import verify

pytestmark = pytest.mark.torch
torch = pytest.importorskip("torch")


def loss(logits, labels):
    p = torch.sigmoid(logits)
    return -(labels * torch.log(p) + (1 - labels) * torch.log(1 - p)).mean()


def test_an_infinite_loss_has_its_line_and_a_repair():
    found = verify.explain(loss, torch.tensor([0.3, 20.0]), torch.tensor([1.0, 0.0]))
    assert (found.value["verdict"], found.value["finite"], found.value["digits"]) == ("wrong", False, 0)
    assert found.blame["line"] == loss.__code__.co_firstlineno + 2
    assert found.value["repair"]["new"] == "torch.nn.functional.logsigmoid(-logits)"
    assert "though its exact value is finite" in str(found)


def test_digits_are_those_of_the_entry_that_lost_them():
    found = verify.explain(lambda x: torch.log(1 + x), torch.tensor([1e-5, 1.0]))
    got, right = float(np.log(np.float32(1) + np.float32(1e-5))), np.log1p(float(np.float32(1e-5)))
    assert found.value["digits"] == pytest.approx(-np.log10(abs(got / right - 1)), abs=0.1)
    assert found.gradient["verdict"] == "accurate"


def test_a_value_outside_the_domain_is_told_from_rounding():
    def function(x):
        y = torch.sqrt(x)
        return torch.where(x > 0, y, 0.0) + torch.log(x + 2)

    found = verify.explain(function, torch.tensor([-1.0, -3.0]))
    assert (found.value["verdict"], found.blame["mechanism"], found.blame["operator"]) == (
        "undefined",
        "domain",
        "aten::log",
    )


def test_a_gradient_that_is_nan_in_a_weight_alone_is_seen():
    weight = torch.zeros(2, requires_grad=True)
    found = verify.explain(lambda x: x.sum() + (weight**2).sum().sqrt(), torch.ones(2))
    assert (found.value["verdict"], found.gradient["finite"], found.blame["mechanism"]) == ("accurate", False, "domain")


def test_a_sound_training_step_is_accurate_and_leaves_no_trace():
    torch.manual_seed(0)
    nn = torch.nn
    network = nn.Sequential(nn.Linear(8, 16), nn.BatchNorm1d(16), nn.ReLU(), nn.Dropout(), nn.Linear(16, 3))
    x, labels, state = torch.randn(16, 8), torch.randint(3, (16,)), torch.get_rng_state()
    found = verify.explain(lambda x, y: nn.functional.cross_entropy(network(x), y), x, labels)
    assert (found.value["verdict"], found.gradient["verdict"], found.blame) == ("accurate", "accurate", None)
    assert (network[1].num_batches_tracked, network[0].weight.grad, x.requires_grad) == (0, None, False)
    assert torch.equal(state, torch.get_rng_state())


def test_a_kink_is_no_fault_and_a_wrong_backward_pass_is():
    assert verify.explain(torch.relu, torch.zeros(2)).gradient["verdict"] == "accurate"
    assert verify.explain(lambda x: x * x.detach(), torch.ones(2)).gradient["verdict"] == "accurate"

    class Cube(torch.autograd.Function):
        forward = staticmethod(lambda ctx, x: x**3)

        @staticmethod
        def backward(ctx, weight):
            return 2 * weight

    assert verify.explain(Cube.apply, torch.ones(2)).gradient["blame"]["code"] == "return 2 * weight"


def test_batches_may_be_dicts_or_empty_and_a_mask_is_not_blamed():
    def attention(batch):
        scores = batch["x"].masked_fill(batch["mask"], -torch.inf)
        return torch.softmax(scores, -1)

    found = verify.explain(attention, {"x": torch.ones(2), "mask": torch.tensor([True, True])})
    assert found.blame["code"] == "return torch.softmax(scores, -1)"
    assert "is empty" in str(verify.explain(torch.mean, torch.zeros(0, 3)))


def test_a_distance_at_equal_points_gets_a_repair():
    found = verify.explain(lambda x, y: ((x - y) ** 2).sum(-1).sqrt(), torch.ones(2), torch.ones(2))
    assert found.gradient["repair"]["new"] == "torch.linalg.norm(x - y, None, -1)"


def test_source_stays_text_in_a_notebook():
    found = verify.explain(lambda x: torch.log(1 + x), torch.tensor([1e-9]))  # <script>
    assert "&lt;script&gt;" in found._repr_html_()
    assert "<script>" not in found._repr_html_()


def test_bad_input_is_an_error_with_its_cause():
    with pytest.raises(verify.InputError, match="NumPy function cannot be recorded"):
        verify.explain(np.log, np.ones(2))
    with pytest.raises(verify.InputError, match=r"raises an exception .* at .*test_explain.py:\d+"):
        verify.explain(lambda x: x @ torch.ones(3), torch.ones(2))
