"""JAX functions are recorded with their lines, and replay to the values that JAX gives."""

import numpy as np
import pytest

from verify.tape import wire
from verify.tape.balls import floats, precision
from verify.tape.data import place
from verify.tape.replay import Replay, Unjudged, recorded_inputs

pytestmark = pytest.mark.adapter
jax = pytest.importorskip("jax")
jnp, lax = jax.numpy, jax.lax


@pytest.fixture(autouse=True)
def in_float64():
    with jax.enable_x64():
        yield


def record(function, x, backward=False):
    from verify.tape.recorders.jax_recorder import record

    def weights(outputs):
        return [np.cos(np.arange(each.size)).reshape(each.shape) for each in outputs]

    return wire.decode(wire.encode(record(function, [x], wrt=[0], cotangents=weights if backward else None)))


def spd(a):
    return a @ a.T + jnp.eye(4)


@jax.custom_vjp
def cube(x):
    return x**3


cube.defvjp(lambda x: (x**3, x), lambda x, weight: (3 * x**2 * weight,))

FUNCTIONS = {
    "activations": lambda a: [f(a) for f in (jax.nn.softplus, jax.nn.gelu, jax.nn.silu, jax.nn.elu, jax.nn.relu)],
    "softmax": lambda a: (jax.nn.softmax(a), jax.nn.log_softmax(a, 0), jax.nn.logsumexp(a), jax.nn.standardize(a)),
    "special": lambda a: (
        jax.scipy.special.erfc(a),
        jnp.arctan2(a, a.T),
        jnp.cbrt(a),
        jnp.sinc(a),
        jnp.round(3 * a) * a,
    ),
    "indexing": lambda a: (a[1:, ::-2], a[jnp.array([3, 3, 0])], a.at[1].set(a[0] * 2), a.at[:, [0, 0]].add(a[:, :2])),
    "joining": lambda a: (jnp.pad(a, 1), jnp.stack([a, a.T], 1), jnp.tile(a[0], 2), *jnp.split(a, 2), jnp.tril(a)),
    "sorting": lambda a: (jnp.sort(a, 0), lax.top_k(a, 2)[0], a[jnp.argmax(a[0])], a.max(0), jnp.cumsum(a, 1)),
    "products": lambda a: (
        jnp.einsum("bij,bkj->kbi", a.reshape(2, 2, 4), a.reshape(2, 2, 4)),
        jnp.cross(a[0, 1:], a[1, 1:]),
    ),
    "convolution": lambda a: (
        jnp.convolve(a[0], a[1]),
        lax.conv_transpose(a.reshape(1, 8, 2), a.reshape(4, 2, 2), (2,), "SAME"),
        lax.reduce_window(a, 0.0, lax.add, (2, 2), (1, 2), "SAME"),
    ),
    "solve": lambda a: (jnp.linalg.solve(a, a.T), jnp.linalg.inv(a), jnp.linalg.det(a), jnp.linalg.slogdet(a)[1]),
    "factors": lambda a: (jnp.linalg.cholesky(spd(a)), *jnp.linalg.qr(a), *jnp.linalg.eigh(spd(a))),
    "svd": lambda a: jnp.linalg.svd(a[:3], full_matrices=False),
    "expm": lambda a: jax.scipy.linalg.expm(a),
    "look-ups": lambda a: (
        jnp.interp(a, jnp.arange(-2.0, 2.0), a[0]),
        a[0, jnp.searchsorted(jnp.sort(a[1, 1:]), a[2], side="right")],
    ),
    "control": lambda a: (lax.cond(a[0, 0] > 0, jnp.sin, jnp.cos, a), lax.fori_loop(0, 3, lambda _, b: jnp.tanh(b), a)),
    "transformed": lambda a: (jax.vmap(jax.grad(jnp.linalg.norm))(a), jax.jit(cube)(a), jax.checkpoint(jnp.exp)(a)),
}


@pytest.mark.parametrize("name", FUNCTIONS)
def test_jax_values_and_gradients_replay(name):
    x = np.random.default_rng(0).standard_normal((4, 4))
    tape = record(FUNCTIONS[name], x, backward=True)
    targets = [*tape.outputs, tape.gradients[0]]
    with precision(128):
        found = Replay(tape, targets).run(recorded_inputs(tape))
    for ours, value in zip(found, targets, strict=True):
        np.testing.assert_allclose(floats(ours), value.array, rtol=1e-10, atol=1e-11)


def test_jax_recording_changes_no_bit_and_keeps_the_lines():
    def layer(x):
        y = jnp.tanh(x)
        return jnp.log(1 + y)

    x = np.array([0.3, 1e-9])
    jnp.tanh(x)
    tape = record(layer, x)
    assert tape.outputs[0].array.tobytes() == np.asarray(layer(x)).tobytes()
    assert [place(node.frames).code for node in tape.nodes] == ["y = jnp.tanh(x)", *["return jnp.log(1 + y)"] * 2]


def test_a_jax_loop_holds_only_for_as_many_turns():
    tape = record(lambda x: lax.while_loop(lambda y: y < 10, lambda y: 2 * y, x), np.array(3.0))
    assert float(Replay(tape)(3.25)[0]) == 13
    with pytest.raises(Unjudged, match="branches"):
        Replay(tape)(1.0)


def test_a_jax_value_given_to_python_is_reported_with_its_line():
    with pytest.raises(Unjudged, match=r"outside the framework .*test_jax_recorder.py:\d+"):
        Replay(record(lambda x: x * float(x), np.array(3.0)))
