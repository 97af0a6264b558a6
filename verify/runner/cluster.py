"""Calls on an existing Dask cluster. Its scheduler gives a lost worker's calls to the others."""

import logging
import re
from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, Future, wait
from functools import partial
from itertools import islice
from typing import Any

from verify import __version__
from verify.errors import InputError
from verify.runner.results_file import versions
from verify.runner.workers import DIED, Calls, Failure, Outcomes, attempt, one_thread

CONNECT_SECONDS = 10
WORKER_SECONDS = 60
CALLS_PER_THREAD = 4
ADDRESS = re.compile(r"((tcp|tls|ws|wss)://)?([\w.-]+|\[[0-9a-fA-F:]+\]):(?P<port>[0-9]{1,5})")


def _require_version(needed: str, worker: str, found: str) -> None:
    if found != needed:
        raise InputError(f"the scheduler and its workers need layerproof {needed}, and {worker} answered: {found}")


def _on_a_worker(version: str, call: Callable[[], object]) -> Any:
    """The version is checked with each call too, since a worker may join in the middle of a run."""
    _require_version(version, "a worker", __version__)
    with one_thread():
        return call()


class Cluster:
    def __init__(self, address: str) -> None:
        # Dask would fill in a missing host or wrap a large port, and connect to something that nobody named.
        match = ADDRESS.fullmatch(address)
        if match is None or not 0 < int(match["port"]) < 2**16:
            raise InputError(
                f"a scheduler's address has a host and a port, as in tcp://127.0.0.1:8786; got {address!r}"
            )
        try:
            from distributed import Client
        except ImportError:
            raise InputError('--scheduler needs Dask: pip install "distributed>=2024.8"') from None
        self._address = address
        try:
            self._client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError, TypeError, RuntimeError) as error:
            raise InputError(f"cannot reach a Dask scheduler at {address}: {error}") from None
        try:
            self._check_workers()
            # Enough calls in flight to keep every worker busy, and some that join later.
            self._window = CALLS_PER_THREAD * max(16, sum(self._client.nthreads().values()))
        except BaseException:
            self.close()
            raise

    def _check_workers(self) -> None:
        try:
            self._client.wait_for_workers(1, timeout=WORKER_SECONDS)
        except TimeoutError:
            raise InputError(f"no worker joined the scheduler at {self._address} in {WORKER_SECONDS} s") from None
        try:
            answers = {address: found["layerproof"] for address, found in self._client.run(versions).items()}
        except Exception as error:
            answers = {"a worker": f"{type(error).__name__}: {error}"}
        for worker, theirs in answers.items():
            _require_version(__version__, worker, theirs)

    def run(self, calls: Calls) -> Outcomes:
        from distributed import KilledWorker

        executor = self._client.get_executor(pure=False)
        waiting = iter(calls)
        busy: dict[Future[Any], int] = {}
        while True:
            for index in islice(waiting, self._window - len(busy)):
                self._require_scheduler(self._client.status == "running")
                busy[executor.submit(attempt, partial(_on_a_worker, __version__, calls[index]))] = index
            if not busy:
                return
            done = wait(busy, timeout=1, return_when=FIRST_COMPLETED).done
            self._require_scheduler(bool(done) or self._client.status == "running")
            for future in done:
                self._require_scheduler(not future.cancelled())
                if (error := future.exception()) is None:
                    yield busy.pop(future), future.result()
                else:
                    yield busy.pop(future), DIED if isinstance(error, KilledWorker) else Failure.of(error)

    def _require_scheduler(self, connected: bool) -> None:
        if not connected:
            raise InputError(f"lost the scheduler at {self._address}. Finished work is kept: add --resume to continue.")

    def close(self) -> None:
        # Closing a client that is trying to reconnect makes it log a traceback.
        logger = logging.getLogger("distributed.client")
        level = logger.level
        logger.setLevel(logging.CRITICAL)
        try:
            self._client.close()
        finally:
            logger.setLevel(level)
