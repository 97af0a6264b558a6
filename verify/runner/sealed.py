"""Files written outside a run's folder, by --junit and --save.

Nothing beside such a file records who wrote it, so it carries a seal: the SHA-256 of its own content. A later run
replaces it only while the seal holds.
"""

import hashlib
import itertools
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path

from verify.errors import InputError

# What a writer puts where the seal belongs. It has the seal's length, so a binary format stays valid.
BLANK = "layerproof-sha256:" + "0" * 64
SEAL = re.compile(rb"layerproof-sha256:[0-9a-f]{64}")
MAX_BYTES = 2**30
JUNIT = re.compile(rb"(\xef\xbb\xbf)?\s*(<\?xml[^>]*>\s*)?<testsuites?\b")
# Fields 1 and 2 of an ONNX model: the format's version, and "verify" as the producer.
SAVED_NETWORK = re.compile(rb"\x08.\x12\x06verify", re.DOTALL)


def seal(content: bytes) -> bytes:
    """The content with its last seal, blank or not, made to match."""
    *_, place = SEAL.finditer(content)
    before, after = content[: place.start()], content[place.end() :]
    return before + f"layerproof-sha256:{hashlib.sha256(before + after).hexdigest()}".encode() + after


def set_aside(path: Path) -> None:
    """Rename a file to NAME.1.bak, or to the first such name that is free."""
    names = (path.with_name(f"{path.name}.{number}.bak") for number in itertools.count(1))
    path.rename(next(name for name in names if not os.path.lexists(name)))


@contextmanager
def _writing(path: Path) -> Iterator[Path]:
    """Gives the file that the path leads to, so that a link stays a link."""
    try:
        yield Path(os.path.realpath(path)) if path.is_file() else path
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from None


def _standing(path: Path, kind: re.Pattern[bytes]) -> str:
    """One of "vacant", "intact", "edited", "unsealed" (of the right kind, but by another writer) and "foreign"."""
    if not path.is_file() or not path.stat().st_size:
        return "vacant"
    content = path.read_bytes() if path.stat().st_size <= MAX_BYTES else b""
    if not kind.match(content):
        return "foreign"
    if not SEAL.search(content):
        return "unsealed"
    return "intact" if seal(content) == content else "edited"


def require_replaceable(path: Path, kind: re.Pattern[bytes], flag: str) -> None:
    with _writing(path) as file:
        if _standing(file, kind) in ("edited", "foreign"):
            raise InputError(f"{path} was not written by a run, or has been edited; move it or choose another {flag}")


def write(path: Path, content: bytes, kind: re.Pattern[bytes], flag: str) -> None:
    """Seal and write. An earlier file stays whole until the new one is."""
    require_replaceable(path, kind, flag)
    with _writing(path) as file:
        if file.exists() and not file.is_file():  # a pipe or a device, such as /dev/stdout
            file.write_bytes(seal(content))
            return
        file = Path(os.path.realpath(file))
        file.parent.mkdir(parents=True, exist_ok=True)
        draft = file.with_name(f".{file.name}.{os.getpid()}.part")
        try:
            draft.write_bytes(seal(content))
            if _standing(file, kind) == "unsealed":
                set_aside(file)
            draft.replace(file)
        finally:
            draft.unlink(missing_ok=True)


def withdraw_junit(location: str | PathLike[str] | None) -> None:
    """Take away an earlier JUnit file before any work, so that a run which fails leaves no pass behind."""
    if location is None:
        return
    with _writing(Path(location).expanduser()) as file:
        standing = _standing(file, JUNIT)
        if standing == "intact":
            file.unlink()
        elif standing == "unsealed":
            set_aside(file)
