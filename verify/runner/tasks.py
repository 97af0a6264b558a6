"""The unit of work."""

import hashlib
import pickle
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import PurePath
from types import SimpleNamespace
from typing import Any


class _Hashing(pickle.Pickler):
    def reducer_override(self, item: object) -> Any:
        """Python 3.13 pickles a path as the pieces that it was joined from, so equal paths would differ."""
        return (str, (str(item),)) if isinstance(item, PurePath) else NotImplemented


@dataclass(frozen=True)
class Task:
    """`work` takes a seed. It is picklable and, if the task is `resumable`, holds all that its outcome depends on."""

    id: str
    work: Callable[[int], Any]
    resumable: bool = True

    def seed(self, run_seed: int) -> int:
        """A 63-bit seed that depends on the run's seed and this id alone, not on order or on who runs the task."""
        digest = hashlib.sha256(ascii((run_seed, self.id)).encode()).digest()
        return int.from_bytes(digest[:8]) >> 1

    def fingerprint(self, setting: object) -> str | None:
        """Its key in the journal, which changes with any argument. None for work that must be done again."""
        if not self.resumable:
            return None
        digest = hashlib.sha256(ascii((setting, self.id)).encode())
        try:
            _Hashing(SimpleNamespace(write=digest.update)).dump(self.work)
        except (pickle.PicklingError, AttributeError, TypeError):
            return None
        return digest.hexdigest()


class TaskError(RuntimeError):
    """A task crashed, and the command cannot go on without it."""
