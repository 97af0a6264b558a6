import json
import os
import socket
import subprocess
import sys
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import pytest
from support import tasks

import verify
from verify.errors import InputError
from verify.experiments.resnet import findings
from verify.experiments.resnet.models import Architecture
from verify.runner import cluster
from verify.runner.session import Session, Task

distributed = pytest.importorskip("distributed")
pytestmark = pytest.mark.cluster


@pytest.fixture(scope="module")
def dask(tmp_path_factory):
    """A scheduler and two workers on loopback. The tests below use it up in order: a worker, then the scheduler."""
    folder = tmp_path_factory.mktemp("dask")
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(map(str, Path(tasks.__file__).parents[1:3]))}
    environment |= {"OPENBLAS_NUM_THREADS": "2", "OMP_NUM_THREADS": "2"}
    with ExitStack() as stack:

        def start(*words):
            local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
            command = [sys.executable, "-m", "dask", *words, *local]
            process = stack.enter_context(
                subprocess.Popen(command, env=environment, cwd=folder, stderr=subprocess.DEVNULL)
            )
            stack.callback(process.kill)
            return process

        file = folder / "scheduler.json"
        scheduler = start("scheduler", "--port", "0", "--scheduler-file", str(file))
        tasks.until(lambda: file.exists() and file.read_text().rstrip().endswith("}"))
        address = json.loads(file.read_text())["address"]
        workers = [start("worker", address, "--nthreads", "1", "--no-nanny") for _ in range(2)]
        with distributed.Client(address, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=120)
        yield SimpleNamespace(address=address, scheduler=scheduler, workers=workers)


def test_a_cluster_writes_the_same_files_as_one_process(dask, tmp_path):
    work = [tasks.refuting(str(inputs), inputs) for inputs in (*range(2, 80), 1100)]
    tasks.run(work, out=tmp_path / "here")
    tasks.run(work, out=tmp_path / "there", scheduler=dask.address)
    assert tasks.contents(tmp_path / "here") == tasks.contents(tmp_path / "there")


@pytest.mark.parametrize(
    "command",
    [
        partial(verify.run_all, only="*/3.17/*"),
        partial(verify.rank, "ternary", [3, 3], 20_000),
        partial(verify.run_audit, "reference", ops="sphere.inner"),
        partial(verify.run_experiment, "resnet", quick=True),
    ],
    ids=["cases", "Monte Carlo", "audit", "experiment"],
)
def test_commands_give_the_same_results_on_a_cluster(dask, command, monkeypatch):
    monkeypatch.setattr(findings, "QUICK", [Architecture(2, 5)])
    assert command(seed=5, scheduler=dask.address).results == command(seed=5).results


def test_a_task_has_one_blas_thread_whatever_its_worker_has(dask):
    def threads(seed):
        import numpy  # noqa: F401
        from threadpoolctl import threadpool_info

        return [os.environ["OPENBLAS_NUM_THREADS"], max(library["num_threads"] for library in threadpool_info())]

    with Session(["test"], scheduler=dask.address) as session:
        assert session.map([Task("threads", threads)]) == [["1", 1]]


def test_every_worker_s_version_is_checked(dask):
    def claim(version):
        import verify.runner.results_file

        verify.runner.results_file.__version__ = version

    with distributed.Client(dask.address, set_as_default=False) as client:
        for address in client.nthreads():
            client.run(claim, "0.0.1", workers=[address])
            try:
                with pytest.raises(InputError, match=f"{address} answered: 0.0.1"):
                    cluster.Cluster(dask.address)
            finally:
                client.run(claim, verify.__version__, workers=[address])


def test_a_killed_worker_loses_nothing(dask, tmp_path):
    work = [Task("once", partial(tasks.die_once, tmp_path / "died")), *(Task(id, tasks.draw) for id in "abcdef")]
    with Session(["test"], scheduler=dask.address) as session:
        assert session.map(work) == [tasks.draw(task.seed(0)) for task in work]
    tasks.until(lambda: sum(worker.poll() is not None for worker in dask.workers) == 1)


def test_a_lost_scheduler_is_named(dask, monkeypatch):
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 3)
    with Session(["test"], scheduler=dask.address) as session:
        dask.scheduler.kill()
        dask.scheduler.wait()
        with pytest.raises(InputError, match="lost the scheduler"):
            session.map([Task("a", tasks.draw)])


def test_an_address_where_nothing_listens(monkeypatch, tmp_path):
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 0.2)
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        with pytest.raises(InputError, match="cannot reach a Dask scheduler"):
            tasks.run([], scheduler=f"tcp://127.0.0.1:{reserved.getsockname()[1]}", out=tmp_path / "out")
    assert not (tmp_path / "out").exists()
