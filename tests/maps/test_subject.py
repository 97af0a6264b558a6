import pickle

import numpy as np
import pytest

import verify
from verify.errors import InputError
from verify.maps.subject import read_subject
from verify.reference import Activation, Affine, FeedForward, Model

LAYERS = 'layers = [{op = "affine", weight = [[1, "1/3"], [0, 0.1]], name = "mix"}, {op = "ReLU"}]'


def written(tmp_path, text):
    (tmp_path / "map.TOML").write_text(text, encoding="utf-8-sig")
    return str(tmp_path / "map.TOML")


def test_a_case_file_brings_its_exact_weights_and_its_domain(tmp_path):
    path = written(tmp_path, f'title = "t"\n[check]\nkind = "injective"\ndomain = "[0,1]"\n{LAYERS}')
    assert [str(entry) for entry in read_subject(path).layers[0]["weight"].ravel()] == ["1", "1/3", "0", "1/10"]
    assert [verify.check(path, domain=domain)[0].verdict for domain in (None, "R")] == ["proved", "refuted"]
    assert len(pickle.loads(pickle.dumps(read_subject(path, stop="mix"))).layers) == 1


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("layers = []", "empty"),
        ("layers = [", "not valid TOML"),
        ('layers = [{op = "tanh"}]', "inputs"),
        (LAYERS.replace("ReLU", "relo"), r"layers\[2\].op.*did you mean 'relu'"),
        (LAYERS.replace("name", "bais = [1, 1], name"), "bais"),
        (LAYERS.replace("name", "bias = [1], name"), "layer mix"),
        (LAYERS.replace('"ReLU"', '"relu", from = [0]'), "layer 1 does not lead to the output"),
        (LAYERS.replace('"ReLU"', '"relu", from = [2]'), r"layers\[2\].from"),
        (LAYERS.replace("0.1", "nan"), "finite"),
    ],
)
def test_a_malformed_graph_names_its_file_and_field(text, cause, tmp_path):
    with pytest.raises(InputError, match=f"map.TOML.*{cause}"):
        read_subject(written(tmp_path, text))


def test_a_pickle_is_never_loaded(tmp_path):
    class Marker:
        def __reduce__(self):
            return (tmp_path / "loaded").touch, ()

    (tmp_path / "model.pt").write_bytes(pickle.dumps(Marker()))
    with pytest.raises(InputError, match=r"torch\.onnx\.export"):
        read_subject(tmp_path / "model.pt")
    assert not (tmp_path / "loaded").exists()


@pytest.mark.parametrize(
    ("subject", "cause"), [("nowhere.onnx", "no file"), ("x +", "column 4"), (int, "cannot check")]
)
def test_other_subjects_are_refused(subject, cause):
    with pytest.raises(InputError, match=cause):
        read_subject(subject)


def test_a_file_of_too_many_layers_is_refused_before_it_is_parsed(tmp_path):
    with pytest.raises(InputError, match="limit of 100,000 layers"):
        read_subject(written(tmp_path, "layers = [" + '{op = "tanh"},' * 100_001))


def test_a_network_of_too_many_layers_is_refused_before_it_is_read():
    layer = Affine(np.ones((1, 1)), np.zeros(1))
    with pytest.raises(InputError, match="limit of 100,000 layers"):
        read_subject(Model(layer, FeedForward((layer,) * 50_001, layer, Activation("tanh")), layer))


@pytest.mark.torch
def test_a_module_of_too_many_layers_is_refused_before_it_runs():
    nn = pytest.importorskip("torch").nn
    with pytest.raises(InputError, match="limit of 100,000 layers"):
        read_subject(nn.Sequential(*[nn.Sequential(*[nn.Module()] * 1000)] * 101))
