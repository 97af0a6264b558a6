"""What an audit will cover: the target's declarations, checked, and narrowed by the user's filters."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from fnmatch import fnmatchcase
from typing import Any

from verify.audit.aspects import ASPECTS, FUNCTION_ASPECTS
from verify.audit.cache import Cache
from verify.audit.clamps import Clamp, read_clamps
from verify.audit.dtypes import DTYPES, find_dtype
from verify.audit.functions import laws
from verify.audit.functions.declared import Function
from verify.audit.functions.domains import THRESHOLDS
from verify.audit.functions.judging import function_judge
from verify.audit.functions.jumps import Jumps
from verify.audit.functions.probing import declare
from verify.audit.judge import Judge
from verify.audit.messages import Description
from verify.audit.operations import OPERATIONS, Operation, find_operation, matching
from verify.audit.samples import MIXED_REGION, regions_of
from verify.audit.target import Connection, Target, close_worker
from verify.errors import InputError
from verify.names import shortened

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
    """`description` is what the target says of itself. `supported` are the dtypes that it can take.

    Those of the `operations` that are not listed ones are among the `functions`. `aspects` are those asked for.
    """

    target: Target
    description: Description
    operations: tuple[str, ...]
    dtypes: tuple[str, ...]
    supported: tuple[str, ...]
    clamps: tuple[Clamp, ...]
    # The globs by which the user chose operations, and the dtypes.
    asked: tuple[Sequence[str], Sequence[str]]
    functions: Mapping[str, Function] = field(default_factory=dict)
    aspects: tuple[str, ...] = ASPECTS + FUNCTION_ASPECTS

    def has_dropped(self, op: str, dtype: str) -> bool:
        """Whether the user's filters admit this pair, and the target does not declare it."""
        globs, dtypes = self.asked
        is_asked = any(_admits(glob, op) for glob in globs) and dtype in dtypes
        return is_asked and (op not in self.operations or dtype not in self.dtypes)

    def operation(self, op: str) -> Operation:
        return self.functions[op].operation() if op in self.functions else OPERATIONS[op]

    def framework(self, op: str) -> str:
        return self.functions[op].framework if op in self.functions else self.description["framework"]

    def refusal(self, op: str, dtype: str) -> str:
        """Why the target cannot compute this in that dtype, if so."""
        if dtype not in self.supported:
            return f"The target does not take {dtype}."
        return self.functions[op].refusals.get(dtype, "") if op in self.functions else ""

    def aspects_of(self, op: str) -> dict[str, str]:
        """Those asked for that the operation has. One that cannot be judged comes with the reason."""
        if function := self.functions.get(op):
            found = {aspect: function.left_out.get(aspect, "") for aspect in (*ASPECTS, "jump", *function.laws)}
        else:
            underived = "A NumPy adapter has no derivatives." * (self.framework(op) == "numpy")
            found = dict.fromkeys(ASPECTS, "") | dict.fromkeys(("gradient", "hessian"), underived)
        return {aspect: reason for aspect, reason in found.items() if aspect in self.aspects}

    def judges(self, connection: Connection, op: str, dtype: str, cache: Cache) -> dict[str, Judge]:
        """That of the values, and that of each further aspect which has its own."""
        if op not in self.functions:
            return {"value": Judge(connection, OPERATIONS[op], DTYPES[dtype], self.clamps, cache)}
        judge = function_judge(connection, self.functions[op], DTYPES[dtype])
        of_laws = {aspect: laws.JUDGES[aspect](judge) for aspect in judge.function.laws}
        return {"value": judge, "jump": Jumps(judge), **of_laws}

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

    def cells(self, op: str, dtype: str) -> Iterator[tuple[str, str]]:
        """Aspects and regions. What the target cannot do at all has one cell, in `typical`, that says so."""
        regions = [region.name for region in regions_of(self.operation(op), DTYPES[dtype])]
        aspects, is_refused = self.aspects_of(op), bool(self.refusal(op, dtype))
        for aspect in list(aspects)[: 1 if is_refused else None]:
            if aspects[aspect] or is_refused:
                yield aspect, regions[0]
            elif aspect == "jump":
                yield aspect, THRESHOLDS.name
            else:
                yield from ((aspect, region) for region in regions + [MIXED_REGION.name] * (aspect == "batch"))


def _words(given: Any) -> list[Any]:
    """One word, several separated by commas, or a list of those."""
    if not isinstance(given, str) and isinstance(given, Iterable):
        return [word for entry in given for word in _words(entry)]
    return [word for word in given.split(",") if word.strip()] or [given] if isinstance(given, str) else [given]


def _admits(glob: str, name: str) -> bool:
    """A glob admits the names that it matches, and those that it begins, as `spd` does `spd.log`."""
    word, name = glob.strip().lower(), name.lower()
    return name == word or fnmatchcase(name, word) or name.startswith(f"{word}.")


def _read_aspects(given: Any) -> tuple[str, ...]:
    known = ASPECTS + FUNCTION_ASPECTS
    words = [str(word).strip().lower().replace("_", "-") for word in _words(given)] if given else known
    for word in words:
        if word not in known:
            close = get_close_matches(word[:40], known, 1)
            hint = f"Did you mean {close[0]}?" if close else f"The aspects are {', '.join(known)}."
            raise InputError(f"unknown aspect {shortened(word, 40)!r}. {hint}")
    return tuple(aspect for aspect in known if aspect in words)


def make_plan(target: Target, ops: Any = None, dtypes: Any = None, aspects: Any = None) -> Plan:
    """Starts the target and tries its functions, so a missing library or a broken adapter is refused here."""
    globs = list(map(str, _words(ops))) if ops else ["*"]
    asked, chosen_aspects = [find_dtype(name).name for name in _words(dtypes)] if dtypes else [], _read_aspects(aspects)
    connection = target.connect()
    description = connection.describe()
    own = list(description["functions"])
    try:
        declared = matching(find_operation(name).name for name in description["ops"] + description["layers"]) + own
        available = description["available"] if description["framework"] else list(DTYPES)
        named = [find_dtype(name).name for name in _words(description["dtypes"] or available)]
        clamps = read_clamps(description["clamps"])
    except InputError as error:
        raise InputError(f"{target.name}: {error}") from None
    unmatched = [glob for glob in globs if not any(_admits(glob, name) for name in own)]
    operations = [name for name in declared if any(_admits(glob, name) for glob in globs)]
    if operations or not own:
        matching(unmatched)  # refuses a glob that matches nothing at all
    if not operations:
        raise InputError(f"{target.name} has no operation that --ops matches. It has {', '.join(declared)}")
    chosen = tuple(dict.fromkeys(asked or [name for name in DEFAULT_DTYPES if name in named] or named))
    functions = {}
    for name in (name for name in operations if name in own):
        functions[name], reply = declare(connection, name, description, chosen)
        description = description | {"settings": reply["setting"]["settings"]}
    supported = tuple(name for name in named if name in available)
    filters = globs, asked or DEFAULT_DTYPES
    plan = Plan(target, description, tuple(operations), chosen, supported, clamps, filters, functions, chosen_aspects)
    if not (having := tuple(op for op in operations if plan.aspects_of(op))):
        raise InputError(f"nothing in {target.name} has the aspect {' or '.join(chosen_aspects)}")
    return replace(plan, operations=having)
