"""Oracle values on disk, one file per operation, dtype and seed.

A file is replaced whole by a rename, so that two runs cannot mix their writes, and carries a checksum, so that a
damaged one is ignored. Its name holds a hash of the code that computed it. The cache only ever saves time.
"""

import contextlib
import hashlib
import os
import sys
import tempfile
from collections.abc import Callable
from functools import cache
from itertools import islice
from pathlib import Path

import numpy as np

from verify.audit.dtypes import Array

KEY_BYTES = 16
MAX_ENTRIES = 50_000
MAX_FOLDER_BYTES = 2**30
COMPILED = "compiled-by-jax"
SOURCES = (
    "oracle/*.py",
    "audit/*.py",
    "audit/functions/*.py",
    "tape/**/*.py",
    "audit/manifolds/*.py",
    "audit/regions/*.py",
    "reference/*.py",
    "audit/worker/*.py",
)


def folder() -> Path | None:
    """$VERIFY_CACHE, where an empty value turns the cache off; otherwise the user's cache folder."""
    if "VERIFY_CACHE" in os.environ:
        return Path(os.environ["VERIFY_CACHE"]) if os.environ["VERIFY_CACHE"] else None
    return Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"), "layerproof")


@cache
def _code() -> str:
    package, digest = Path(__file__).parents[1], hashlib.sha256(np.__version__.encode())
    for path in sorted(path for glob in SOURCES for path in package.glob(glob)):
        digest.update(path.read_bytes())
    return digest.hexdigest()[:16]


def read(name: str) -> bytes:
    """Empty if the file is missing or damaged."""
    if home := folder():
        with contextlib.suppress(OSError):
            content = (home / f"{_code()}-{name}.cache").read_bytes()
            if hashlib.sha256(content[32:]).digest() == content[:32]:
                return content[32:]
    return b""


def write(name: str, body: bytes) -> None:
    if home := folder():
        with contextlib.suppress(OSError):
            home.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(dir=home, prefix="writing-") as scratch:
                Path(scratch, "file").write_bytes(hashlib.sha256(body).digest() + body)
                os.replace(Path(scratch, "file"), home / f"{_code()}-{name}.cache")


def jax_settings() -> dict[str, str]:
    """The environment in which JAX keeps what it compiles, under a hash of the program, its options and the device.

    Those files are machine code, so the folder is used only if nobody else can write to it.
    """
    if home := folder():
        with contextlib.suppress(OSError):
            compiled = home.absolute() / COMPILED
            compiled.mkdir(mode=0o700, parents=True, exist_ok=True)
            status = compiled.lstat()
            if sys.platform == "win32" or (status.st_uid == os.getuid() and not status.st_mode & 0o022):
                return {"JAX_COMPILATION_CACHE_DIR": str(compiled), "JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS": "0"}
    return {}


def trim() -> None:
    """Delete our oldest files while the folder is over its limit."""
    if home := folder():
        with contextlib.suppress(OSError):
            ours = [*home.glob("[0-9a-f]" * 16 + "-*.cache"), *home.glob(f"{COMPILED}/*-cache")]
            files = [(path.stat(), path) for path in ours]
            total = 0
            for status, path in sorted(files, key=lambda file: -file[0].st_mtime):
                total += status.st_size
                if total > MAX_FOLDER_BYTES:
                    path.unlink()


def _decode(body: bytes) -> dict[bytes, Array]:
    """The layout is a count, the keys, each entry's length, and all the numbers."""
    count = int.from_bytes(body[:8], "little")
    ends = np.frombuffer(body, "<i8", count, 8 + count * KEY_BYTES).cumsum().tolist()
    numbers = np.frombuffer(body, "<f8", offset=8 + count * (KEY_BYTES + 8))
    keys = (body[8 + index * KEY_BYTES : 8 + (index + 1) * KEY_BYTES] for index in range(count))
    return {key: numbers[start:end] for key, start, end in zip(keys, [0, *ends], ends, strict=False)}


def _encode(entries: dict[bytes, Array]) -> bytes:
    lengths = np.array([len(numbers) for numbers in entries.values()], "<i8")
    numbers = (entry.astype("<f8").tobytes() for entry in entries.values())
    return b"".join([len(entries).to_bytes(8, "little"), *entries, lengths.tobytes(), *numbers])


class Cache:
    """Arrays by question. Without a name, it lives in memory only."""

    def __init__(self, name: str = "") -> None:
        self.name = name
        body = read(name) if name else b""
        self.entries = _decode(body) if body else {}
        self.loaded = len(self.entries)

    def get(self, question: bytes, compute: Callable[[], Array]) -> Array:
        key = hashlib.blake2b(question, digest_size=KEY_BYTES).digest()
        if key not in self.entries:
            self.entries[key] = compute()
        return self.entries[key]

    def save(self) -> None:
        if self.name and len(self.entries) > self.loaded:
            write(self.name, _encode(dict(islice(self.entries.items(), max(0, len(self.entries) - MAX_ENTRIES), None))))
