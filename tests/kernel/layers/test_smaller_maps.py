"""The smaller maps that stand for a larger one compute what they are said to."""

from collections import Counter
from itertools import product

import numpy as np
import pytest
from support.guards import refuses
from support.networks import gaussian, network, per_block

from verify.kernel import Rejected
from verify.kernel.core import Context
from verify.kernel.intervals import LINE, read_box
from verify.kernel.layers import reductions
from verify.maps import forward
from verify.maps.graph import ModelLayer, affine


def outputs(graph, x):
    values = forward.values(graph, x)
    assert [value.shape[1] for value in values] == graph.sizes
    return values[-1][0]


def sliding(length, taps, stride, dilation, before, after):
    """A convolution with two channels and three filters, and the inputs under each of its places."""
    geometry = {"shape": [2, length], "strides": [stride], "pads": [before, after], "dilations": [dilation]}
    starts = range(-before, length + after - dilation * (taps - 1), stride)
    layer = ModelLayer("conv", {"weight": gaussian(3, 2, taps), "bias": gaussian(3), **geometry})
    return network(2 * length, layer, "tanh").exact, [range(k, k + dilation * taps, dilation) for k in starts]


@pytest.mark.parametrize(("taps", "stride", "dilation"), list(product([2, 3], [1, 2, 3], [1, 2])))
def test_windows_are_accepted_if_they_cover_the_input_and_then_give_its_outputs(taps, stride, dilation):
    for length, before, after, count in product([8, 9], [0, 2], [0, 1], [1, 2]):
        graph, places = sliding(length, taps, stride, dilation, before, after)
        spans = [range(places[k][0], places[k + count - 1][-1] + 1) for k in range(len(places) - count + 1)]
        try:
            window, _ = reductions.window_map(graph, [LINE], [count])
        except Rejected:
            assert not set(range(length)) <= set().union(*spans)
            continue
        assert set(range(length)) <= set().union(*spans)
        x = gaussian(2, length)
        last = np.pad(x, [(0, 0), (before, after)])[:, before + np.array(spans[-1])]
        assert np.allclose(outputs(window, last), outputs(graph, x).reshape(3, -1)[:, -count:].ravel())


def test_windows_must_cover_each_axis():
    def window(lengths, strides):
        geometry = {"shape": [1, *lengths], "strides": strides, "pads": [0] * 4, "dilations": [1, 1]}
        layer = ModelLayer("conv", {"weight": gaussian(3, 1, 4, 2), "bias": gaussian(3), **geometry})
        return reductions.window_map(network(lengths[0] * lengths[1], layer).exact, [LINE], [1, 1])[0]

    assert window([6, 8], [2, 2]).inputs == window([8, 6], [2, 2]).inputs == 4 * 2
    refuses("do not cover", window, [7, 4], [2, 2])  # the last row
    refuses("do not cover", window, [6, 5], [2, 3])  # the middle column


@pytest.mark.parametrize(("taps", "stride", "dilation"), list(product([1, 3, 4], [1, 2, 5], [1, 3])))
def test_the_overlap_bounds_the_windows_on_one_input(taps, stride, dilation):
    graph, places = sliding(30, taps, stride, dilation, 0, 0)
    most, overlap = (
        max(Counter(k for place in places for k in place).values()),
        reductions.patch_map(graph.layers[0])[1],
    )
    assert most <= overlap <= taps
    assert overlap == most or dilation > 1


def repeating(repeat):
    return ModelLayer("scale", {"weight": np.array([2, -3]), "bias": np.array([5, 7]), "repeat": repeat})


@pytest.mark.parametrize(("width", "op"), [(4, "affine"), (8, "block_affine")])
def test_the_map_of_a_block_gives_each_block_of_the_output(width, op):
    graph, x = network(16, repeating(2), "tanh", per_block(gaussian(3, 4))).exact, gaussian(16)
    block = reductions.block_map(graph, width)
    assert np.allclose(np.concatenate([outputs(block, part) for part in x.reshape(-1, width)]), outputs(graph, x))
    assert block.layers[-1].op == op


def test_weights_that_repeat_beyond_a_block_differ_between_blocks():
    refuses("differs", reductions.block_map, network(8, repeating(2)).exact, 2)


@pytest.mark.parametrize("op", ["softmax", "log_softmax", "layer_norm", "rms_norm"])
def test_what_a_normalisation_keeps(op):
    last = ModelLayer(op, {"width": 3} | ({"epsilon": 0.125} if "norm" in op else {}))
    graph, x = network(2, affine(gaussian(6, 2), gaussian(6)), "tanh", last), gaussian(2)
    blocks = graph.values(x)[2].reshape(2, 3)
    kept = blocks if op == "rms_norm" else blocks - blocks[:, :1]
    assert np.allclose(outputs(reductions.before_normalising(graph.exact), x), kept.ravel())


def test_a_stage_starts_where_the_whole_stage_before_it_ends():
    graph = network(1, [[2]], [[3]], [[5]], [[7]]).exact

    def split(last):
        listed = [{"stop": 2}, {"stop": 3, "domain": ["[12,18]"]}, {"stop": 4, "domain": [last]}]
        return [box for _, box, _ in reductions.stages(graph, read_box(["[2,3]"]), listed, Context())]

    assert split("[60,90]") == [read_box([side]) for side in ("[2,3]", "[12,18]", "[60,90]")]
    refuses("does not hold", split, "[60,89]")
