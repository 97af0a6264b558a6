"""Every rule has a stored certificate that it accepts and a forged one that it rejects. They are never rewritten."""

import json
from pathlib import Path

import pytest

from verify import kernel
from verify.kernel.core import rules

SAMPLES = Path(__file__).parents[1] / "samples" / "rules"
NAMES = sorted(path.stem for path in SAMPLES.glob("*.json"))


def stored(name, kind):
    certificate = json.loads((SAMPLES / f"{name}.json").read_text(encoding="utf-8"))[kind]
    assert certificate["rule"] == name
    return certificate


def sidecar(digest):
    return (SAMPLES / f"{digest}.bin").read_bytes()


def test_the_pinned_rules_are_those_of_the_kernel():
    assert sorted(rules()) == NAMES


@pytest.mark.parametrize("name", NAMES)
def test_the_true_certificate_is_accepted(name):
    certificate = stored(name, "accepted")
    assert kernel.check(certificate, sidecar).verdict == certificate["verdict"]


@pytest.mark.parametrize("name", NAMES)
def test_the_forged_certificate_fails_a_hypothesis(name):
    certificate, rule = stored(name, "forged"), rules()[name]
    assert (certificate["verdict"], certificate["statement"]["claim"]) == (rule.verdict, rule.claim.name)
    with pytest.raises(kernel.Rejected) as rejection:
        kernel.check(certificate, sidecar)
    assert not str(rejection.value).startswith(("malformed", "there is no rule", "this claim has the fields"))
