"""ONNX's own backend cases: none may be misread, and none called malformed."""

import warnings
from collections import Counter

import numpy as np
import pytest

from verify.errors import InputError
from verify.maps.agreement import disagreement
from verify.maps.subject import read_subject

onnx = pytest.importorskip("onnx")
pytestmark = pytest.mark.conformance

FLOATS = (1, 10, 11, 16)
# Its expected output counts the padding that ceil_mode adds, which the specification and onnxruntime do not.
WRONG_IN_THE_SUITE = {"test_averagepool_3d_dilations_large_count_include_pad_is_1_ceil_mode_is_True"}
# The refusals that a valid model may meet.
LIMITS = ("hold NaN", "holds infinity", "is empty", "limit of")


def as_array(item):
    return onnx.numpy_helper.to_array(item) if isinstance(item, onnx.TensorProto) else np.asarray(item)


def maps():
    """Each output of each case, as a map of its first input. The other inputs become weights."""
    from onnx.backend.test.case.node import collect_testcases

    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        cases = collect_testcases(None)
    for case in cases:
        (inputs, outputs), graph = case.data_sets[0], case.model.graph
        if any(isinstance(item, list) or item is None for item in (*inputs, *outputs)) or not inputs:
            continue
        x, *others = map(as_array, inputs)
        if graph.input[0].type.tensor_type.elem_type in FLOATS and x.size and case.name not in WRONG_IN_THE_SUITE:
            graph.initializer.extend(map(onnx.numpy_helper.from_array, others, (info.name for info in graph.input[1:])))
            for number, expected in enumerate(outputs):
                yield case, number, x, as_array(expected)


def outcome(path, number, x, expected):
    try:
        graph = read_subject(path, output=number)
    except InputError as error:
        return "refused" if any(limit in str(error) for limit in LIMITS) else f"called malformed: {error}"
    if graph.unknown:
        return "unknown"
    rows = x.astype(float).reshape(-1, graph.inputs)
    ours, truth = graph.evaluate(rows).ravel(), expected.astype(float).ravel()
    if len(rows) > 1:  # the rows of a batch may lie along any axis of the output
        ours, truth = np.sort(ours), np.sort(truth)
    tolerance = 2e-2 if min(x.itemsize, expected.itemsize) < 4 else 1e-3
    size = np.abs(truth[np.isfinite(truth)]).max(initial=0)
    floor = size * (1e-2 if tolerance > 1e-3 else 1e-6) + 1e-7
    if ours.shape != truth.shape or not np.allclose(ours, truth, tolerance, floor, equal_nan=True):
        return "misread"
    return "blocked" if disagreement(graph.original, rows[:4]) else "read"


def test_no_case_is_misread(tmp_path):
    outcomes = {}
    for case, number, x, expected in maps():
        onnx.save(case.model, tmp_path / "case.onnx")
        outcomes[case.name, number] = outcome(tmp_path / "case.onnx", number, x, expected)
    counts = Counter(outcomes.values())
    print(counts, *(name for (name, _), found in outcomes.items() if found == "blocked"), sep="\n")
    assert {
        key: found for key, found in outcomes.items() if found not in ("read", "unknown", "refused", "blocked")
    } == {}
    assert counts["read"] > 20 * (counts["refused"] + counts["blocked"])
    assert counts["read"] > 0.4 * len(outcomes)
