"""Universality is about the family that a model's own parameters reach."""

import pytest

import verify

torch = pytest.importorskip("torch")
cores = pytest.importorskip("support.cores")

pytestmark = [pytest.mark.torch, pytest.mark.filterwarnings("ignore")]


def check(make, name="", **options):
    torch.manual_seed(0)
    return verify.check(make().eval(), "universal", input_shape=cores.SHAPES.get(name, (2,)), **options)


@pytest.mark.parametrize("name", cores.UNIVERSAL)
def test_cores_as_people_write_them_are_proved(name):
    run = check(cores.UNIVERSAL[name], name)
    assert run[0].verdict == "proved", run[0].reason
    assert "on compact sets" in run[0].claim
    assert {result.verdict for result in run} == {"proved"}


@pytest.mark.parametrize("name", cores.NOT_UNIVERSAL)
def test_what_the_parameters_cannot_reach_is_refuted(name):
    make, cause = cores.NOT_UNIVERSAL[name]
    result = check(make, name)[0]
    assert (result.verdict, cause in result.reason) == ("refuted", True), result.reason


@pytest.mark.parametrize("name", cores.NEVER_PROVED)
def test_a_smaller_family_is_not_taken_for_a_dense_one(name):
    assert check(cores.NEVER_PROVED[name], name)[0].verdict in ("undecided", "refuted")


@pytest.mark.parametrize("name", cores.NEVER_REFUTED)
def test_present_weights_refute_nothing_that_training_can_change(name):
    assert check(cores.NEVER_REFUTED[name], name)[0].verdict in ("undecided", "proved")


def test_away_from_the_origin_a_network_without_biases_is_still_homogeneous():
    result = check(cores.NOT_UNIVERSAL["no biases"][0], domain="[1,2]")[0]
    assert (result.verdict, result["floor"], "f(tx) = t f(x)" in result.reason) == ("refuted", "1/2", True)


def test_a_model_without_a_core_is_a_feature_map_only_on_request():
    result = check(cores.NEVER_PROVED["an activation alone"])[0]
    assert (result.verdict, "--as features" in result.reason) == ("undecided", True)
    assert check(cores.NEVER_PROVED["an activation alone"], role="features")[0].verdict == "proved"


def test_a_chosen_core_must_be_free_and_fixes_the_ends():
    with pytest.raises(verify.InputError, match="0 has a matrix that is fixed, shared or parametrised"):
        check(cores.NEVER_PROVED["spectral norm"], core=("0", "2"))
    result = check(cores.NEVER_REFUTED["trainable features that merge now"], core=("2.0", "2.2"))[0]
    assert (result.verdict, "stay as they are" in result.claim) == ("refuted", True)


@pytest.mark.parametrize(("biases", "expected"), [((1, 1), "proved"), ((0, 0), "refuted")])
def test_the_claim_about_a_file_lists_what_was_taken_as_free(tmp_path, biases, expected):
    pytest.importorskip("onnx")
    torch.onnx.export(cores.mlp(2, 8, 1, biases=biases), (torch.zeros(1, 2),), tmp_path / "mlp.onnx", dynamo=False)
    result = verify.check(tmp_path / "mlp.onnx", "universal")[0]
    assert result.verdict == expected
    assert ("(weight and bias)" if all(biases) else "(weight)") in result.claim.partition("taken as free")[2]
