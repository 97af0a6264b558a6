"""A run's folder. One run holds it at a time, and only files that a run wrote are ever replaced or deleted."""

import hashlib
import os
import shutil
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from verify.errors import InputError
from verify.runner.files import inside
from verify.runner.journal import Journal
from verify.runner.sealed import set_aside

STATE = ".layerproof"
# By these, near its start, a report is recognised when it was copied without the state folder.
SIGNATURES = {"results.json": b'"layerproof":', "index.html": b'<meta name="generator" content="layerproof">'}


def _digest(path: Path) -> str | None:
    if path.is_symlink() or not path.is_file():
        return None
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


class Folder:
    """Files are written aside and then renamed, so each is whole or absent whenever the run stops.

    `is_input` tells the files that the command reads, which stay even if a run wrote them.
    """

    def __init__(self, path: Path, resume: bool, is_input: Callable[[Path], bool]) -> None:
        self.path = path
        self._is_input = is_input
        self._state = path / STATE
        self._scratch = self._state / "scratch"
        self._kept: set[str] = set()
        self._discarded: set[str] = set()
        self._lock = FileLock(self._state / "lock", timeout=0)
        with self.writing():
            for name in ("", "lock", "scratch", "written", "journal"):
                if (self._state / name).is_symlink():
                    raise InputError(f"{self._state / name} is a link; remove it or choose another --out")
            self._state.mkdir(parents=True, exist_ok=True)
            try:
                self._lock.acquire()
            except Timeout:
                raise InputError(f"another run is writing to {path}; wait for it or choose another --out") from None
        try:
            with self.writing():
                shutil.rmtree(self._scratch, ignore_errors=True)
                self._scratch.mkdir()
                self._written = Journal(self._state / "written", resume=True)
                self.journal = Journal(self._state / "journal", resume)
                for name in SIGNATURES:
                    self.require_replaceable(name)
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        shutil.rmtree(self._scratch, ignore_errors=True)
        self._lock.release()

    @contextmanager
    def writing(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            advice = " Finished work is kept: add --resume to continue." if self._lock.is_locked else ""
            raise InputError(f"cannot write to {self.path}: {error.strerror}.{advice}") from None

    def _is_ours(self, name: str) -> bool:
        return self._written.get(f"{_digest(self.path / name)} {name}") is True

    def _is_copy(self, name: str) -> bool:
        """Whether it is a report of which the folder has no record, so that nothing tells if it was edited."""
        path = self.path / name
        if name not in SIGNATURES or not path.is_file() or any(key.endswith(f" {name}") for key in self._written):
            return False
        with path.open("rb") as file:
            return SIGNATURES[name] in file.read(4096)

    def require_replaceable(self, name: str) -> None:
        path = self.path / name
        inside(self.path, name)
        if self._is_input(path):
            raise InputError(f"{path} is an input of this command, and would be replaced; choose another --out")
        if not os.path.lexists(path) or self._is_ours(name) or self._is_copy(name):
            return
        raise InputError(f"{path} was not written by a run, or has been edited; move it or choose another --out")

    def _stage(self, name: str, content: bytes) -> Path:
        key = f"{hashlib.sha256(content).hexdigest()} {name}"
        if self._written.get(key) is None:
            self._written.record(key, True)
        (self.path / name).parent.mkdir(parents=True, exist_ok=True)
        staged = self._scratch / hashlib.sha256(name.encode()).hexdigest()
        staged.write_bytes(content)
        return staged

    def add(self, files: Mapping[str, bytes]) -> None:
        """Write files that are named after their content. They cannot disturb the previous report."""
        with self.writing():
            for name, content in files.items():
                if name not in self._kept:
                    inside(self.path, name)
                    self._replace(name, self._stage(name, content))

    def discard(self) -> None:
        """The files that were added go when the report is published."""
        self._discarded, self._kept = self._discarded | self._kept, set()

    def _replace(self, name: str, staged: Path) -> None:
        """What is there is set aside, unless a run wrote it or the new file is the same."""
        path = self.path / name
        if os.path.lexists(path) and not self._is_ours(name) and _digest(path) != _digest(staged):
            set_aside(path)
        staged.replace(path)
        self._kept.add(name)

    def publish(self, files: Mapping[str, bytes]) -> None:
        """Replace the previous report once all of this one is on disk, then delete what only earlier runs cite."""
        with self.writing():
            for name, content in files.items():
                if _digest(self.path / name) != hashlib.sha256(content).hexdigest():
                    self.require_replaceable(name)
            staged = {name: self._stage(name, content) for name, content in files.items()}
            for name, path in staged.items():
                self._replace(name, path)
            self._sweep()

    def _sweep(self) -> None:
        names = {key: key.partition(" ")[2] for key in self._written}
        for name in (set(names.values()) | self._discarded) - self._kept:
            with suppress(InputError, OSError):  # outside the folder or not ours to delete: it stays
                path = inside(self.path, name)
                if (name in self._discarded or self._is_ours(name)) and not self._is_input(path):
                    path.unlink()
        current = Journal(self._scratch / "written", resume=False)
        for name in self._kept:
            current.record(f"{_digest(self.path / name)} {name}", True)
        current.path.replace(self._written.path)
