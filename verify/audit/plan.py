"""What an audit will cover: the target's declarations, checked, and narrowed by the user's filters."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from verify.audit.aspects import ASPECTS
from verify.audit.clamps import Clamp, read_clamps
from verify.audit.dtypes import Dtype, find_dtype
from verify.audit.messages import Description
from verify.audit.operations import Operation, find_operation, matching
from verify.audit.samples import MIXED_REGION, regions_of
from verify.audit.target import Connection, Target, close_worker
from verify.errors import InputError

DEFAULT_DTYPES = ("float64", "float32")


def cell_id(op: str, dtype: str, aspect: str, region: str) -> str:
    return f"{op}/{dtype}/{aspect}/{region}"


def _differences(planned: Description, found: Description) -> list[str]:
    """The libraries and the user's own modules that are not the same in both."""

    def identities(description: Description) -> dict[str, str]:
        modules = {path: digest for path, digest in description["sources"]["own"].items() if path.endswith(".py")}
        versions = description["versions"].items()
        return modules | {f"the version of {name}": version for name, version in versions if name != "python"}

    return sorted({name for name, _ in identities(planned).items() ^ identities(found).items()})


@dataclass(frozen=True)
class Plan:
    """`description` is what the target says of itself. `supported` are the dtypes that it can take."""

    target: Target
    description: Description
    operations: tuple[str, ...]
    dtypes: tuple[str, ...]
    supported: tuple[str, ...]
    clamps: tuple[Clamp, ...]
    # The operations that the user chose, or None for all; and the dtypes.
    asked: tuple[Sequence[str] | None, Sequence[str]]

    def has_dropped(self, op: str, dtype: str) -> bool:
        """Whether the user's filters admit this pair, and the target does not declare it."""
        ops, dtypes = self.asked
        return (
            (ops is None or op in ops) and dtype in dtypes and (op not in self.operations or dtype not in self.dtypes)
        )

    def connect(self) -> Connection:
        """To the code that was planned for. A process that has run since an earlier audit may hold another copy."""
        for _ in range(2):
            connection = self.target.connect()
            if not (differences := _differences(self.description, connection.describe())):
                return connection
            close_worker()
        raise InputError(
            f"{self.target.name} no longer loads the code that it did when the audit began: {differences[0]} differs. "
            "Audit again once it stays unchanged, and give every machine of a cluster the same copy"
        )

    def cells(self, operation: Operation, dtype: Dtype) -> Iterator[tuple[str, str]]:
        """Aspects and regions. What the target cannot do at all has one cell, in `typical`, that says so."""
        regions = [region.name for region in regions_of(operation, dtype)]
        for aspect in ASPECTS if dtype.name in self.supported else ASPECTS[:1]:
            underived = aspect in ("gradient", "hessian") and self.description["framework"] == "numpy"
            if underived or dtype.name not in self.supported:
                yield aspect, regions[0]
            else:
                yield from ((aspect, region) for region in regions + [MIXED_REGION.name] * (aspect == "batch"))


def _words(given: Any) -> list[Any]:
    """One word, several separated by commas, or a list of those."""
    if not isinstance(given, str) and isinstance(given, Iterable):
        return [word for entry in given for word in _words(entry)]
    return [word for word in given.split(",") if word.strip()] or [given] if isinstance(given, str) else [given]


def make_plan(target: Target, ops: Any = None, dtypes: Any = None) -> Plan:
    """Starts the target, so a missing library or a broken adapter is refused here."""
    wanted = matching(map(str, _words(ops))) if ops else None
    asked = [find_dtype(name).name for name in _words(dtypes)] if dtypes else []
    description = target.connect().describe()
    try:
        declared = matching(find_operation(name).name for name in description["ops"] + description["layers"])
        named = [find_dtype(name).name for name in _words(description["dtypes"] or description["available"])]
        clamps = read_clamps(description["clamps"])
    except InputError as error:
        raise InputError(f"{target.name}: {error}") from None
    operations = [name for name in declared if wanted is None or name in wanted]
    if not operations:
        raise InputError(f"{target.name} has no operation that --ops matches. It has {', '.join(declared)}")
    supported = [name for name in named if name in description["available"]]
    chosen = asked or [name for name in DEFAULT_DTYPES if name in named] or named
    return Plan(
        target,
        description,
        tuple(operations),
        tuple(dict.fromkeys(chosen)),
        tuple(supported),
        clamps,
        (wanted, asked or DEFAULT_DTYPES),
    )
