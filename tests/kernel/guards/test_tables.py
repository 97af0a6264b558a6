"""A table of the kernel rejects what it does not list."""

from flint import arb
from support.guards import refuses

from verify.kernel.approximation import series
from verify.kernel.graph import Layer, outputs
from verify.kernel.intervals import LINE
from verify.kernel.layers.points import partials


def test_a_function_with_a_series_is_not_taken_to_be_largest_at_an_end(monkeypatch):
    monkeypatch.setitem(series._SERIES, "gaussian", lambda x: (-x * x).exp())
    refuses("no bound is known", series.coefficient_bound, "gaussian", arb(0, 5), 2)


def test_an_unknown_binary_operation_has_no_slopes():
    refuses("no slope is known", partials, "atan2", [LINE, LINE])


def test_an_unknown_layer_on_blocks_is_not_taken_for_a_normalisation():
    refuses("no expression", outputs, Layer("sparsemax", (0,), (2,), 2, {"width": 2, "epsilon": 0}), ["x1", "x2"])
