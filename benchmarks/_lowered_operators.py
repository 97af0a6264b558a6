"""Torch's own OpInfo samples as models of their first tensor: does the layer graph compute what the operator does?"""

import warnings
from collections import defaultdict
from collections.abc import Iterator
from itertools import islice
from typing import Any

import numpy as np
import torch
from torch.testing._internal.common_methods_invocations import op_db

from verify.errors import InputError
from verify.maps.subject import read_subject
from verify.tape.recorders.torch_tensors import tensors_in

MAX_ENTRIES = 1000
# From the worst to the best. An operator counts as its worst disagreement, or else as its best sample.
OUTCOMES = ("disagrees", "refused", "unknown", "agrees")
# These return whatever was in memory.
UNINITIALISED = ("empty", "resize_")


def outcome(operator: Any, sample: Any) -> str:
    def function(x: torch.Tensor) -> Any:
        return operator(x.reshape(sample.input.shape).clone(), *sample.args, **sample.kwargs)

    x = sample.input.detach().reshape(1, -1)
    try:
        graph = read_subject(function, input_shape=x.numel(), output="all")
    except InputError:
        return "refused"
    if graph.unknown:
        return "unknown"
    theirs = np.concatenate([tensor.to_dense().double().numpy().ravel() for tensor in tensors_in(function(x))])
    ours, finite = graph.evaluate(x.numpy()).ravel(), np.isfinite(theirs)
    # Where a formula divides by zero the map is undefined, and the kernel proves nothing of it.
    compared = finite & np.isfinite(ours) if ours.shape == theirs.shape else None
    size = np.abs(theirs[finite]).max(initial=1)
    agrees = compared is not None and np.allclose(ours[compared], theirs[compared], rtol=2e-3, atol=2e-5 * size)
    return "agrees" if agrees else "disagrees"


def samples(operator: Any, count: int) -> Iterator[Any]:
    torch.manual_seed(0)
    usable = (
        sample
        for sample in operator.sample_inputs("cpu", torch.float32)
        if isinstance(sample.input, torch.Tensor)
        and sample.input.dtype == torch.float32
        and sample.input.layout == torch.strided
        and 0 < sample.input.numel() <= MAX_ENTRIES
    )
    every = list(islice(usable, 20 * count))
    return iter(every[:: max(len(every) // count, 1)][:count])


def survey(count: int, every: int = 1) -> dict[str, list[str]]:
    """The operators' names by outcome, from `count` samples of each, and of one operator in `every`."""
    names = defaultdict(list)
    with warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.simplefilter("ignore")
        for operator in op_db[::every]:
            if operator.supports_dtype(torch.float32, "cpu") and not any(k in operator.name for k in UNINITIALISED):
                found = {outcome(operator, sample) for sample in samples(operator, count)}
                if found:
                    name = "disagrees" if "disagrees" in found else max(found, key=OUTCOMES.index)
                    names[name].append(operator.full_name)
    return names
