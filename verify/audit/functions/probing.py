"""Trying an entry of FUNCTIONS on a few typical inputs, so that a mistake in it is one clear error."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from verify.audit.dtypes import DTYPES
from verify.audit.functions.declared import LAWS, Function
from verify.audit.functions.domains import Domain, inferred
from verify.audit.functions.exact import Reference, Tapes, one_row
from verify.audit.functions.judging import function_judge
from verify.audit.functions.steering import steered_regions
from verify.audit.messages import Call, Description, Entry, Example, Fixed, Reply
from verify.audit.samples import Sample, Sampler
from verify.audit.target import Connection, Lost
from verify.errors import InputError
from verify.maps.formula import read_formula
from verify.maps.spaces import Box, read_space, require_shape
from verify.oracle import OutsideDomain
from verify.tape.balls import balls, floats, precision
from verify.tape.replay import Replay, Unjudged, slopes

MAX_ENTRIES = 2**14  # of one sample's arguments together, and of its result
MAX_JACOBIAN = 256
# From this many entries in a replay and its weights, fewer samples are drawn.
LARGE = 20_000
TRIES = 6
NEEDS_A_TRUTH = ("value", "gradient", "hessian")
EVERY_ASPECT = (*NEEDS_A_TRUTH, "batch", "shape", "mutation", "jump", *LAWS.values())


def _sentence(clause: object) -> str:
    text = str(clause).rstrip(".")
    return f"{text[0].upper()}{text[1:]}."


def _is_special(example: Example) -> bool:
    array = np.array(example["example"], dtype=float)
    return array.ndim == 2 and not isinstance(inferred(array[None]).space, Box)


def _readings(name: str, entry: Entry) -> Iterator[Function]:
    """An example is a batch or one sample. The likelier reading comes first, and the function's answers decide."""
    examples = [item for item in entry["inputs"] if not isinstance(item, str)]
    arrays = [np.array(example["example"]) for example in examples]
    may_be_batch = len({len(array) for array in arrays if array.ndim}) == 1
    is_likely_batch = any(array.ndim > 1 for array in arrays) and not any(map(_is_special, examples))
    for is_batch in [is_likely_batch, not is_likely_batch] if may_be_batch else [False]:
        domains, fixed = {}, list[Fixed]()
        for index, (argument, item) in enumerate(zip(entry["names"], entry["inputs"], strict=True)):
            if isinstance(item, str):
                domains[argument] = Domain(read_space(item, ends="inwards"))
                continue
            rows = np.array(item["example"])
            rows = rows if is_batch and rows.ndim else rows[None]
            if item["whole"] and not all(not isinstance(each, str) and each["whole"] for each in entry["inputs"]):
                fixed.append((index, rows[0].tolist(), item["whole"]))
            else:
                domains[argument] = inferred(rows.astype(float))
        formula = read_formula(entry["formula"]) if entry["formula"] else None
        output = read_space(entry["output"], ends="outwards") if entry["output"] else None
        yield Function(name, "", domains, tuple(fixed), tuple(entry["keys"]), formula, output)


class Probe:
    """One reading of an entry in one framework."""

    def __init__(self, connection: Connection, function: Function) -> None:
        self.connection, self.function = connection, function
        if (count := sum(math.prod(each.space.shape) for each in function.domains.values())) > MAX_ENTRIES:
            raise InputError(f"one sample has {count:,} entries; the limit is {MAX_ENTRIES:,}")
        self.dtype, self.failure, self.reply = "", "", Reply()
        self.samples: list[Sample] = []
        self.is_rowwise, self.unrecorded = False, Unjudged("", "")
        for dtype in ("float32", "float64"):
            if answered := self.answered(dtype):
                self.dtype, self.samples, self.reply = dtype, list(answered), next(iter(answered.values()))
        if self.dtype:
            self.find_shape()
            self.replay = self.recorded("function")

    def answered(self, dtype: str, part: str = "function") -> dict[Sample, Reply]:
        """The typical samples that get an answer, the finite ones first."""
        sampler = Sampler(self.function.operation(), DTYPES[dtype], 0)
        samples = [rows[0] for rows in sampler.batches(sampler.typical)][:TRIES]
        calls: list[Call] = [one_row(sample.arguments) | {"first": True} for sample in samples]
        replies = self.function.caller(self.connection, dtype, part).ask(calls)
        self.failure = next(reply.get("failed") or f"is unsupported: {reply.get('unsupported')}" for reply in replies)
        pairs = [pair for pair in zip(samples, replies, strict=True) if "value" in pair[1]]
        return dict(sorted(pairs, key=lambda pair: not np.isfinite(pair[1]["value"]).all()))

    def find_shape(self) -> None:
        """From a batch of a length that no axis has."""
        lengths = {length for domain in self.function.domains.values() for length in domain.space.shape}
        count = next(count for count in range(5, 99) if count not in {*lengths, *self.reply["shape"]})
        call: Call = {"arguments": [[array.tolist()] * count for array in self.samples[0].arguments]}
        shape = self.function.caller(self.connection, self.dtype).ask([call])[0].get("shape", [])
        size = math.prod(self.reply["shape"])
        self.is_rowwise = shape[:1] == [count] and math.prod(shape[1:]) == size
        # A batch that raises or takes another shape is a fault to report, if one row alone comes back as one.
        self.has_rows = self.is_rowwise or (self.reply["shape"][:1] == [1] and shape != self.reply["shape"])
        own = shape[1:] if self.is_rowwise else self.reply["shape"][self.has_rows :]
        self.function = replace(self.function, shape=tuple(own))

    def recorded(self, part: str) -> Replay | None:
        try:
            return Tapes(self.function.caller(self.connection, self.dtype, part)).at(self.samples[0]).plain
        except Unjudged as error:
            self.unrecorded = error
            return None

    @property
    def merit(self) -> tuple[bool, bool, bool]:
        is_recordable = bool(self.dtype) and (bool(self.replay) or self.unrecorded.kind in ("unknown", "random"))
        return self.is_rowwise, is_recordable, self.function.framework == "numpy"

    def check_parts(self) -> None:
        """That each law's function can be called, and gives the shape that it should."""
        function, size = self.function, math.prod(self.function.shape)
        first = math.prod(next(iter(function.domains.values())).space.shape)
        if not 0 < size <= MAX_ENTRIES:
            raise InputError(f"one sample's result has {size:,} entries; the limit is 1 to {MAX_ENTRIES:,}")
        for key, part, due in (
            ("inverse", "round-trip", first),
            ("log_det", "log_det", 1),
            ("same_as", "same_as", size),
        ):
            if key in function.keys:
                if not (answered := self.answered(self.dtype, part)):
                    raise InputError(f"its {key} {self.failure}")
                if (count := len(next(iter(answered.values()))["value"])) != due:
                    raise InputError(f"its {key} gives {count} numbers for one sample, in place of {due}")
        if "log_det" in function.keys and size != first:
            raise InputError(f"log_det needs a square Jacobian, and the function takes {first} numbers to {size}")
        if "log_det" in function.keys and first > MAX_JACOBIAN:
            raise InputError(f"log_det is judged for up to {MAX_JACOBIAN} entries, and the first argument has {first}")
        if "same_as" in function.keys and not self.recorded("same_as"):
            raise InputError(f"its same_as must be a function that can be replayed, but {self.unrecorded}")
        if function.output:
            if not function.output.shape and function.shape:
                assert isinstance(function.output, Box)
                self.function = replace(function, output=Box(function.output.sides * size, function.shape))
            elif math.prod(function.output.shape) != size:
                raise InputError(f"its output {function.output} does not fit a result of shape {function.shape}")
            else:
                require_shape(function.output, function.shape)

    def doubt_about_reference(self) -> str:
        """Why the reference can judge nothing, if so. One that computes in floats has no slope over a short step."""
        reference, errors = Reference(self.function.caller(self.connection, self.dtype, "reference")), []
        for sample in self.samples:
            oracle, direction = reference.near(sample), [np.abs(array) + 1 for array in sample.arguments]
            inputs = list(map(balls, sample.arguments))
            try:
                with precision(1400):
                    count = len(oracle(*inputs))
                    long, short = (
                        floats(slopes(lambda x, f=oracle: [np.array(f(*x))], inputs, [direction], bits)[0])  # type: ignore[misc]
                        for bits in (24, 90)
                    )
            except (Unjudged, OutsideDomain) as error:
                errors.append(error)
                continue
            if count != (size := math.prod(self.function.shape)):
                raise InputError(f"its reference gives {count} numbers for one sample, and the function {size}")
            if np.abs(long - short).max() <= 1e-3 * np.abs(long).max() + 1e-5:
                return ""
            errors.append(Unjudged("unsteady", "the reference computes in floats: it must use mpmath throughout"))
        if doubts := [error for error in errors if isinstance(error, Unjudged) and error.kind == "unsteady"]:
            return _sentence(doubts[0])
        raise InputError(f"{errors[0]}, on every typical input. It gets one sample, as mpmath numbers in nested lists")

    def unsteadiness(self) -> str:
        """Why two calls need not agree, if so."""
        again = self.answered(self.dtype)
        if self.reply["has_state"]:
            return "The function changes its own weights when called. Call it once on real data before the audit."
        if self.unrecorded.kind == "random":
            return _sentence(self.unrecorded)
        if not again or not np.array_equal(next(iter(again.values()))["value"], self.reply["value"], equal_nan=True):
            return "The function gives another result each time that it is called on the same input."
        return ""

    def has_gradient(self) -> bool:
        weights, moving = np.ones((1, *self.function.shape)).tolist(), list(range(len(self.function.domains)))
        call = one_row(self.samples[0].arguments) | {"wrt": moving, "weights": weights, "power": 1, "directions": []}
        (reply,) = self.function.caller(self.connection, self.dtype).ask([call])
        return any(part is not None for part in reply.get("gradient", []))

    def left_out(self, untaped: str) -> dict[str, str]:
        function, reasons = self.function, dict[str, str]()
        if function.framework == "numpy":
            reasons |= dict.fromkeys(NEEDS_A_TRUTH[1:], "A NumPy function has no derivatives.")
        elif "float" not in self.reply["dtype"]:
            reasons |= dict.fromkeys((*NEEDS_A_TRUTH[1:], "shape"), "The result is no array of floats.")
        elif untaped and not self.has_gradient():
            reasons |= dict.fromkeys(NEEDS_A_TRUTH[1:], f"No gradient comes back. {untaped}")
        if untaped:
            reasons["jump"] = untaped
            needing = f"{untaped} Give it a reference, or a same_as that can be recorded."
            reasons = ({} if function.truth else dict.fromkeys(NEEDS_A_TRUTH, needing)) | reasons
        if not self.has_rows:
            reasons |= dict.fromkeys(("batch", "shape"), "The result has no batch axis.")
        return reasons

    def finished(self, dtypes: Sequence[str]) -> Function:
        untaped, replay = "" if self.replay else _sentence(self.unrecorded), self.replay
        if unsteady := self.unsteadiness():
            return replace(self.function, left_out=dict.fromkeys(EVERY_ASPECT, unsteady))
        self.check_parts()
        keys = self.function.keys
        truth = next((key for key in ("reference", "same_as") if key in keys), "replay" if replay else "")
        size = replay.size + sum(array.size for array in replay.given.values()) if replay else 0
        self.function = replace(self.function, truth=truth, is_recorded=bool(replay), is_large=size > LARGE)
        self.function = replace(self.function, steered=steered_regions(replay.tape) if replay else ())
        function_judge(self.connection, self.function, DTYPES[self.dtype])  # a formula must fit the shapes
        if truth == "reference" and not self.function.formula and (doubt := self.doubt_about_reference()):
            return replace(self.function, left_out=dict.fromkeys(EVERY_ASPECT, doubt))
        refusals = {}
        for dtype in dtypes:
            if dtype not in self.reply["setting"]["available"]:
                refusals[dtype] = f"The target does not take {dtype}."
            elif not self.answered(dtype):
                refusals[dtype] = f"The function does not take {dtype}: it {self.failure}"
        return replace(self.function, refusals=refusals, left_out=self.left_out(untaped))


def _frameworks(entry: Entry, description: Description) -> list[str]:
    if description["framework"]:
        return [description["framework"]]
    shown = [item["framework"] for item in entry["inputs"] if not isinstance(item, str)]
    settled: list[str] = [name for name in ("torch", "jax") if name in shown]
    return settled or list(dict.fromkeys([*description["imported"], "numpy", "torch"]))


def _best_probe(connection: Connection, name: str, entry: Entry, description: Description) -> Probe:
    probes = []
    for framework in _frameworks(entry, description):
        for reading in _readings(name, entry):
            probes.append(Probe(connection, replace(reading, framework=framework)))
            if all(probes[-1].merit[:2]):
                return probes[-1]
    if working := [probe for probe in probes if probe.dtype]:
        return max(working, key=lambda probe: probe.merit)
    first = probes[0].function
    given = " and ".join(f"{name} of shape {(1, *each.space.shape)}" for name, each in first.domains.items())
    raise InputError(
        f"it {probes[0].failure}. It was called in {first.framework} with {given}: "
        "each argument has a leading batch axis"
    )


def declare(
    connection: Connection, name: str, description: Description, dtypes: Sequence[str]
) -> tuple[Function, Reply]:
    """The function, and a reply that tells of its framework."""
    try:
        with np.errstate(all="ignore"):
            probe = _best_probe(connection, name, description["functions"][name], description)
            return probe.finished(dtypes), probe.reply
    except InputError as error:
        raise InputError(f"{name}: {error}") from None
    except Lost as lost:
        raise InputError(f"{name}: on a typical input, {lost}. A slow function needs --timeout") from None
