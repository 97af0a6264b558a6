import os
import signal
import subprocess
import sys
from functools import partial
from pathlib import Path

import pytest
from support import tasks

from verify.runner.session import Session, Task

pytestmark = pytest.mark.skipif(os.name != "posix", reason="sends POSIX signals")


def test_two_processes_write_the_same_files_as_one(tmp_path, monkeypatch):
    monkeypatch.setattr("verify.runner.session.MIN_SHARED_PLOTS", 3)
    work = [tasks.refuting(str(inputs), inputs) for inputs in (2, 3, 4, 1100)]
    work.append(Task("plots", partial(tasks.plotting, 3)))
    tasks.run(work, out=tmp_path / "one")
    tasks.run(work, out=tmp_path / "two", jobs=2)
    assert tasks.contents(tmp_path / "one") == tasks.contents(tmp_path / "two")
    assert (tmp_path / "two/index.html").read_text(encoding="utf-8").count("data:image/svg+xml") >= 2


def test_a_killed_worker_loses_nothing_and_a_deadly_task_only_itself(tmp_path):
    work = [Task("once", partial(tasks.die_once, tmp_path / "died")), Task("always", tasks.die), Task("b", tasks.draw)]
    with Session(["test"], jobs=2) as session:
        once, always, last = session.map(work, on_error=lambda task, message: message)
    assert (tmp_path / "died").exists()
    assert [once, last] == [tasks.draw(work[0].seed(0)), tasks.draw(work[2].seed(0))]
    assert "died 3 times" in always


def has_ended(pid):
    state = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, text=True).stdout.strip()
    return state == "" or state.startswith("Z")


@pytest.mark.parametrize("stop", ["SIGINT", "SIGKILL"])
def test_a_stopped_run_leaves_the_old_report_no_worker_and_work_to_resume(tmp_path, stop):
    out = tmp_path / "out"
    tasks.run([tasks.refuting("old")], out=out)
    previous = tasks.contents(out)
    script = (
        "import signal, sys; from support import tasks; "
        "signal.signal(signal.SIGINT, signal.default_int_handler); tasks.gated_run(sys.argv[1], jobs=2)"
    )
    path = os.pathsep.join(map(str, Path(tasks.__file__).parents[1:3]))
    command = [sys.executable, "-c", script, tmp_path]
    with subprocess.Popen(command, env=os.environ | {"PYTHONPATH": path}, stderr=subprocess.DEVNULL) as process:
        tasks.until(lambda: (tmp_path / "pid").exists() and '"first"' in (out / ".layerproof/journal").read_text())
        process.send_signal(getattr(signal, stop))
    worker = int((tmp_path / "pid").read_text())
    tasks.until(lambda: has_ended(worker))
    assert previous.items() <= tasks.contents(out).items()

    (tmp_path / "gate").touch()
    resumed = tasks.gated_run(tmp_path, resume=True)
    assert [(result.id, result.verdict) for result in resumed] == [("first", "refuted"), ("gated", "refuted")]
    assert (tmp_path / "log").read_text() == "first\n"
