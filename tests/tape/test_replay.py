"""A replay gives the exact value of the code that ran, or says why it cannot."""

import mpmath
import numpy as np
import pytest

from verify.oracle import OutsideDomain, evaluate
from verify.tape import replay as replays
from verify.tape import wire
from verify.tape.balls import balls, floats, precision
from verify.tape.formats import jiggled, rounded
from verify.tape.primitives import KNOWN
from verify.tape.replay import Replay, Unjudged, slopes

pytestmark = pytest.mark.torch
torch = pytest.importorskip("torch")


def replay_of(function, *example):
    from verify.tape.recorders.torch_recorder import record

    tape = record(function, [torch.tensor(each, dtype=torch.float32) for each in example], known=KNOWN)
    return Replay(wire.decode(wire.encode(tape)))


def value(replay, *arguments):
    return [float(ball) for ball in evaluate(replay, arguments, digits=19, entrywise=True)]


def test_what_rounding_loses_is_kept():
    with mpmath.workprec(400):
        right = float(mpmath.log(1 + mpmath.mpf(1e-30)) / (1 - mpmath.cos(1e-30)))
    assert value(replay_of(lambda x: torch.log(1 + x) / (1 - x.cos()), [0.5]), [1e-30]) == [right]


def test_a_mask_is_decided_anew():
    replay = replay_of(lambda x: torch.where((1 + x) - 1 > 0, x / x, 0 * x), [1e-9])
    assert (value(replay, [1e-9]), value(replay, [-1e-9]), value(replay, [0.0])) == ([1], [0], [0])


def test_numbers_that_are_equal_but_inexact_compare_as_equal():
    replay = replay_of(
        lambda x: (x.sqrt() * x.sqrt() == x) * torch.acos(x.sqrt() ** 2 / x) + (x.log().exp() >= x), [2.0]
    )
    assert value(replay, [3.0]) == [1]


def test_views_and_writes_in_place_are_followed():
    def function(x):
        y = x.clone().view(2, 2)
        y.T[0].mul_(y[1, 1])
        y[x.view(2, 2) > 3.5] = -1
        return y.flatten()

    assert value(replay_of(function, [1, 2, 3, 4]), [2.0, 5.0, 1.0, 3.0]) == [6, -1, 3, 3]


def test_another_branch_or_shape_is_not_judged():
    with pytest.raises(Unjudged, match=r"branches on a value .*test_replay.py:\d+"):
        value(replay_of(lambda x: x if x.sum() > 0 else -x, [1.0]), [-1.0])
    masked = replay_of(lambda x: x * len(x[x > 0]), [1.0, -1.0])
    assert value(masked, [-2.0, 3.0]) == [-2, 3]
    with pytest.raises(Unjudged, match="shape that depends on values"):
        value(masked, [2.0, 3.0])


@pytest.mark.parametrize(
    ("function", "words"),
    [
        (lambda x: torch.fft.fft(x).abs(), "no exact meaning is known for aten::_fft_r2c"),
        (lambda x: x + torch.rand(2), "draws random numbers"),
        (lambda x: x * x.sum().item(), "computes outside the framework"),
        (lambda x: x @ torch.ones(3), "raises an exception"),
    ],
)
def test_what_cannot_be_replayed_is_named_with_its_line(function, words):
    with pytest.raises(Unjudged, match=rf"{words}.* at .*test_replay.py:\d+"):
        replay_of(function, [1.0, 2.0])


def test_an_unknown_operator_that_nothing_needs_does_no_harm():
    assert value(replay_of(lambda x: (torch.fft.fft(x), 2 * x)[1], [1.0]), [3.0]) == [6]


def test_a_removable_singularity_is_removed_and_no_other():
    assert value(replay_of(lambda x: x.sin() / x, [1.0]), [0.0]) == [1]
    assert value(replay_of(lambda x: x * x.log(), [1.0]), [0.0]) == [0]
    for function in (lambda x: x / x.abs(), lambda x: 1 / x, lambda x: (x - 1).log()):
        with pytest.raises(OutsideDomain):
            value(replay_of(function, [2.0]), [0.0])


def test_a_function_of_a_matrix_and_its_slope_are_right_at_repeated_eigenvalues():
    def logarithm(a):
        values, vectors = torch.linalg.eigh(a)
        return (vectors * values.log()) @ vectors.T

    replay, direction = replay_of(logarithm, [[2.0, 1.0], [1.0, 3.0]]), np.array([[1.0, 2.0], [2.0, -3.0]])
    assert replay.is_reusable
    assert value(replay, [[2.0, 0.0], [0.0, 2.0]]) == [np.log(2), 0, 0, np.log(2)]
    with precision(256):
        (slope,) = slopes(replay.run, [balls(2 * np.eye(2))], [[direction]])
    assert floats(slope).tolist() == (direction / 2).ravel().tolist()


def test_a_result_that_depends_on_signs_of_eigenvectors_holds_only_nearby():
    assert not replay_of(lambda a: torch.linalg.eigh(a)[1], [[2.0, 1.0], [1.0, 3.0]]).is_reusable


def test_too_many_entries_are_refused(monkeypatch):
    monkeypatch.setattr(replays, "MAX_BALLS", 99)
    with pytest.raises(Unjudged, match="too large to replay"):
        replay_of(lambda x: x[:, None] * x, list(range(10)))


@pytest.mark.parametrize("dtype", ["float32", "float16", "bfloat16"])
def test_rounding_is_that_of_the_dtype(dtype):
    random = np.random.default_rng(0)
    numbers = (random.standard_normal(500) * 10.0 ** random.integers(-44, 37, 500)).astype(np.float32).astype(float)
    assert rounded(numbers, dtype).tolist() == torch.tensor(numbers).to(getattr(torch, dtype)).tolist()


def test_only_numbers_that_look_rounded_are_jiggled():
    moved = jiggled(np.array([1.0, 0.5, 1e6, np.pi, -np.pi]), "float32", 0)
    assert moved[:3].tolist() == [1, 0.5, 1e6]
    assert abs(moved[3] / np.pi - 1) == pytest.approx(2.0**-23)
    assert moved[4] == -moved[3]
