import numpy as np
import pytest
from support.formulas import graph, propose, verdict

import verify
from verify import reference
from verify.checks.universality import split
from verify.maps.graph import Graph, ModelLayer, activation, affine

RELU = "relu(x)"


def answer(*layers, **options):
    return verify.check(graph(layers), "universal", **options)


@pytest.mark.parametrize(
    "activation", ["relu(x)", "tanh(x)", "gelu(x)", "silu(x)", "softplus(x)", "leaky_relu(x)", "x + sin(x)", "x*abs(x)"]
)
def test_usual_activations_are_universal_in_one_hidden_layer(activation):
    assert verdict("universal", ("hidden", (activation, 1)), ("grow", "width")) == "proved"


def test_a_classifier_is_split_and_every_hypothesis_is_a_result():
    run = answer(2, "sinh(x)", 8, RELU, 8, RELU, 3, "softmax")
    assert {result.id: result.verdict for result in run} == dict.fromkeys(
        ["universal", "features", "core", "readout", "readout/image", "universal-if-widened"], "proved"
    )
    assert "the simplex" in run[0].claim
    assert len(run[0]["steps"]) == 4
    assert any("Hanin" in theorem for theorem in run[0]["relies_on"])


@pytest.mark.parametrize(
    ("layers", "cause", "repair", "floor"),
    [
        ((4, 3, RELU, 16, RELU, 1), "3 units for 4 inputs", "at least 5 wide", "1/2"),
        ((2, 2, "tanh(x)", 2, "tanh(x)", 1), "No hidden layer is wider", "at least 5 wide", "1/2"),
        ((3, 8, 8, 1), "it is affine", "not affine", "1/2"),
        ((4, 16, RELU, 2, 16, RELU, 4), "whose 2 units", "at least 8 wide", "1"),
        ((2, 8, RELU, 16), "lie in a hyperplane", "at least 18 wide", "1/2"),
        ((2, 8, RELU, 16, "sigmoid(x)"), "lie in a hyperplane", "at least 18 wide", "241/500"),
        ((4, 16, RELU, 2, 16, RELU, 4, "sigmoid(x)"), "whose 2 units", "at least 8 wide", "241/500"),
        ((1, 2, RELU, 2, RELU, 2), "no model can cross itself", "at least 3 wide", "1/4"),
        ((2, RELU, 16, RELU, 1), "first at layer 1", "skip connection", "1/2"),
    ],
)
def test_a_failure_names_its_layer_its_floor_and_a_repair(layers, cause, repair, floor):
    result = answer(*layers)[0]
    assert (result.verdict, result["floor"]) == ("refuted", floor)
    assert cause in result.reason
    assert repair in result["repair"]


def test_a_narrow_softmax_classifier_is_refuted_but_not_if_widened():
    run = answer(10, 4, RELU, 3, "softmax")
    assert (run[0].verdict, run.results[-1].id, run.results[-1].verdict) == (
        "refuted",
        "universal-if-widened",
        "proved",
    )


@pytest.mark.parametrize("name", ["leaky_relu", "abs", "hardtanh", "elu", "selu", "softplus", "gelu", "silu", "mish"])
def test_an_activation_that_imitates_relu_needs_no_more_width(name):
    assert verdict("universal", ("inputs", 3), ("hidden", (f"{name}(x)", 4))) == "proved"


def test_two_activations_in_a_row_are_one():
    (model,) = split(graph((2, 8, RELU, "tanh(x)", 1)), ["(-inf,inf)"])
    assert (model.features, model.core.hidden[0].activation) == (None, ("tanh", ("relu", "x1")))


def test_between_the_known_bounds_it_is_undecided():
    result = answer(4, 6, "tanh(x)", 3)[0]
    assert result.verdict == "undecided"
    assert "width 9" in result.reason


def test_a_missing_section_does_not_refute_universality():
    assert verdict("section", "softshrink(x)") == "refuted"
    assert verdict("universal", ("readout", "softshrink(x)")) == "proved"


def test_the_cubic_readout_has_the_floor_two():
    assert propose("universal", ("readout", "x^3 - 3*x")).fields["floor"] == "2"


def test_the_user_may_choose_the_core():
    layers = 2, 2, RELU, 16, RELU, 1
    assert answer(*layers)[0].verdict == "proved"
    assert answer(*layers, core=(3, 5))[0].verdict == "refuted"
    assert answer(*layers, role="features")[0].verdict == "refuted"
    with pytest.raises(verify.InputError, match="begin and end with a dense layer"):
        answer(*layers, core=(1, 2))


@pytest.mark.parametrize(("state", "expected"), [(3, "proved"), (2, "undecided")])
def test_a_residual_core_needs_room_for_the_input_and_the_output(state, expected):
    def block(start):
        branch = [affine(np.ones((1, state))), activation(("relu", "x1")), affine(np.ones((state, 1)))]
        return [*branch, ModelLayer("add", sources=(start, start + 3))]

    model = Graph.chain(2, [affine(np.ones((state, 2))), *block(1), *block(5), affine(np.ones((1, state)))])
    result = verify.check(model, "universal")[0]
    assert (result.verdict, f"residual blocks 2 → {state} → 1" in result.claim) == (expected, True)


def test_a_head_on_other_layers_is_no_core():
    assert split(graph((2, "sinh(x)", 3)), ["(-inf,inf)"]) == []
    assert [result.verdict for result in answer(2, "sinh(x)", 3)] == ["undecided"]


@pytest.mark.parametrize(
    "subject", ["1/x", "tan(x)", "(x1, 1/(x1 - x2))", (2, "1/x", 8, RELU, 1), (3, "1/x", 1, RELU, 2)]
)
def test_a_pole_is_no_collision_and_gives_no_floor(subject):
    result = verify.check(graph(subject), "universal")[0]
    assert (result.verdict, "has a pole" in result.reason) == ("refuted", True)
    assert not {"floor", "witness", "near_collision"} & set(result.fields)


@pytest.mark.parametrize(
    ("readout", "is_repaired"), [("sinh(x)", False), ("softshrink(x)", True), ("(cos(x), sin(x))", True)]
)
def test_the_paper_is_cited_only_for_what_it_states(readout, is_repaired):
    (theorem,) = (name for name in verify.check(readout, "universal", role="readout")[0]["relies_on"] if "3.3" in name)
    assert theorem.startswith("This project's version" if is_repaired else "Kratsios")


@pytest.mark.parametrize(
    ("first", "expected"),
    [
        ("bias = [0, 0, 0]", "proved"),
        ("name = 'first'", "refuted"),
        ("bias = [0, 0, 0], trainable = false", "undecided"),
    ],
)
def test_a_file_of_layers_has_the_weights_that_it_writes(tmp_path, first, expected):
    layers = f'{{op = "affine", weight = [[1], [2], [3]], {first}}}, '
    layers += '{op = "relu"}, {op = "affine", weight = [[1, 1, 1]]}'
    (tmp_path / "net.toml").write_text(f"layers = [{layers}]")
    result = verify.check(tmp_path / "net.toml", "universal")[0]
    assert (result.verdict, "taken as free" in result.claim) == (expected, expected != "undecided")


def test_the_random_features_of_a_reference_network_are_not_trained():
    generator = np.random.default_rng(0)
    first, second, last = (
        reference.Affine(generator.normal(size=(n, m)), np.zeros(n)) for m, n in ((2, 1), (1, 8), (8, 1))
    )
    network = reference.FeedForward((second,), last, reference.Activation("relu"))
    features = reference.RandomFeatures((first,), reference.Activation("tanh"))
    assert verify.check(network, "universal")[0].verdict == "proved"
    assert "same features" in verify.check(reference.Model(features, network), "universal")[0].reason


def test_a_scalar_formula_is_tried_in_every_role():
    verdicts = {result.id: result.verdict for result in verify.check(RELU, "universal")}
    assert [verdicts[f"universal{role}"] for role in ("", "-as-activation", "-as-readout")] == [
        "refuted",
        "proved",
        "proved",
    ]
    assert verify.check(RELU, "universal", role="readout", space="R")[0].verdict == "refuted"
