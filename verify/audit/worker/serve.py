"""The worker process: load one adapter, then answer requests, one JSON line each.

It is run as a script. It ends itself when a call hangs or memory runs out, and the parent starts another.
"""

from __future__ import annotations

import ast
import contextlib
import hashlib
import importlib
import json
import os
import platform
import signal
import sys
import threading
import time
import traceback
import types
from importlib import metadata
from typing import Any

# Marks our lines, since a wrapper script or a site hook may print before the streams are taken over.
MARK = "@layerproof "
# Exit statuses.
HUNG, OUT_OF_MEMORY = 86, 87
TICK = 0.1
PACKAGE = os.path.dirname(os.path.dirname(os.path.dirname(os.path.abspath(__file__))))


def take_streams() -> tuple[Any, Any]:
    """Private copies of standard input and output. The adapter reads nothing, and prints to standard error."""
    sys.stdout.flush()
    requests, replies = os.fdopen(os.dup(0), encoding="utf-8"), os.fdopen(os.dup(1), "w", encoding="utf-8")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    return requests, replies


def resident_bytes() -> int:
    if sys.platform == "linux":
        # There `getrusage` would report the parent's peak, which a child inherits.
        with open("/proc/self/statm", "rb") as file:
            return int(file.read().split()[1]) * os.sysconf("SC_PAGE_SIZE")
    if sys.platform == "darwin":
        import resource

        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return 0


class Watchdog:
    """Ends the process when it passes the memory limit, or when one call computes or sleeps for too long.

    Time spent waiting for a processor does not count, so a loaded machine gives the same results.
    """

    def __init__(self, memory: int) -> None:
        self.memory = memory
        self.seconds = self.spent = 0.0
        threading.Thread(target=self._watch, daemon=True).start()

    def allow(self, seconds: float) -> None:
        """Start the clock again, or stop it with 0."""
        self.seconds, self.spent = seconds, 0.0
        if sys.platform != "win32":
            # Its signal ends the process even while C code holds the interpreter lock and starves our thread.
            signal.setitimer(signal.ITIMER_PROF, seconds)

    def feed(self) -> None:
        self.allow(self.seconds)

    def _watch(self) -> None:
        while resident_bytes() < self.memory:
            before = time.process_time()
            time.sleep(TICK)
            busy = time.process_time() - before
            self.spent += busy if busy > TICK / 100 else TICK
            if 0 < self.seconds < self.spent:
                os._exit(HUNG)
        os._exit(OUT_OF_MEMORY)


def imported_names(source: str, frameworks: list[str]) -> list[str]:
    """The top-level modules that the adapter imports."""
    names = ["numpy", *frameworks]
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom) and node.module:
            names.append(node.module)
    return sorted({name.partition(".")[0] for name in names} & set(sys.modules))


def sibling(name: str) -> Any:
    """One of our own modules. This interpreter may lack `verify`, or audit it, so they go by another package name."""
    if "_verify" not in sys.modules:
        sys.modules["_verify"] = types.ModuleType("_verify")
        sys.modules["_verify"].__path__ = [PACKAGE]
    return importlib.import_module(f"_verify.audit.worker.{name}")


class Adapter:
    """The loaded adapter, and an account of the code that it has loaded in turn."""

    def __init__(self, setup: dict[str, Any]) -> None:
        self.sources = sibling("sources")
        glue = sibling("calls")
        self.sources.ignore_own_bytecode()
        self.files = self.sources.FilesRead([os.path.join(PACKAGE, name) for name in ("audit", "tape")])
        self.neighbours = self.sources.Neighbours(setup["search"])
        sys.meta_path.insert(0, self.neighbours)
        # For folders without `__init__.py`, which Python takes only where no regular package has the name.
        sys.path.extend(setup["search"])
        self.sources.seed_generators()
        module = sys.modules["audited_adapter"] = types.ModuleType("audited_adapter")
        module.__file__ = path = setup["path"] or "<adapter>"
        exec(compile(setup["source"], path, "exec"), module.__dict__)
        self.calls = glue.Calls(module.__dict__, setup["device"])
        self.names = imported_names(setup["source"], [self.calls.name] if self.calls.name else self.calls.imported)
        self.at_start = self.files.update()

    def versions(self) -> dict[str, str]:
        """A checkout's version is not that of the installed package which it hides."""
        found = {"python": platform.python_version()}
        for name in self.names:
            if name not in self.neighbours.found:
                with contextlib.suppress(metadata.PackageNotFoundError):
                    found[name] = metadata.version(name)
            elif isinstance(vars(sys.modules[name]).get("__version__"), str):
                found[name] = sys.modules[name].__version__
        return found

    def describe(self) -> dict[str, Any]:
        neighbours, hashes = self.neighbours, self.at_start
        installed = [(path, found) for path, found in hashes.items() if self.sources.is_installed(path)]
        places = {name: self.sources.place(sys.modules[name]) for name in self.names}
        sources = {
            "paths": {name: place for name, place in places.items() if place},
            "folders": {folder: folder not in neighbours.with_namesakes for folder in neighbours.found.values()},
            "own": {path: found for path, found in hashes.items() if not self.sources.is_installed(path)},
            "installed": hashlib.sha256(json.dumps(installed).encode()).hexdigest()[:16],
        }
        return dict(self.calls.describe(), versions=self.versions(), sources=sources)

    def status(self) -> dict[str, Any]:
        """Whether a file has changed since it was read, and the files that calls have read since the start."""
        later = {path: found for path, found in self.files.update().items() if path not in self.at_start}
        return {"stale": self.files.have_changed(), "later": later}


def failure(error: BaseException, path: str) -> dict[str, Any]:
    lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == path]
    return {
        "failed": type(error).__name__,
        "message": str(error)[:1000],
        "module": error.name if isinstance(error, ModuleNotFoundError) else None,
        "line": lines[-1] if lines else None,
    }


def main() -> None:
    del sys.path[0]
    requests, replies = take_streams()

    def send(data: Any) -> None:
        replies.write("\n" + MARK + json.dumps(data, default=repr) + "\n")
        replies.flush()

    setup = json.loads(requests.readline())
    watchdog = Watchdog(setup["memory"])
    watchdog.allow(setup["seconds"])
    try:
        adapter = Adapter(setup)
        description = adapter.describe()
    except BaseException as error:
        send(failure(error, setup["path"]))
        return
    watchdog.allow(0)
    send(description)
    for line in requests:
        request = json.loads(line)
        watchdog.allow(request["seconds"])
        answers = adapter.calls.run(request, watchdog.feed) if "calls" in request else adapter.status()
        watchdog.allow(0)
        send(answers)


if __name__ == "__main__":
    main()
    # The adapter's threads and exit hooks must not keep the process alive.
    os._exit(0)
