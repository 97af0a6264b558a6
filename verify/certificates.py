"""Writing certificates: from the arrays and fractions that a search holds to JSON and sidecar bytes."""

import hashlib
from collections.abc import Mapping
from fractions import Fraction
from typing import Any, TypedDict

import numpy as np
from flint import fmpq, fmpz

from verify import kernel


class Proof(TypedDict):
    rule: str
    evidence: Mapping[str, Any]


class Certificate(Proof):
    format: int
    statement: Mapping[str, Any]
    verdict: str


INLINE_ENTRIES = 1024


def proof(rule: str, **evidence: object) -> Proof:
    """A rule with its evidence: the part of a certificate that one rule hands to another."""
    return {"rule": rule, "evidence": evidence}


def certificate(statement: Mapping[str, object], verdict: str, by: Proof) -> Certificate:
    """A whole certificate. It may hold NumPy arrays and any exact numbers until it is encoded."""
    return {"format": kernel.FORMAT, "statement": dict(statement), "verdict": verdict, **by}


def exact(number: Any) -> str:
    """An integer, fraction or float as the exact rational that it is, such as "-3/4"."""
    if isinstance(number, (fmpq, fmpz)):
        return str(number)
    if isinstance(number, (int, np.integer)):
        return str(fmpz(int(number)))
    if isinstance(number, str):
        return str(kernel.rational(number))
    # FLINT prints integers of any length, which `str(int)` refuses to do.
    return str(fmpq(*number.as_integer_ratio()))


def encode(value: object) -> tuple[Any, dict[str, bytes]]:
    """The JSON form of a certificate or part of one, and its sidecars by SHA-256.

    Python integers stay integers, for counts and indices. Other numbers become exact strings, and arrays tensors.
    """
    sidecars: dict[str, bytes] = {}

    def tensor(array: Any) -> dict[str, object]:
        if array.dtype.kind not in "fi" or array.size <= INLINE_ENTRIES:
            return {"shape": list(array.shape), "values": [exact(entry) for entry in array.ravel().tolist()]}
        dtype = np.dtype(f"<{array.dtype.kind}{max(array.dtype.itemsize, 4)}")
        content = np.ascontiguousarray(array, dtype).tobytes()
        digest = hashlib.sha256(content).hexdigest()
        sidecars[digest] = content
        return {"shape": list(array.shape), "dtype": dtype.name, "sha256": digest}

    def walk(item: object) -> Any:
        if isinstance(item, (list, tuple)):
            return [entry if type(entry) is int else walk(entry) for entry in item]  # most entries are indices
        if item is None or isinstance(item, (str, int)):
            return item
        if isinstance(item, Mapping):
            return {key: walk(entry) for key, entry in item.items()}
        if isinstance(item, np.ndarray):
            return tensor(item)
        if isinstance(item, np.integer | np.bool_):
            return item.item()
        if isinstance(item, float | np.floating | Fraction | fmpq | fmpz):
            return exact(item)
        raise TypeError(f"a certificate cannot hold a {type(item).__name__}")

    return walk(value), sidecars


def submit(proposed: Mapping[str, object]) -> kernel.Accepted:
    """Encode a certificate and run the kernel on it. Raises `kernel.Rejected`."""
    encoded, sidecars = encode(proposed)
    return kernel.check(encoded, sidecars.__getitem__)


def accepted(proposed: Mapping[str, object]) -> bool:
    """Whether the kernel accepts a guess; for searches that have another to try."""
    try:
        submit(proposed)
    except kernel.Rejected:
        return False
    return True
