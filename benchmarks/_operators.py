"""Torch's own OpInfo samples, put to the replay and to the lowering: does each compute what the operator does?"""

import resource
import signal
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from itertools import islice
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch.testing._internal.common_methods_invocations import op_db

from verify.errors import InputError
from verify.maps.subject import read_subject
from verify.oracle import OutsideDomain
from verify.tape.balls import floats, precision
from verify.tape.primitives import KNOWN
from verify.tape.recorders.torch_recorder import record
from verify.tape.recorders.torch_tensors import tensors_in
from verify.tape.replay import Replay, Unjudged, recorded_inputs

MAX_ENTRIES = 1000
MAX_BYTES = 2**30
MAX_SECONDS = 60  # for one operator
BATCH = 100  # operators in one process
# From the worst to the best. An operator counts as its worst disagreement, or else as its best sample.
OUTCOMES = ("disagrees", "refused", "unknown", "agrees")
# These return whatever was in memory.
UNINITIALISED = ("empty", "resize_")
# The replay and the lowering both take a cast between floats to round nothing.
IDEALISED = ("half", "bfloat16")
# At the zero matrix any U Vᵀ is a subgradient of the nuclear norm.
NOT_UNIQUE = ("linalg.norm.subgradients_at_zero",)

Examine = Callable[[Any, Any], str]


def _function(operator: Any, sample: Any) -> Callable[[torch.Tensor], Any]:
    """Of the sample's first tensor. The others are copied, since a call may overwrite them."""

    def function(x: torch.Tensor) -> Any:
        others = [item.clone() if isinstance(item, torch.Tensor) else item for item in sample.args]
        return operator(x.reshape(sample.input.shape).clone(), *others, **sample.kwargs)

    return function


def _outcome(ours: Any, theirs: Any, tolerance: float) -> str:
    """Where a formula divides by zero it has no exact value, and nothing is said of it."""
    finite = np.isfinite(theirs)
    compared = finite & np.isfinite(ours) if ours.shape == theirs.shape else None
    size = np.abs(theirs[finite]).max(initial=1)
    agrees = compared is not None and np.allclose(ours[compared], theirs[compared], 100 * tolerance, tolerance * size)
    return "disagrees" if not agrees else "agrees" if np.any(compared) or not finite.any() else "unknown"


def lowered(operator: Any, sample: Any) -> str:
    function, x = _function(operator, sample), sample.input.detach().reshape(1, -1)
    try:
        graph = read_subject(function, input_shape=x.numel(), output="all")
    except InputError:
        return "refused"
    if graph.unknown:
        return "unknown"
    theirs = np.concatenate([tensor.to_dense().double().numpy().ravel() for tensor in tensors_in(function(x))])
    return _outcome(graph.evaluate(x.numpy()).ravel(), theirs, 2e-5)


def replayed(operator: Any, sample: Any, backward: bool = False) -> str:
    x = sample.input.detach().clone().requires_grad_(backward)

    def weights(outputs: list[torch.Tensor]) -> list[torch.Tensor | None]:
        return [torch.rand_like(each) if each.is_floating_point() else None for each in outputs]

    tape = record(_function(operator, sample), [x], cotangents=weights if backward else None, known=KNOWN)
    targets = [value for value in (tape.gradients if backward else tape.outputs) if value]
    try:
        with precision(128):
            found = Replay(tape, targets).run(recorded_inputs(tape))
    except Unjudged as error:
        return "unknown" if error.kind == "unknown" else "refused"
    except OutsideDomain:
        return "unknown"
    tolerance = 1e-9 if all(value.dtype != "float32" for value in tape.values) else 2e-5
    pairs = zip(found, targets, strict=True)
    outcomes = [_outcome(floats(ours), value.array.astype(float), tolerance) for ours, value in pairs]
    return min(outcomes, key=OUTCOMES.index, default="refused")


def differentiated(operator: Any, sample: Any) -> str:
    has_gradient = operator.supports_autograd and operator.full_name not in NOT_UNIQUE
    return replayed(operator, sample, backward=True) if has_gradient else "refused"


def samples(operator: Any, dtype: torch.dtype, count: int) -> Iterator[Any]:
    # `manual_seed` and `sample_inputs` each inspect the stack, which would take most of the survey's time.
    torch.default_generator.manual_seed(0)
    usable = (
        sample
        for sample in operator.sample_inputs_func(operator, "cpu", dtype, False)
        if isinstance(sample.input, torch.Tensor)
        and sample.input.dtype == dtype
        and sample.input.layout == torch.strided
        and 0 < sample.input.numel() <= MAX_ENTRIES
    )
    every = list(islice(usable, 20 * count))
    return iter(every[:: max(len(every) // count, 1)][:count])


def _limit_memory() -> None:
    size = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
    resource.setrlimit(resource.RLIMIT_AS, (size + MAX_BYTES, size + MAX_BYTES))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))


def _survey(examine: Examine, count: int, first: int) -> dict[str, str]:
    outcomes, dtype = {}, torch.float32 if examine is lowered else torch.float64
    with warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.simplefilter("ignore")
        for operator in op_db[first : first + BATCH]:
            is_left_out = operator.name in IDEALISED or any(word in operator.name for word in UNINITIALISED)
            if operator.supports_dtype(dtype, "cpu") and not is_left_out:
                signal.alarm(MAX_SECONDS)
                if found := {examine(operator, sample) for sample in samples(operator, dtype, count)}:
                    best = max(found, key=OUTCOMES.index)
                    outcomes[operator.full_name] = "disagrees" if "disagrees" in found else best
    signal.alarm(0)
    return outcomes


def survey(examine: Examine, count: int) -> dict[str, list[str]]:
    """The operators' names by outcome, from `count` samples of each.

    They run in child processes with limits on memory and time, so that a runaway call cannot exhaust the machine.
    """
    # What a first call imports is then imported once, and not in each child.
    examine(op_db[0], next(samples(op_db[0], torch.float32, 1)))
    names = defaultdict(list)
    for first in range(0, len(op_db), BATCH):
        with ProcessPoolExecutor(1, get_context("fork"), _limit_memory) as child:
            for name, outcome in child.submit(_survey, examine, count, first).result().items():
                names[outcome].append(name)
    return names
