"""The plain data that passes between an audit and its worker, whose side is `worker/calls.py`.

Arrays travel as nested lists of floats on the way there, and flat on the way back.
"""

from typing import Any, Required, TypeAlias, TypedDict

Nested: TypeAlias = "float | list[Nested]"
Flat: TypeAlias = list[float]


class Call(TypedDict, total=False):
    """With `wrt`, it asks for the gradient of Σ weights·f^power, and for the Hessian times each direction.

    With `projector`, the result y has that many rows, and f stands for y yᵀ.
    """

    arguments: Required[list[Nested]]
    wrt: list[int]
    weights: Nested
    power: int
    projector: int
    directions: list[list[Nested]]


class Request(TypedDict, total=False):
    """Each call travels as JSON text, so that a repeated audit can pass it on without reading its numbers."""

    op: Required[str]
    dtype: Required[str]
    batched: Required[list[bool]]
    calls: Required[list[str]]
    derivatives: Required[bool]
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


class Description(TypedDict):
    """What a target says of itself. `dtypes` and `clamps` are as the user wrote them, and not yet checked."""

    framework: str
    ops: list[str]
    layers: list[str]
    dtypes: Any
    available: list[str]
    clamps: Any
    settings: dict[str, str | bool]
    versions: dict[str, str]
    sources: Sources
