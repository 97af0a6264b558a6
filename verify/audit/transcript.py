"""Repeating an audit at the cost of the target's own calls.

An audit is a function of the target's answers. So every call of an earlier audit is made again, and if each answer is
the same to the last bit, so is the outcome. No answer of the target is ever taken from the cache.
"""

import hashlib
import json
from collections.abc import Callable
from typing import Any

from verify.audit import cache
from verify.audit.messages import Description, Reply, Request
from verify.audit.target import Connection, Lost


class Recorder:
    def __init__(self, connection: Connection) -> None:
        self.connection = connection
        self.exchanges: list[tuple[Request, str]] = []
        self.complete = True

    def describe(self) -> Description:
        return self.connection.describe()

    def ask(self, request: Request) -> list[Reply]:
        try:
            *replies, summary = self.connection.ask(request | {"digest": "too"})
        except Lost:
            self.complete = False
            raise
        self.exchanges.append((request, summary["digest"]))
        return replies


def _answers_alike(connection: Connection, exchanges: list[Any]) -> bool:
    try:
        return all(
            connection.ask(request | {"digest": "alone"})[0]["digest"] == digest for request, digest in exchanges
        )
    except Lost:
        return False


def unless_unchanged(
    setting: Any, connection: Connection, audit: Callable[[Connection], dict[str, Any]]
) -> dict[str, Any]:
    """`audit(connection)`, or its earlier outcome. `setting` is all that this depends on, but for the answers."""
    name = hashlib.sha256(json.dumps(setting).encode()).hexdigest()[:32]
    if body := cache.read(name):
        earlier = json.loads(body)
        if _answers_alike(connection, earlier["exchanges"]):
            return dict(earlier["outcome"])
    recorder = Recorder(connection)
    outcome = audit(recorder)
    if recorder.complete:
        cache.write(name, json.dumps({"exchanges": recorder.exchanges, "outcome": outcome}).encode())
    return outcome
