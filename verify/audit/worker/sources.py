"""Which code a worker runs: the copy beside the adapter before an installed one, and a record of every file read."""

from __future__ import annotations

import contextlib
import hashlib
import os
import random
import re
import sys
import sysconfig
from importlib import machinery, util
from typing import Any

import numpy as np

STANDARD_LIBRARY = os.path.join(sysconfig.get_paths()["stdlib"], "")
DECLARES_A_TABLE = re.compile(rb"^(OPS|LAYERS|FUNCTIONS)\b", re.MULTILINE)


def is_installed(path: str) -> bool:
    return path.startswith(STANDARD_LIBRARY) or bool({"site-packages", "dist-packages"} & set(path.split(os.sep)))


def _is_standard(name: str) -> bool:
    folders = [STANDARD_LIBRARY, os.path.join(STANDARD_LIBRARY, "lib-dynload")]
    return name in sys.builtin_module_names or bool(machinery.PathFinder.find_spec(name, folders))


def place(module: Any) -> str:
    """A package's folder or a module's file. Empty for the standard library."""
    names = vars(module)
    found = next(iter(names.get("__path__") or [names.get("__file__") or ""]))
    return "" if _is_standard(module.__name__) else str(found)


def content_hash(path: str) -> str:
    """Empty for a file that cannot be read."""
    digest = hashlib.sha256()
    try:
        with open(path, "rb") as file:
            for block in iter(lambda: file.read(2**20), b""):
                digest.update(block)
    except OSError:
        return ""
    return digest.hexdigest()[:16]


class Neighbours:
    """An import hook: a module in one of these folders wins over an installed one of the same name.

    Putting the folders first on `sys.path` would not do, since adapters are often named after their libraries.
    """

    def __init__(self, folders: list[str]) -> None:
        self.folders = [folder for folder in folders if not is_installed(folder)]
        self.found: dict[str, str] = {}
        self.with_namesakes: set[str] = set()

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        for folder in self.folders if path is None else ():
            spec = machinery.PathFinder.find_spec(name, [folder])
            if spec is None or spec.origin is None:
                continue
            if _is_standard(name) or (not spec.submodule_search_locations and self._is_adapter(spec.origin)):
                self.with_namesakes.add(folder)
            else:
                self.found[name] = folder
                return spec
        return None

    @staticmethod
    def _is_adapter(path: str) -> bool:
        with open(path, "rb") as file:
            return bool(DECLARES_A_TABLE.search(file.read().lstrip(b"\xef\xbb\xbf")))


class SeedTorch:
    """An import hook that seeds torch's generator as soon as there is one."""

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        if name != "torch":
            return None
        sys.meta_path.remove(self)
        spec: Any = util.find_spec(name)
        if spec and spec.loader:
            load = spec.loader.exec_module

            def load_and_seed(module: Any) -> None:
                load(module)
                if hasattr(module, "default_generator"):
                    module.default_generator.manual_seed(0)

            spec.loader.exec_module = load_and_seed
        return spec


def seed_generators() -> None:
    """So that an adapter's random weights are the same in every worker, and in a finding's script."""
    random.seed(0)
    np.random.seed(0)
    sys.meta_path.insert(0, SeedTorch())


def ignore_own_bytecode() -> None:
    """Cached bytecode misses an edit that keeps a file's length and falls in the same second as the one before."""
    loader: Any = machinery.SourceFileLoader
    cached = loader.get_code

    def get_code(self: Any, name: str) -> Any:
        if is_installed(self.path):
            return cached(self, name)
        return self.source_to_code(self.get_data(self.path), self.path)

    loader.get_code = get_code


class FilesRead:
    """The modules that this process has imported and the files that it has opened, as weights or settings."""

    def __init__(self, ignoring: list[str]) -> None:
        compiled = os.environ.get("JAX_COMPILATION_CACHE_DIR")
        folders = ["/proc", "/sys", *ignoring] + ([os.path.abspath(compiled)] if compiled else [])
        self.ignored = tuple(os.path.join(folder, "") for folder in folders)
        self.opened: set[str] = set()
        self.written: set[str] = set()
        self.hashes: dict[str, str] = {}
        self.stamps: dict[str, Any] = {}
        sys.addaudithook(self._notice)

    def _notice(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open" and isinstance(arguments[0], (str, os.PathLike)):
            path = os.path.abspath(arguments[0])
            (self.written if arguments[2] & (os.O_WRONLY | os.O_RDWR) else self.opened).add(path)

    @staticmethod
    def _stamp(path: str) -> Any:
        with contextlib.suppress(OSError):
            status = os.stat(path)
            return status.st_size, status.st_mtime_ns, status.st_ctime_ns
        return None

    def update(self) -> dict[str, str]:
        """The hash of each file so far, as it was when first seen here."""
        # Through `vars`, since a lazy module would answer `getattr` by importing more.
        modules = [vars(module).get("__file__") for module in list(sys.modules.values()) if hasattr(module, "__dict__")]
        paths = {path for path in [*modules, *list(self.opened)] if isinstance(path, str)}
        for path in paths - self.hashes.keys():
            if os.path.isfile(path) and not path.startswith(self.ignored) and not path.endswith(".pyc"):
                self.stamps[path], self.hashes[path] = self._stamp(path), content_hash(path)
        return {path: self.hashes[path] for path in sorted(self.hashes.keys() - self.written)}

    def have_changed(self) -> bool:
        return any(self._stamp(path) != stamp for path, stamp in self.stamps.items() if path not in self.written)
