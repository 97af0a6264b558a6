"""Torch code with masks, look-ups and branches: what is read, what is refused, and the verdicts."""

import subprocess
import sys
from fractions import Fraction

import numpy as np
import pytest

import verify
from benchmarks.generated_switches import judge
from verify.errors import InputError
from verify.kernel.intervals import LINE
from verify.maps.agreement import probes
from verify.maps.models import switches
from verify.maps.subject import read_subject

torch = pytest.importorskip("torch")
pytestmark = pytest.mark.torch
nn, F = torch.nn, torch.nn.functional

TABLE, KNOTS = torch.tensor([3.0, -1, 4, 1.5]), torch.tensor([-1.0, 0, 0.5])


def spline(x, widths, heights, slopes):
    """On [−2, 2], in the idiom of the libraries: a mask, a check, a count of knots, and look-ups."""
    inside, y = (x >= -2) & (x <= 2), torch.empty_like(x)
    y[~inside] = x[~inside]
    if torch.any(inside):
        u = x[inside]
        if torch.min(u) < -2 or torch.max(u) > 2:
            raise ValueError
        xs, ys = (F.pad(4 * sizes[inside].softmax(-1).cumsum(-1), (1, 0)) - 2 for sizes in (widths, heights))
        ds = F.pad(F.softplus(slopes[inside]), (1, 1), value=1.0)
        k = (u[..., None] >= xs[..., 1:-1]).sum(-1, keepdim=True)
        x0, x1, y0, y1, d0, d1 = (row.gather(-1, k + j)[..., 0] for row in (xs, ys, ds) for j in (0, 1))
        t, s = (u - x0) / (x1 - x0), (y1 - y0) / (x1 - x0)
        y[inside] = y0 + (y1 - y0) * (s * t**2 + d0 * t * (1 - t)) / (s + (d0 + d1 - 2 * s) * t * (1 - t))
    return y


class Coupling(nn.Module):
    def __init__(self):
        super().__init__()
        self.conditioner = nn.Sequential(nn.Linear(1, 8), nn.Tanh(), nn.Linear(8, 8))

    def forward(self, x):
        return torch.cat([spline(x[:, 1:], *self.conditioner(x[:, :1])[:, None].split([3, 3, 2], -1)), x[:, :1]], 1)


class Fixed(nn.Module):
    """A broken line whose knots and slopes are computed from weights. Folded in floats, its pieces would not meet."""

    def __init__(self):
        super().__init__()
        self.widths, self.heights = nn.Parameter(torch.randn(5)), nn.Parameter(torch.randn(5))

    def forward(self, x):
        xs, ys = (F.pad(sizes.softmax(-1).cumsum(-1), (1, 0)) for sizes in (self.widths, self.heights))
        k = torch.bucketize(x, xs[1:-1])
        return ys[k] + (ys.diff() / xs.diff())[k] * (x - xs[k])


def written(x):
    y = x.clone()
    y[x > 0] = x[x > 0] * 2 + 1
    y[:, 0][x[:, 1] < -1] = 7
    return y


def nested(x):
    y, inner = x.clone(), x[x > 0]
    inner[inner > 1] = inner[inner > 1] ** 2
    y[x > 0] = inner
    return y


READ = {
    **{name: lambda x, name=name: getattr(x, name)(0.5) * 1.0 for name in ("gt", "ge", "lt", "le", "eq", "ne")},
    **{name: getattr(torch, name) for name in ("floor", "ceil", "round", "trunc", "sign", "frac")},
    "logic": lambda x: ((x > 0) & (x < 1) | ~(x > -1) ^ (x == 2)) * x,
    "logic of numbers": lambda x: torch.logical_and(x, x - 1) + 2.0 * ((x > 0) + (x > 1)),
    "any and all": lambda x: x * (x > 0).any(-1, keepdim=True) + (x < 1).all(),
    "casts": lambda x: x.long() + x.bool() * 0.5,
    "division": lambda x: x // 0.75 + x % -1.5 + torch.fmod(x, 1.25) + x.div(0.5, rounding_mode="trunc"),
    "whole division": lambda x: (x.long() // 2 + x.long() % 3 + x.long() // -2 + (x.long() >= 1)).float(),
    "activations": lambda x: F.hardshrink(x) + F.threshold(x, 1, -2) + x.masked_fill(x < 0, 3),
    "a table": lambda x: TABLE[x.floor().long().clamp(-4, 3)],
    "take": lambda x: TABLE.take((x > 0) * 2 - 1) + TABLE.index_select(0, (x[0] > 0).long()),
    "rows": lambda x: TABLE.reshape(2, 2)[torch.arange(2), (x > 0).long()],
    "embedding": lambda x: F.embedding((x > 0).long(), TABLE.reshape(2, 2)),
    "gather": lambda x: x.gather(1, (x > 0).long()),
    "bins": lambda x: torch.bucketize(x, KNOTS) + 4.0 * torch.searchsorted(KNOTS, x, right=True),
    "written": written,
    "nested masks": nested,
}


@pytest.mark.parametrize("name", READ)
def test_the_graph_computes_the_function_even_at_its_knots(name):
    grid = np.arange(-12, 13) / 4
    points = np.array([(a, b) for a in grid for b in grid[::4]])
    graph = read_subject(READ[name], input_shape=2)
    expected = [READ[name](torch.tensor(point[None]).float()).flatten().tolist() for point in points]
    assert graph.is_switched
    assert np.array_equal(graph.evaluate(points), expected)


def test_a_trained_spline_flow_is_proved_and_rechecks_without_torch(tmp_path):
    torch.manual_seed(0)
    flow = nn.Sequential(Coupling(), nn.Linear(2, 2), Coupling())
    optimiser, x = torch.optim.Adam(flow.parameters(), 0.05), torch.randn(32, 2)
    for _ in range(5):
        optimiser.zero_grad()
        (flow(x) - x**3).square().mean().backward()
        optimiser.step()
    assert verify.check(flow, "homeomorphism", "R^2", out=tmp_path)[0].verdict == "proved"
    script = (
        "import sys, verify; assert verify.recheck(sys.argv[1])[0].verdict == 'proved' and 'torch' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script, str(tmp_path)], check=True)


@pytest.mark.parametrize("seed", range(3))
def test_constants_near_a_switch_are_exact(seed):
    torch.manual_seed(seed)
    assert verify.check(Fixed(), "homeomorphism", "[0,1]^1", space="[0,1]^1")[0].verdict == "proved"


def test_a_jump_of_one_ulp_is_told_with_its_line():
    back, on = (verify.check(lambda x, d=d: torch.where(x > 1, x + d, x), domain="R^1")[0] for d in (-(2**-52), 2**-52))
    assert (back.verdict, on.verdict) == ("refuted", "refuted")
    assert back.fields["rules"] == ["overlapping-pieces"]
    assert "jumps by 2.22e-16 at 1," in on.reason
    assert all("test_torch_switches.py:" in result.reason for result in (back, on))


def test_an_undecided_switch_is_named_by_its_line():
    def function(x):
        is_far = x.exp() > 2
        return torch.where(is_far, x + (x.exp() - 2), x)

    answer = verify.check(function, domain="R^1")[0]
    assert answer.verdict == "undecided"
    assert f"test_torch_switches.py:{function.__code__.co_firstlineno + 1}," in answer.reason


def test_each_layer_gets_its_verdict():
    run = verify.check(nn.Sequential(nn.Tanh(), nn.Hardshrink()), domain="R^2")
    assert [result.verdict for result in run] == ["refuted", "proved", "refuted"]
    x, y = (torch.tensor([float(Fraction(entry)) for entry in run[0].fields["witness"][axis]]) for axis in "xy")
    assert torch.equal(F.hardshrink(x.tanh()), F.hardshrink(y.tanh()))


def test_a_check_that_raises_must_be_shown_never_to():
    def function(x):
        assert (x < 5).all()
        return 2 * x

    assert [verify.check(function, domain=box)[0].verdict for box in ("[0,4]^2", "[0,5]^2")] == ["proved", "undecided"]


def test_unsorted_knots_get_no_proof():
    def function(x):
        return x + 0 * torch.searchsorted(torch.tensor([1.0, 0, 2]), x)

    assert verify.check(function, domain="R^1")[0].verdict == "undecided"


def skipping_more(x):
    y = x.clone()
    if (x > 9).any():
        y[x > 9] = x[x > 9]
    else:
        y = y * 0
    return y


def mixing_rows(x):
    y = x.clone()
    y[x > 9] = x[x > 9].cumsum(0)
    return y


def crossing_masks(x):
    y = x.clone()
    y[x > 9] = x[x < -9]
    return y


@pytest.mark.parametrize(
    "function", [skipping_more, mixing_rows, crossing_masks, lambda x: x * 0 if x.sum() > 9 else x, lambda x: x[x > -9]]
)
def test_a_route_that_one_tape_cannot_stand_for_is_refused(function):
    with pytest.raises(InputError, match="branches on its input"):
        verify.check(function, domain="R^2")


def test_the_gate_probes_both_sides_of_a_narrow_window(monkeypatch):
    def function(x):
        return torch.where((x > 7.3) & (x < 7.35), 2 * x, x)

    points = probes(read_subject(function, input_shape=1).exact, [LINE])[:, 0]
    assert all(((points > low) & (points < low + 0.05)).any() for low in (7.25, 7.3, 7.35))
    # A reader that loses the window would prove the identity.
    choose = switches.choose
    monkeypatch.setattr(switches, "choose", lambda builder, index, options: choose(builder, index, options[:1] * 2))
    answer = verify.check(function, domain="R^1")[0]
    assert answer.verdict == "undecided"
    assert "the model itself gives" in answer.reason


@pytest.mark.parametrize("seed", range(6))
def test_generated_maps_get_no_false_verdict(seed):
    assert judge(seed) in [("proved", "confirmed"), ("refuted", "confirmed"), ("undecided", "unopposed")]
