from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from verify.certificates import accepted, certificate, proof
from verify.kernel.rules.fitting import FITS, TOO_NARROW
from verify.maps.graph import Graph, ModelLayer, activation, affine

RELU = activation(("relu", "x1"))
POINTS, LABELS = np.array([[0, 0], [0, 1], [1, 0], [1, 1]]), np.array([0, 1, 1, 0])
HIDDEN, OUTPUT = affine([[1, 1], [1, 1]], [0, -1]), affine([[1, -2]], [0])


def verdicts(layers, width=2, points=POINTS, labels=LABELS):
    network = Graph.chain(2, layers).statement()
    return {
        accepted(certificate(FITS(network, width, points, labels), "proved", proof("exact-fit"))),
        accepted(certificate(TOO_NARROW(width, points, labels), "refuted", proof("narrow-fit", map=network))),
    }


def test_exclusive_or_fits_in_width_2_and_is_not_shown_to_fit_in_width_1():
    assert verdicts([HIDDEN, RELU, OUTPUT]) == {True}
    assert verdicts([HIDDEN, RELU, OUTPUT], width=1) == {False}
    assert verdicts([HIDDEN, RELU, OUTPUT], labels=LABELS[:3]) == {False}


@given(st.integers(0, 3), st.fractions(-1, 1).filter(bool))
def test_every_label_counts_exactly(index, change):
    labels = LABELS.astype(object)
    labels[index] += change * Fraction(1, 10**30)
    assert verdicts([HIDDEN, RELU, OUTPUT], labels=labels) == {False}


@pytest.mark.parametrize(
    "layers",
    [
        [HIDDEN, activation(("abs", "x1")), OUTPUT],
        [HIDDEN, RELU, OUTPUT, RELU],
        [HIDDEN, RELU, affine([[1, -2]], [0], sources=(0,))],
        [HIDDEN, RELU, ModelLayer("block_affine", OUTPUT.fields)],
        [affine([[1, 1], [1, 1], [0, 0]], [0, -1, 0]), RELU, affine([[1, -2, 0]], [0])],
    ],
)
def test_other_kinds_of_network_are_rejected(layers):
    assert verdicts(layers) == {False}
