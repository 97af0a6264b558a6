import pytest

from verify.errors import InputError
from verify.maps.spec import Spec
from verify.runner.kinds import read_kind

FIT = {"target": "x", "domain": "[0,1]", "tolerance": "0.1"}
STEP = {"box": [[0, 1]], "height": 1}


@pytest.mark.parametrize(
    ("kind", "fields", "field"),
    [
        ("approximation", FIT | {"target": "1/x"}, "target"),
        ("approximation", FIT | {"domain": "R"}, "domain"),
        ("approximation", FIT | {"tolerance": -1}, "tolerance"),
        ("approximation", FIT | {"activation": "x"}, "activation"),
        ("approximation", FIT | {"recipe": "cosine-series", "sizes": [2000]}, "sizes"),
        ("manifold_approximation", FIT | {"features": {"widths": [1], "law": "gaussian"}}, "features.widths"),
        ("classifier", {"classes": "x", "domain": "[0,1]", "margin": 2}, "margin"),
        ("classifier", {"classes": "x", "domain": "[0,1]", "margin": 1, "threshold": 1}, "threshold"),
        ("close_on_compacts", {"target": "1/(x - 9)", "tolerance": "0.5"}, "target"),
        ("step_network", {"family": "narrow", "steps": [STEP, STEP], "gaps": ["0.1"]}, "steps"),
        ("step_network", {"family": "resnet", "heights": [1, 2], "edges": [[0, 1]], "gaps": ["0.1"]}, "edges"),
        ("step_network", {"family": "resnet", "heights": [1], "gaps": [1]}, "gaps"),
        ("flat_path", {"formula": "x1*x2", "domain": "[0,1]"}, "layers"),
        ("class_floor", {"target": "(x, x)", "domain": "[0,1]", "activation": "x"}, "target"),
    ],
)
def test_a_malformed_case_names_its_field(kind, fields, field):
    with pytest.raises(InputError, match=f"my.toml: field '{field}'"):
        read_kind(kind.replace("_", "-"), Spec(fields, "my.toml"))
