"""An entry of FUNCTIONS once it has been tried: what it takes and gives, and which of its aspects can be judged."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from verify.audit.caller import Caller
from verify.audit.declaration import Operation
from verify.audit.functions.domains import Domain, family
from verify.audit.kinds import Argument, Kind
from verify.audit.messages import Fixed, Request
from verify.audit.named_spaces import has_equations
from verify.audit.target import Connection
from verify.maps.formula import Formula
from verify.maps.spaces import NamedSpace, Space

# The aspect that each key of an entry adds.
LAWS = {"inverse": "round-trip", "log_det": "log-det", "output": "output"}
QUATERNIONS = NamedSpace("sphere", (4,))


@dataclass(frozen=True)
class Function:
    """`truth` is "replay", "reference", "same_as", or empty where only the laws and the target's own answers judge.

    `shape` is that of one sample's result. `refusals` has the dtypes that it does not take, and `left_out` the aspects
    that cannot be judged, each with the reason.
    """

    name: str
    framework: str
    domains: Mapping[str, Domain]
    fixed: tuple[Fixed, ...]
    keys: tuple[str, ...]
    formula: Formula | None = None
    output: Space | None = None
    shape: tuple[int, ...] = ()
    truth: str = ""
    is_recorded: bool = False
    steered: tuple[str, ...] = ()
    is_large: bool = False
    refusals: Mapping[str, str] = field(default_factory=dict)
    left_out: Mapping[str, str] = field(default_factory=dict)

    @property
    def laws(self) -> list[str]:
        return [aspect for key, aspect in LAWS.items() if key in self.keys]

    def operation(self, shape: tuple[int, ...] | None = None, result: Kind | None = None) -> Operation:
        """That of the function itself, or of a law, whose result has another `shape`."""
        domains, shape = list(self.domains.values()), self.shape if shape is None else shape
        batches = 2 if self.is_large else 4 if len(domains) == 1 else 5
        # Where intent is stated and the result is a unit quaternion, q and −q are both right.
        either_sign = shape == (4,) and self.output == QUATERNIONS and self.truth != "replay"
        return Operation(
            self.name,
            tuple(Argument(name, domain.kind, "argument") for name, domain in self.domains.items()),
            result or Kind("array", len(shape), any_basis=either_sign),
            family(self.name, domains, self.steered, batches),
            "a function of the adapter's own",
            result_shape=lambda arguments: shape,
            # Rounding puts such a point off its space by an ulp of 1, and a result may show that much.
            floor=float(any(has_equations(domain.space) for domain in domains)),
        )

    def caller(self, connection: Connection, dtype: str, part: str = "function") -> Caller:
        request: Request = {"op": self.name, "dtype": dtype, "part": part, "framework": self.framework}
        # What is set against its plain form has often been compiled, which takes its time at each new shape.
        return Caller(connection, request | {"fixed": list(self.fixed), "slow": "same_as" in self.keys})
