"""Implementations of known quality, for testing the audit itself."""

import textwrap

import numpy as np

from verify import oracle
from verify.audit.cache import Cache
from verify.audit.dtypes import DTYPES
from verify.audit.judge import Judge
from verify.audit.operations import OPERATIONS
from verify.audit.samples import Sample
from verify.audit.target import find_target


def _floats(balls):
    return [_floats(entry) for entry in balls] if isinstance(balls, list) else float(balls)


def exact(name, disturb=lambda argument, array, dtype: array):
    """The oracle, rounded once. `disturb` may move each input first."""
    operation = OPERATIONS[name]

    def row(arrays, dtype):
        moved = [
            disturb(each, array.astype(float), dtype) for each, array in zip(operation.signature, arrays, strict=True)
        ]
        try:
            return _floats(oracle.evaluate(operation.oracle, [array.tolist() for array in moved], digits=18))
        except oracle.OutsideDomain:
            raise NotImplementedError("outside the domain") from None

    def function(*arguments):
        first = arguments[operation.batched[0]]
        rows = [
            row(
                [a[index] if each.batched else a for each, a in zip(operation.signature, arguments, strict=True)],
                first.dtype,
            )
            for index in range(len(first))
        ]
        return np.array(rows).astype(first.dtype)

    return function


def backward_stable(name, ulps=3):
    """The exact answer for inputs that are off by up to `ulps` in the last place of their largest entry."""

    def disturb(argument, array, dtype):
        noise = np.random.default_rng(list(array.tobytes()[:64])).uniform(-ulps, ulps, array.shape)
        noise = np.triu(noise) + np.triu(noise, 1).T if argument.kind.symmetric else noise
        return array + noise * argument.kind.spacing(array, DTYPES[dtype.name]) * array.any()

    return exact(name, disturb)


def judge_of(name, function, dtype="float64", framework="numpy", clamps=()):
    connection = find_target({"OPS": {name: function}, "FRAMEWORK": framework}).connect()
    return Judge(connection, OPERATIONS[name], DTYPES[dtype], clamps, Cache())


def sample(*arguments):
    return Sample(tuple(np.array(argument, dtype=float) for argument in arguments))


def cells(run, verdict, aspect=None):
    """The aspects and regions that have a verdict, such as "value/tiny"."""
    return {
        f"{result['aspect']}/{result['region']}"
        for result in run
        if result.verdict == verdict and aspect in (None, result["aspect"])
    }


def run_script(source, ops):
    """The script of a finding about functions, which expects to find them in OPS."""
    exec(source, {"OPS": ops})


def write_adapter(folder, source, name="adapter.py"):
    path = folder / name
    path.write_text(textwrap.dedent(source), encoding="utf-8")
    return path
