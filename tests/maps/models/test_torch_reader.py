import subprocess
import sys

import numpy as np
import pytest
from support.networks import proposed, verdict, witness

import verify
from verify.errors import InputError
from verify.maps.subject import read_subject

pytestmark = [pytest.mark.torch, pytest.mark.filterwarnings("ignore")]
torch = pytest.importorskip("torch")
models = pytest.importorskip("support.torch_models")
nn, orthogonal = torch.nn, torch.nn.utils.parametrizations.orthogonal

ZOO = models.zoo()
LEGACY = ["smooth", "kinked", "sequence", "planar", "coupling by split", "coupling by mask", "attention", "by hand"]


def agrees(graph, module, shape):
    x = torch.randn(3, *shape)
    return not graph.unknown and np.allclose(graph.evaluate(x.numpy()), module.eval()(x).detach().flatten(1), atol=1e-5)


def exported(module, shape, folder, **options):
    pytest.importorskip("onnxscript" if options.get("dynamo", True) else "onnx")
    torch.onnx.export(module.eval(), (torch.zeros(2, *shape),), folder / "model.onnx", verbose=False, **options)
    return folder / "model.onnx"


@pytest.mark.parametrize("name", ZOO)
def test_the_graph_computes_what_the_module_does(name):
    module, shape = ZOO[name]
    assert agrees(read_subject(module, input_shape=shape), module, shape)


@pytest.mark.parametrize(
    ("name", "dynamo"), [*((name, False) for name in LEGACY), ("smooth", True), ("convolutions", True)]
)
def test_both_exporters_are_read(name, dynamo, tmp_path):
    module, shape = ZOO[name]
    assert agrees(read_subject(exported(module, shape, tmp_path, dynamo=dynamo)), module, shape)


@pytest.mark.parametrize("name", [name for name in ZOO if name.startswith(("coupling", "planar", "parametrised"))])
def test_flows_are_proved_without_being_told_their_shape(name):
    assert verdict(proposed(read_subject(ZOO[name][0]))) == "proved"


def test_a_new_users_models_are_rechecked_without_torch_or_onnx(tmp_path):
    torch.manual_seed(0)
    mlp = nn.Sequential(nn.Linear(3, 8), nn.LeakyReLU(), nn.Linear(8, 16), nn.Tanh())
    autoencoder = nn.Sequential()
    autoencoder.encoder = nn.Sequential(nn.Flatten(), nn.Linear(36, 12), nn.ReLU(), nn.Linear(12, 4))
    autoencoder.decoder = nn.Linear(4, 36)
    runs = [
        verify.check(exported(mlp, (3,), tmp_path, dynamo=False), out=tmp_path / "0"),
        verify.check(orthogonal(nn.Linear(3, 3)), out=tmp_path / "1"),
        verify.check(autoencoder, domain="[0,1]", stop="encoder", input_shape=(1, 6, 6), out=tmp_path / "2"),
        verify.check(models.Planar([0.5], [-4.98185]), out=tmp_path / "3"),
    ]
    assert [run[0].verdict for run in runs] == ["proved", "proved", "refuted", "refuted"]
    images = torch.tensor(witness(runs[2][0]).astype(float))
    assert torch.allclose(*autoencoder.encoder.double()(images))
    assert runs[2][0]["input_shape"] == [1, 6, 6]

    script = "import runpy, sys; sys.modules.update(torch=None, onnx=None)\n"
    script += "runpy.run_module('verify', run_name='__main__')"
    subprocess.run(
        [sys.executable, "-c", script, "recheck", *(str(run.folder) for run in runs)], check=True, timeout=300
    )


@pytest.mark.parametrize("dynamo", [None, False, True])
def test_a_module_is_cut_at_what_it_takes_and_returns(dynamo, tmp_path):
    model = nn.Sequential()
    model.encoder = nn.Sequential(nn.Linear(3, 4), models.Function(lambda x: x[:, :2]))
    model.decoder = nn.Sequential(nn.Linear(2, 3), nn.Tanh())
    subject = model if dynamo is None else exported(model, (3,), tmp_path, dynamo=dynamo)
    assert read_subject(subject, stop="encoder").sizes == [3, 4, 2]
    assert read_subject(subject, start="decoder").sizes == [2, 3, 3]


@pytest.mark.parametrize("start", ["1", "2", "#2"])
def test_a_module_without_a_layer_is_not_taken_for_a_number(start):
    model = nn.Sequential(nn.Upsample(scale_factor=2), nn.Identity(), nn.Conv1d(1, 1, 1, stride=2))
    assert read_subject(model, start, input_shape=(1, 3)).sizes == [6, 3]


def test_the_second_name_of_a_shared_module_is_refused():
    with pytest.raises(InputError, match="second name"):
        read_subject(nn.Sequential(*[nn.Linear(2, 2)] * 2), "1")


@pytest.mark.parametrize("corners", [False, True])
def test_bilinear_upsampling_is_injective(corners):
    module = nn.Upsample(scale_factor=2, mode="bilinear", align_corners=corners)
    graph = read_subject(module, input_shape=(2, 3, 4))
    assert agrees(graph, module, (2, 3, 4))
    assert verdict(proposed(graph)) == "proved"


def test_a_recurrent_cell_and_exact_upsampling_are_read():
    for module, shape in ((nn.GRUCell(2, 3), (2,)), (nn.Upsample(5, mode="nearest-exact"), (1, 2, 3))):
        assert agrees(read_subject(module, input_shape=shape), module, shape)


def test_a_collapsed_weight_fails_the_assertion_and_training_goes_on():
    model = nn.Sequential(nn.Linear(2, 2), nn.BatchNorm1d(2), nn.Dropout())
    state = torch.get_rng_state()
    assert verify.assert_injective(model).verdict == "proved"
    assert model[2].training
    assert torch.equal(state, torch.get_rng_state())
    nn.init.zeros_(model[0].weight)
    with pytest.raises(AssertionError, match=r"(?s)exactly the same.*0 \(Linear\) is refuted"):
        verify.assert_injective(model)


def test_a_users_hook_is_part_of_the_map():
    norm = nn.RMSNorm(3)
    assert verdict(proposed(read_subject(norm))) == "proved"
    norm.register_forward_hook(lambda module, inputs, output: output.relu())
    assert verdict(proposed(read_subject(norm))) == "refuted"


def test_a_mask_that_is_changed_in_place_is_no_longer_a_threshold():
    def function(x):
        mask = x > 2
        mask[:, 0].logical_or_(x[:, 0] < -2)
        return torch.where(mask, x / 2 + 1, x)

    graph = read_subject(models.Function(function), input_shape=2)
    assert graph.evaluate([[-4, -4], [4, 1]]).tolist() == [[-1, -4], [3, 1]]


def test_a_scalar_is_rounded_as_the_module_rounds_it():
    graph = read_subject(models.Function(lambda x: x * 0.1 - x * torch.tensor(0.1) + 1), input_shape=1)
    assert verdict(proposed(graph)) == "refuted"


def test_a_float_collision_holds_for_the_module_itself():
    model = nn.Sequential(nn.Linear(2, 2), nn.Sigmoid())
    result = verify.check(model, dtype=torch.bfloat16)[-1]
    pair = torch.tensor(witness(result).astype(float)).bfloat16()
    assert result.verdict == "refuted"
    assert not torch.equal(*pair)
    assert torch.equal(*model.bfloat16()(pair))


@pytest.mark.parametrize(
    ("function", "name"), [(torch.lgamma, "aten.lgamma"), (lambda x: x + torch.randn(2), "aten.randn")]
)
def test_an_unknown_or_random_operator_is_named(function, name):
    (named,) = read_subject(models.Function(function), input_shape=2).unknown
    assert named.startswith(f"{name} (at ")


@pytest.mark.parametrize(
    ("module", "shape", "cause"),
    [
        (models.Function(lambda x: x if x.sum() > 0 else -x), 2, "branches on its input"),
        (models.Function(lambda x: x + torch.tensor(-x.numpy())), 2, "outside torch"),
        (models.Function(lambda x: x * (x.abs().max().tolist() < 3)), 2, "outside torch"),
        (models.Function(lambda x: x - x[x > 3].sum()), 2, "branches on its input"),
        (models.Planar([float("nan")], [1.0]), None, "w hold NaN"),
        (nn.Conv2d(3, 4, 3), None, "input_shape"),
        (nn.Linear(3, 3), 4, "fails on a sample"),
        (nn.LazyLinear(3), 4, "no values yet"),
    ],
)
def test_a_module_that_cannot_be_followed_is_refused(module, shape, cause):
    with pytest.raises(InputError, match=cause):
        read_subject(module, input_shape=shape)


def _tied():
    first, second = nn.Linear(2, 2), nn.Linear(2, 2)
    second.weight = first.weight
    return nn.Sequential(first, second)


def _masked(x, layer):
    return nn.functional.linear(x, layer.weight * torch.eye(2), layer.bias)


@pytest.mark.parametrize(
    ("module", "free", "trained"),
    [
        (nn.Linear(2, 3), [{"weight", "bias"}], [True]),
        (nn.Linear(2, 3, bias=False), [{"weight"}], [True]),
        (nn.Linear(2, 3).requires_grad_(False), [set()], [False]),
        (orthogonal(nn.Linear(2, 2)), [{"bias"}], [True]),
        (_tied(), [{"bias"}, {"bias"}], [True, True]),
        (models.Function(_masked, nn.Linear(2, 2)), [{"bias"}], [True]),
        (models.Function(lambda x, f: x @ f.weight + f.bias, nn.Linear(2, 2)), [{"weight"}, {"bias"}], [True, True]),
        (models.Function(lambda x, f: x @ f.weight.expand(2, 2), nn.Linear(2, 1)), [set()], [True]),
        (models.Function(lambda x, f: x * (f.weight * x).sigmoid(), nn.PReLU()), [set()], [True]),
        (nn.LayerNorm(2), [set(), {"weight", "bias"}], [True, True]),
    ],
)
def test_a_field_is_free_if_it_is_a_parameter_of_its_own(module, free, trained):
    layers = read_subject(module, input_shape=2).layers
    assert ([layer.free for layer in layers], [layer.trained for layer in layers]) == (free, trained)
