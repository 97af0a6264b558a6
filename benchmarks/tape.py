"""The exact replay beside a loop in mpmath, on large tapes, and on torch's own test samples. Needs torch."""

import resource
import time
from collections.abc import Callable, Iterator
from importlib.util import find_spec
from typing import Any

import mpmath

from benchmarks.harness import Ratio, cpu_seconds, peak_bytes
from verify.oracle import evaluate
from verify.tape.data import Tape
from verify.tape.primitives import KNOWN
from verify.tape.replay import Replay

BITS = 128
SAMPLES = 6  # of each operator


def _tape(function: Callable[..., Any], x: Any) -> Tape:
    from verify.tape.recorders.torch_recorder import record

    return record(function, [x], known=KNOWN)


def _replayer(tape: Tape) -> Callable[[], object]:
    replay, x = Replay(tape), tape.inputs[0].array.tolist()
    return lambda: evaluate(replay, [x], digits=19, precision=BITS)


def _against_mpmath(torch: Any) -> Iterator[Ratio]:
    x, weights = torch.randn(1, 64), [torch.randn(64, 64) / 8 for _ in range(3)]
    rows = [[list(map(mpmath.mpf, row)) for row in weight.T.tolist()] for weight in weights]

    def network(x: Any) -> Any:
        for weight in weights:
            x = torch.tanh(x @ weight)
        return x

    def network_in_mpmath() -> object:
        y = list(map(mpmath.mpf, x[0].tolist()))
        for matrix in rows:
            y = [mpmath.tanh(sum(a * b for a, b in zip(row, y, strict=True))) for row in matrix]
        return y

    def entrywise(x: Any, module: Any = torch) -> Any:
        for _ in range(8):
            x = module.log1p(x * x) + module.sin(x) * module.exp(-x * x)
        return x

    pairs = {
        "a network of three layers of 64": (network, network_in_mpmath),
        "64 operators on 64 entries": (entrywise, lambda: [entrywise(mpmath.mpf(e), mpmath) for e in x[0].tolist()]),
    }
    for name, (function, loop) in pairs.items():
        with mpmath.workprec(BITS):
            ours, theirs = cpu_seconds(_replayer(_tape(function, x))), cpu_seconds(loop)
        yield Ratio(f"Replay of {name}", "a loop in mpmath", theirs / ours, 10, 30, f"{1e3 * ours:.2g} ms; {BITS} bits")


def _once(work: str, function: Callable[..., Any], x: Any, budget: float) -> Ratio:
    start = time.process_time()
    _replayer(_tape(function, x))()
    seconds, memory = time.process_time() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    detail = f"{seconds:.1f} s with the recording; this process has reached {memory:.1f} GB"
    return Ratio(
        f"Replay of {work}", f"{budget:g} s and 4 GB", max(seconds / budget, memory / 4), 1, None, detail, True
    )


def _large(torch: Any) -> Iterator[Ratio]:
    nn = torch.nn
    network = nn.Sequential(nn.Linear(500, 1000), nn.GELU(), nn.Linear(1000, 500))
    yield _once("an MLP with a million weights", network, torch.randn(1, 500), 5)
    if find_spec("transformers"):
        from transformers import GPT2Config
        from transformers.models.gpt2.modeling_gpt2 import GPT2Block

        block = GPT2Block(GPT2Config(n_layer=6, attn_implementation="eager"), layer_idx=0).eval()
        yield _once("a block of distilgpt2's shape on 8 tokens", block, torch.randn(1, 8, 768), 60)


def _growth(torch: Any) -> Iterator[Ratio]:
    def chain(length: int) -> Callable[[], object]:
        def function(x: Any) -> Any:
            for _ in range(length // 2):
                x = torch.sin(x) * 0.99
            return x

        return lambda: _replayer(_tape(function, torch.randn(1, 16)))()

    for what, measured in (("time", lambda work: cpu_seconds(work, rounds=2)), ("memory", peak_bytes)):
        ratio = measured(chain(5000)) / measured(chain(500))
        yield Ratio(f"Recording and replay of 5,000 operators, {what}", "500", ratio, must=13, at_most=True)


def _opinfo() -> Iterator[Ratio]:
    from benchmarks._operators import OUTCOMES, differentiated, lowered, replayed, survey

    for name, examine in (("replayed", replayed), ("replayed backward", differentiated), ("as layers", lowered)):
        names = survey(examine, SAMPLES)
        detail = ", ".join(f"{outcome}: {len(names[outcome])}" for outcome in reversed(OUTCOMES))
        share = len(names["disagrees"]) / sum(map(len, names.values()))
        yield Ratio(f"Torch's OpInfo operators, {name}: misread", "all of them", share, 0, detail=detail, at_most=True)


def measure() -> Iterator[Ratio]:
    if find_spec("torch"):
        import torch

        torch.manual_seed(0)
        for topic in (_against_mpmath, _growth, _large):
            yield from topic(torch)
        yield from _opinfo() if find_spec("expecttest") else ()
