"""Where calls run: in this process or in local worker processes. `cluster.py` does the same on Dask."""

import os
import signal
import threading
import time
import traceback
from collections import Counter, deque
from collections.abc import Callable, Generator, Iterator, Mapping
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, wait
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, TypeAlias

from verify.errors import InputError
from verify.runner.cores import ONE_THREAD

ATTEMPTS = 3

Calls: TypeAlias = Mapping[int, Callable[[], Any]]
Outcomes: TypeAlias = Generator[tuple[int, Any], None, None]

# FLINT's precision is process-wide, so the threads of a Dask worker take turns.
_turn = threading.RLock()


@dataclass(frozen=True)
class Failure:
    """What a call gave in place of its value."""

    message: str
    trace: str = ""
    bad_input: bool = False

    @classmethod
    def of(cls, error: BaseException) -> "Failure":
        if isinstance(error, InputError):
            return cls(str(error), bad_input=True)
        return cls(f"{type(error).__name__}: {error}"[:2000], "".join(traceback.format_exception(error, limit=-12)))


DIED = Failure(f"its worker process died {ATTEMPTS} times, perhaps for lack of memory")


def attempt(call: Callable[[], object]) -> Any:
    """The call's value, or a `Failure`."""
    try:
        with _turn:
            return call()
    except (Exception, SystemExit) as error:
        return Failure.of(error)


@contextmanager
def one_thread() -> Iterator[None]:
    """One BLAS thread for the libraries that are loaded, and by the environment for those that load meanwhile."""
    from threadpoolctl import threadpool_limits

    before = {name: os.environ.get(name) for name in ONE_THREAD}
    os.environ.update(ONE_THREAD)
    try:
        with threadpool_limits(1):
            yield
    finally:
        for name, value in before.items():
            if value is None:
                os.environ.pop(name, None)
            else:
                os.environ[name] = value


def run_here(calls: Calls) -> Outcomes:
    from threadpoolctl import threadpool_limits

    with threadpool_limits(1):
        for index, call in calls.items():
            yield index, attempt(call)


def _serve(parent: int) -> None:
    """A worker leaves Ctrl-C to its parent, and does not outlive it."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()


class Processes:
    """Each worker is an executor of its own with one call at a time, so that a death is traced to its call."""

    def __init__(self, jobs: int) -> None:
        self._jobs = jobs
        self._idle: list[Any] = []
        self._busy: dict[Future[Any], tuple[int, Any]] = {}

    def _submit(self, index: int, call: Callable[[], Any]) -> None:
        # Unlike the standard library's, loky's workers do not rerun the user's script, and take notebook functions.
        from loky import ProcessPoolExecutor

        while self._idle:
            worker = self._idle.pop()
            try:
                self._busy[worker.submit(attempt, call)] = index, worker
                return
            except BrokenExecutor:  # it died while idle
                worker.shutdown()
        worker = ProcessPoolExecutor(1, initializer=_serve, initargs=(os.getpid(),), env=ONE_THREAD)
        self._busy[worker.submit(attempt, call)] = index, worker

    def run(self, calls: Calls) -> Outcomes:
        if len(calls) == 1 and not self._idle:
            yield from run_here(calls)
            return
        try:
            yield from self._share(calls)
        finally:
            while self._busy:
                _, (_, worker) = self._busy.popitem()
                worker.shutdown(kill_workers=True)

    def _share(self, calls: Calls) -> Outcomes:
        waiting, deaths = deque(calls), Counter[int]()
        while waiting or self._busy:
            while waiting and len(self._busy) < self._jobs:
                index = waiting.popleft()
                self._submit(index, calls[index])
            for future in wait(self._busy, return_when=FIRST_COMPLETED).done:
                index, worker = self._busy.pop(future)
                error = future.exception()
                if not isinstance(error, BrokenExecutor):
                    self._idle.append(worker)
                    yield index, future.result() if error is None else Failure.of(error)
                    continue
                worker.shutdown()
                deaths[index] += 1
                if deaths[index] < ATTEMPTS:
                    waiting.appendleft(index)
                else:
                    yield index, DIED

    def close(self) -> None:
        while self._idle:
            self._idle.pop().shutdown()
