"""A table on disk that survives being stopped at any moment."""

import json
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any


class Journal:
    """One JSON pair of key and value to a line. A line that was cut short is ignored.

    Without `resume` it starts empty, but the old file lasts until the first record: a mistyped command loses nothing.
    """

    def __init__(self, path: Path, resume: bool) -> None:
        self.path = path
        self._mode = "a" if resume else "w"
        self._earlier: dict[str, object] = {}
        if resume and path.is_file():
            with path.open("rb") as lines:
                for line in lines:
                    with suppress(ValueError, TypeError, RecursionError):
                        key, value = json.loads(line)
                        self._earlier[str(key)] = value

    def __iter__(self) -> Iterator[str]:
        return iter(self._earlier)

    def get(self, key: str) -> Any:
        """What an earlier run recorded, or None."""
        return self._earlier.get(key)

    def record(self, key: str, value: object) -> None:
        with self.path.open(self._mode, encoding="utf-8") as file:
            # The line break goes first, to end a line that was cut short.
            file.write("\n" + json.dumps([key, value]))
        self._mode = "a"
