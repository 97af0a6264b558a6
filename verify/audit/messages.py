"""The plain data that passes between an audit and its worker, whose side is `worker/calls.py`.

Arrays travel as nested lists of floats on the way there, and flat on the way back.
"""

from typing import Any, Required, TypeAlias, TypedDict

Nested: TypeAlias = "float | list[Nested]"
Flat: TypeAlias = list[float]


class Call(TypedDict, total=False):
    """With `wrt`, it asks for the gradient of Σ weights·f^power, and for the Hessian times each direction.

    With `projector`, the result y has that many rows, and f stands for y yᵀ. With `bits`, it asks a reference for its
    value at that precision. The `first` call of a function also asks about the framework.
    """

    arguments: Required[list[Nested]]
    wrt: list[int]
    weights: Nested
    power: int
    projector: int
    directions: list[list[Nested]]
    bits: int
    first: bool


class Patch(TypedDict):
    """`new` in place of `old`, so many characters from the file's `start`. `helper` defines the names that it needs."""

    file: str
    start: int
    old: str
    new: str
    helper: str


# An integer argument, which is the same in every sample: its place, its entries and its dtype.
Fixed: TypeAlias = tuple[int, Any, str]


class Request(TypedDict, total=False):
    """Each call travels as JSON text, so that a repeated audit can pass it on without reading its numbers.

    For an entry of FUNCTIONS, `part` is a key of it or "round-trip". With `known`, the names of the operators that we
    replay, each call asks for its tape, which is recorded with the rewrite in `patch`.
    """

    op: str
    dtype: str
    batched: list[bool]
    calls: list[str]
    derivatives: bool
    part: str
    fixed: list[Fixed]
    framework: str
    slow: bool
    known: str
    patch: Patch
    digest: str


class Reply(TypedDict, total=False):
    """A value, or derivatives, or why there is neither. `failed` completes the sentence "It …"."""

    value: Flat
    shape: list[int]
    dtype: str
    changed: list[tuple[int, Nested]]
    # None for an argument that no gradient reaches.
    gradient: list[Flat | None]
    products: list[list[Flat | None]]
    tape: dict[str, Any]
    exact: list[str | None]
    setting: dict[str, Any]
    has_state: bool
    unsupported: str
    failed: str
    restart: bool
    compiled: bool
    digest: str


class Sources(TypedDict):
    """Which copy of the code was loaded.

    `paths` has the place of each package that the adapter imports. `folders` are those beside the adapter that gave a
    module, each with whether it can stand first on `sys.path`. `own` has a hash for each file read that is not
    installed, and `installed` one for all the others.
    """

    paths: dict[str, str]
    folders: dict[str, bool]
    own: dict[str, str]
    installed: str


class Example(TypedDict):
    """`whole` is the dtype of an array of integers or truth values, and empty for floats."""

    example: Nested
    whole: str
    framework: str


class Entry(TypedDict):
    """An entry of FUNCTIONS: its inputs and their names, the keys that it has, and those that are texts."""

    inputs: list[str | Example]
    names: list[str]
    keys: list[str]
    formula: str
    output: str


class Description(TypedDict):
    """What a target says of itself. `dtypes` and `clamps` are as the user wrote them, and not yet checked."""

    framework: str
    ops: list[str]
    layers: list[str]
    functions: dict[str, Entry]
    # Where the framework is not declared, it is empty and these are the likely ones.
    imported: list[str]
    dtypes: Any
    available: list[str]
    clamps: Any
    settings: dict[str, str | bool]
    versions: dict[str, str]
    sources: Sources
