import pytest
from support.networks import network

import verify
from verify.errors import InputError
from verify.maps.graph import ModelLayer


@pytest.mark.parametrize(
    ("assertion", "good", "bad"),
    [
        ("assert_injective", "x^3", "x^2"),
        ("assert_section", "sigmoid(x)", "x^3 - 3*x"),
        ("assert_covering", "(cos(x), sin(x))", "x^2"),
        ("assert_universal", "tanh(x)", "abs(x)"),
    ],
)
def test_an_assertion_passes_on_a_proof_and_explains_a_refutation(assertion, good, bad, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert getattr(verify, assertion)(good).verdict == "proved"
    with pytest.raises(AssertionError, match=r"^refuted: .*\n  \w"):
        getattr(verify, assertion)(bad)
    assert not list(tmp_path.iterdir())


def test_undecided_fails_too():
    with pytest.raises(AssertionError, match=r"undecided.*\n.*Mystery"):
        verify.assert_injective(network(2, ModelLayer("unknown", {"operator": "Mystery", "size": 2})))


def test_the_domain_and_the_dtype_count():
    assert verify.assert_injective("relu(x)", "[0,1]").verdict == "proved"
    with pytest.raises(AssertionError, match="but not in float32: The inputs 10 and 12"):
        verify.assert_injective("tanh(x)", dtype="float32")


def test_bad_input_is_not_a_failed_assertion():
    with pytest.raises(InputError, match="empty"):
        verify.assert_injective("x", "[1,0]")
