"""Requests to the target about one function in one dtype."""

import json
from collections.abc import Sequence
from dataclasses import dataclass

from verify.audit.messages import Call, Patch, Reply, Request
from verify.audit.target import Connection
from verify.tape import wire
from verify.tape.data import Tape
from verify.tape.primitives import KNOWN
from verify.tape.replay import Unjudged

KNOWN_NAMES = " ".join(sorted(name for name in KNOWN if not name.startswith("jax::")))


@dataclass(frozen=True)
class Caller:
    """`template` is a request without calls."""

    connection: Connection
    template: Request

    def but(self, changes: Request) -> "Caller":
        return Caller(self.connection, self.template | changes)

    def ask(self, calls: Sequence[Call]) -> list[Reply]:
        texts, derivatives = list(map(json.dumps, calls)), any("wrt" in call for call in calls)
        return self.connection.ask(self.template | {"calls": texts, "derivatives": derivatives}) if calls else []

    def tapes(self, calls: Sequence[Call], patch: Patch | None = None) -> list[Tape]:
        """Raises `Unjudged` for a target that cannot be recorded."""
        changes: Request = {"known": KNOWN_NAMES, "patch": patch} if patch else {"known": KNOWN_NAMES}
        replies = self.but(changes).ask(calls)
        for reply in replies:
            if "tape" not in reply:
                raise Unjudged("unreadable", reply.get("unsupported") or f"the function {reply['failed']}")
        return [wire.decode(reply["tape"]) for reply in replies]
