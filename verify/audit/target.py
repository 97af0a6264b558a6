"""What is audited, and the connection to it: a worker process for a file, or plain calls for Python functions."""

import atexit
import contextlib
import json
import os
import queue
import re
import shutil
import signal
import subprocess
import sys
import threading
import time
from collections import deque
from collections.abc import Mapping
from dataclasses import dataclass
from difflib import get_close_matches
from importlib import metadata
from os import PathLike
from pathlib import Path
from typing import IO, Any, Protocol, cast

from verify.audit import cache, imports
from verify.audit.messages import Description, Reply, Request, Sources
from verify.audit.worker import serve
from verify.audit.worker.calls import Calls
from verify.audit.worker.frameworks import Refusal
from verify.errors import InputError
from verify.names import printable, shortened

ADAPTERS = Path(__file__).parent / "adapters"
MAX_ADAPTER_BYTES = 2**20
START_SECONDS = 60.0
CALL_SECONDS = 10.0
# JAX compiles inside a call, and a GPU loads its kernels there.
COMPILING_FACTOR = 6
MEMORY_BYTES = {"cpu": 4 * 2**30, "cuda": 16 * 2**30}
WORKER_DEFAULTS = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", "XLA_PYTHON_CLIENT_PREALLOCATE": "false"}


class Lost(Exception):
    """The worker hung, crashed or ran out of memory. The next request starts another."""


class Connection(Protocol):
    def describe(self) -> Description: ...

    def ask(self, request: Request) -> list[Reply]: ...


def built_in() -> list[str]:
    return sorted(path.stem for path in ADAPTERS.glob("[a-z]*.py"))


@dataclass(frozen=True)
class Target:
    """An adapter and how to run it. For Python functions, `names` holds what an adapter file would define."""

    name: str
    path: str = ""
    source: str = ""
    search: tuple[str, ...] = ()
    python: str = ""
    device: str = "cpu"
    seconds: float | None = None
    names: Mapping[str, Any] | None = None

    @property
    def interpreter(self) -> str:
        """By default that of whoever runs the task, who may be on another machine."""
        return self.python or sys.executable

    def connect(self) -> Connection:
        if self.names is not None:
            return InProcess(self)
        worker = _open.get(threading.get_ident())
        if worker is None or worker.target != self or not worker.is_current():
            close_worker()
            worker = _open[threading.get_ident()] = Worker(self)
        return worker


# One worker per thread, kept between tasks, since importing a framework takes seconds.
_open: dict[int, "Worker"] = {}


@atexit.register
def close_worker() -> None:
    """End this thread's worker."""
    if worker := _open.pop(threading.get_ident(), None):
        worker.close()


def files_read_by_calls(connection: Connection) -> dict[str, str]:
    """With their hashes. The description has those that were read when the adapter was loaded."""
    if not isinstance(connection, Worker):
        return {}
    connection.is_current()
    return dict(connection.read_later)


def find_target(
    target: str | PathLike[str] | Mapping[str, Any],
    python: str | PathLike[str] | None = None,
    device: str = "cpu",
    seconds: float | None = None,
    entry: Mapping[str, Any] | None = None,
) -> Target:
    """A built-in adapter's name, an adapter file, the names that such a file would define, or `package.module:name`.

    The last needs an `entry`, with the other keys that FUNCTIONS would give it.
    """
    device = device.strip().lower()
    if not re.fullmatch(r"cpu|cuda(:[0-9]{1,3})?", device):
        raise InputError(f"the device is cpu, cuda or cuda:N, not {shortened(device, 60)!r}")
    if seconds is not None and not 0 < seconds <= 86400:
        raise InputError(f"the timeout is a positive number of seconds, up to 86400, not {seconds}")
    if isinstance(target, Mapping):
        if python is not None:
            raise InputError("Python functions run in this interpreter: write an adapter file to use another")
        table = target.get("FUNCTIONS")
        name = (
            str(next(iter(table)))
            if isinstance(table, dict) and len(table) == 1 and "OPS" not in target
            else "functions"
        )
        return Target(name, device=device, names=target)
    text = os.fspath(target)
    if entry or (imports.is_import(text) and not os.path.isfile(text)):
        source, folders = imports.adapter(text, entry or {})
        return Target(text.strip(), "", source, folders, _interpreter(python), device, seconds)
    name = text.strip().lower().replace("-", "_").replace("torch.", "torch_")
    search: tuple[Path, ...]
    if name in built_in():
        path = ADAPTERS / f"{name}.py"
        search = (ADAPTERS.parents[2],) if name == "reference" else (Path.cwd(),)
    else:
        path = Path(os.path.abspath(os.path.expanduser(text)))
        name, search = path.name, (path.parent, Path.cwd())
    source = _read_adapter(path, text)
    return Target(name, str(path), source, tuple(map(str, search)), _interpreter(python), device, seconds)


def _read_adapter(path: Path, given: str) -> str:
    if not os.path.isfile(path):
        close = get_close_matches(given, built_in(), 1)
        hint = f"Did you mean {close[0]}?" if close else f"The built-in adapters are {', '.join(built_in())}."
        raise InputError(f"{shortened(given, 200)} is neither a built-in adapter nor a file. {hint}")
    try:
        if path.stat().st_size > MAX_ADAPTER_BYTES:
            raise InputError(f"{given} is larger than 1 MiB, the limit for an adapter")
        return path.read_text(encoding="utf-8-sig")
    except (OSError, UnicodeError) as error:
        raise InputError(f"cannot read {given} as a Python file in UTF-8: {error}") from None


def _interpreter(python: str | PathLike[str] | None) -> str:
    if python is None:
        return ""
    given = os.path.expanduser(python)
    # An environment's folder stands for its interpreter. Links are not followed: that would leave the environment.
    for candidate in (given, os.path.join(given, "bin", "python"), os.path.join(given, "Scripts", "python.exe")):
        if found := shutil.which(candidate):
            return os.path.abspath(found)
    raise InputError(f"--python {given} is no program: give the interpreter that has the library, as venv/bin/python")


class InProcess:
    def __init__(self, target: Target) -> None:
        try:
            self.calls = Calls(dict(target.names or {}), target.device)
        except (Refusal, ImportError) as error:
            raise InputError(str(error)) from None

    def describe(self) -> Description:
        versions = {name: metadata.version(name) for name in [self.calls.name or "numpy"]}
        sources = Sources(paths={}, folders={}, own={}, installed="")
        return cast(Description, self.calls.describe() | {"versions": versions, "sources": sources})

    def ask(self, request: Request) -> list[Reply]:
        return cast(list[Reply], self.calls.run(dict(request)))


class Worker:
    def __init__(self, target: Target) -> None:
        self.target = target
        self.process: subprocess.Popen[bytes] | None = None
        self.description: Description | None = None
        # The files that calls have read, as by an import inside a function, with their hashes.
        self.read_later: dict[str, str] = {}
        # What has hung once is likely to hang in many cells, so it gets less time.
        self.unreliable: set[str] = set()

    def describe(self) -> Description:
        return self.description or self._start()

    def is_current(self) -> bool:
        """Whether the process runs, and no file has changed since it read it. It brings `read_later` up to date."""
        if self.process is None:
            return False
        try:
            status = self._exchange({}, START_SECONDS, 1)
        except Lost:
            return False
        self.read_later |= status["later"]
        return not status["stale"]

    def ask(self, request: Request) -> list[Reply]:
        description = self._start() if self.process is None else self.describe()
        framework = request.get("framework", description["framework"])
        compiles = framework == "jax" or self.target.device != "cpu" or request.get("slow")
        seconds = self.target.seconds or CALL_SECONDS * (COMPILING_FACTOR if compiles else 1)
        if request["op"] in self.unreliable and not self.target.seconds and not request["derivatives"]:
            seconds /= 2
        try:
            replies: list[Reply] = self._exchange(dict(request), seconds, len(request["calls"]))
        except Lost:
            self.unreliable.add(request["op"])
            raise
        if any(reply.get("restart") for reply in replies):
            self.close()
        return replies

    def close(self) -> None:
        if process := self.process:
            self.process = None
            process.kill()
            process.wait()
            with contextlib.suppress(OSError):
                assert process.stdin is not None
                process.stdin.close()

    def _start(self) -> Description:
        target, pipe = self.target, subprocess.PIPE
        try:
            command = [target.interpreter, serve.__file__]
            environment = WORKER_DEFAULTS | cache.jax_settings() | dict(os.environ) | {"JAX_ENABLE_X64": "1"}
            self.process = subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=pipe, env=environment)
        except OSError as error:
            raise InputError(
                f"cannot run {target.interpreter}: {error.strerror}. Give --python an interpreter"
            ) from None
        self.lines: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        self.printed: deque[bytes] = deque(maxlen=4)
        self.listener = threading.Thread(target=_keep_tail, args=(self.process.stderr, self.printed), daemon=True)
        self.listener.start()
        threading.Thread(target=_keep_replies, args=(self.process.stdout, self.lines), daemon=True).start()
        setup = {key: getattr(target, key) for key in ("path", "source", "search", "device")}
        setup["memory"] = MEMORY_BYTES[target.device.partition(":")[0]]
        try:
            description = self._exchange(setup, max(START_SECONDS, target.seconds or 0), 1)
        except Lost as lost:
            raise InputError(
                f"{target.name} would not start under {target.interpreter}: {lost}. "
                "It needs Python 3.8 or later with NumPy, and must import without ending the process"
            ) from None
        if "failed" in description:
            self.close()
            raise InputError(_start_failure(target, description))
        self.description = cast(Description, description)
        return self.description

    def _exchange(self, request: dict[str, Any], seconds: float, calls: int) -> Any:
        """The worker times each call itself. The deadline here is for one that cannot, being stopped or no Python."""
        process = self.process
        assert process is not None
        assert process.stdin is not None
        deadline = time.monotonic() + seconds * (calls + 10) + 10
        try:
            with contextlib.suppress(OSError):
                process.stdin.write(json.dumps(request | {"seconds": seconds}).encode() + b"\n")
                process.stdin.flush()
            while time.monotonic() < deadline:
                ended = process.poll() is not None
                with contextlib.suppress(queue.Empty):
                    if line := self.lines.get(timeout=0.5):
                        return json.loads(line)
                    break
                if ended:
                    break
        except BaseException:
            self.close()
            raise
        raise Lost(self._last_words(process, seconds))

    def _last_words(self, process: "subprocess.Popen[bytes]", seconds: float) -> str:
        with contextlib.suppress(subprocess.TimeoutExpired):
            process.wait(3)
        status = process.poll()
        self.close()
        self.listener.join(1)
        printed = b"".join(tuple(self.printed)).decode(errors="replace").strip()
        if status is None or status in (serve.HUNG, -getattr(signal, "SIGPROF", 27)):
            return f"it gave no answer within {seconds:g} s"
        if status == serve.OUT_OF_MEMORY:
            return "it passed the memory limit"
        how = f"was ended by a signal ({signal.strsignal(-status)})" if status < 0 else f"exited with status {status}"
        last = printable(shortened(printed.rpartition("\n")[2], 200))
        return f"the process {how}" + (f" after printing: {last}" if last else "")


def _keep_tail(stream: IO[bytes], chunks: deque[bytes]) -> None:
    with stream:
        while chunk := os.read(stream.fileno(), 2**16):
            chunks.append(chunk)


def _keep_replies(stream: IO[bytes], lines: "queue.SimpleQueue[bytes]") -> None:
    mark = serve.MARK.encode()
    with stream:
        while line := stream.readline(2**27):
            if line.startswith(mark) and line.endswith(b"\n"):
                lines.put(line[len(mark) :])
    lines.put(b"")


def _start_failure(target: Target, failure: dict[str, Any]) -> str:
    if failure["failed"] == "Refusal":
        return f"{target.name}: {failure['message']}"
    if failure["module"]:
        module = failure["module"].partition(".")[0]
        return (
            f"{target.name} needs {failure['module']}, which {target.interpreter} does not have. Install it there "
            f"(pip install {module}), or point --python at the interpreter that has it"
        )
    if not target.path:
        return f"{target.name} cannot be loaded: {failure['failed']}: {failure['message']}"
    place = f" at line {failure['line']}" if failure["line"] else ""
    return (
        f"{target.name} failed to import{place}: {failure['failed']}: {failure['message']}. "
        f"Mend the adapter, or point --python at an environment in which it imports"
    )
