"""Work for sessions to run. It lives in a module of its own so that worker processes can import it."""

import os
import random
import signal
import time
from functools import partial
from pathlib import Path

import numpy as np

from verify import figures
from verify.certificates import certificate, proof
from verify.errors import InputError
from verify.kernel.claims import INJECTIVE
from verify.results import Proposal
from verify.runner.session import Session, Task


def narrowing(inputs, outputs=1):
    """A refutation of injectivity that is right if the layer narrows. From 1,025 inputs it has a sidecar."""
    layer = {"op": "affine", "from": [0], "weight": np.ones((outputs, inputs)), "bias": np.zeros(outputs)}
    statement = INJECTIVE({"inputs": inputs, "layers": [layer]}, ["(-inf,inf)"])
    return certificate(statement, "refuted", proof("bottleneck", layer=1))


def propose(id, inputs, seed):
    return [Proposal(id, "It is a sum.", "It narrows.", narrowing(inputs), fields={"draw": draw(seed)})]


def refuting(id, inputs=2):
    return Task(id, partial(propose, id, inputs))


def draw(seed):
    return random.Random(seed).random()


def crash(seed):
    raise ZeroDivisionError("on purpose")


def refuse(seed):
    raise InputError("the widths are empty")


def die(seed):
    os.kill(os.getpid(), signal.SIGKILL)


def die_once(marker, seed):
    if not marker.exists():
        marker.touch()
        die(seed)
    return draw(seed)


def logged(log, id, seed):
    """Leaves a line in the log each time that it is run."""
    with log.open("a") as file:
        file.write(id + "\n")
    return propose(id, 1100, seed)


def until(condition):
    """The limit only keeps a broken test from hanging."""
    for _ in range(6000):
        if condition():
            return
        time.sleep(0.02)
    raise TimeoutError


def gated(folder, seed):
    """Says which process holds it, then waits for the file `gate`."""
    (folder / "pid.tmp").write_text(str(os.getpid()))
    (folder / "pid.tmp").replace(folder / "pid")
    until((folder / "gate").exists)
    return propose("gated", 3, seed)


def gated_run(folder, **options):
    folder = Path(folder)
    tasks = [Task("first", partial(logged, folder / "log", "first")), Task("gated", partial(gated, folder))]
    return run(tasks, out=folder / "out", **options)


def run(tasks, files=None, **options):
    with Session(["test"], **options) as session:
        return session.finish(session.decide(tasks), files=files)


def contents(folder):
    """Every file of a run's folder but its private state."""
    paths = (path for path in folder.rglob("*") if path.is_file() and ".layerproof" not in path.parts)
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}


def plotting(count, seed):
    """One result with so many plots, of which the first cannot be drawn."""
    plots = [figures.xy(f"line {k}", [figures.series("y", [0, 1], [0, k])]) for k in range(count)]
    plots[0]["x_scale"] = "no such scale"
    return [Proposal("plots", "There are lines.", "See them.", verdict="supported", fields={"plots": plots})]
