"""JAX functions get a replay, blame and repairs as torch's do."""

import pytest

import verify

pytestmark = pytest.mark.adapter
jnp = pytest.importorskip("jax.numpy")


def layer(x):
    y = jnp.exp(x)
    return y - 1


def test_a_jax_function_is_blamed_and_mended():
    run = verify.run_audit(layer, inputs=["[-1,1]^2"], dtype="float32", aspects="value,gradient")
    (finding,) = [cell for cell in run if "cause" in cell.fields]
    assert (finding["blame"]["code"], finding["repair"]["new"]) == ("return y - 1", "jnp.expm1(x)")


def test_a_jax_call_is_explained():
    found = verify.explain(lambda weights, x: layer(weights["w"] * x), {"w": jnp.ones(2)}, jnp.array([1e-9, 1.0]))
    assert (found.value["digits"], found.blame["code"]) == (0, "return y - 1")


def test_a_wrong_declared_derivative_is_named():
    import jax

    @jax.custom_vjp
    def sine(x):
        return jnp.sin(x)

    sine.defvjp(lambda x: (sine(x), x), lambda x, weight: (-weight * jnp.cos(x),))
    assert verify.explain(lambda x: jax.nn.relu(sine(x)), jnp.ones(2)).gradient["blame"]["code"] == "return jnp.sin(x)"
