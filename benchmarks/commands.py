"""What a user waits for: `--help`, `check`, and `all` on two processes. These are wall times: use a quiet machine."""

import subprocess
import sys
import time
from collections.abc import Iterator
from importlib.util import find_spec
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.harness import Ratio

VERIFY = [sys.executable, "-m", "verify"]


def _resident_bytes(group: int) -> int:
    table = subprocess.check_output(["ps", "-A", "-o", "pgid=", "-o", "rss="], text=True)
    return sum(1024 * int(size) for member, size in map(str.split, table.splitlines()) if int(member) == group)


def _run(*words: str) -> tuple[float, int]:
    """Seconds, and the most memory that the command and its workers were seen to hold together."""
    start, peak = time.perf_counter(), 0
    with subprocess.Popen([*VERIFY, *words], stdout=subprocess.DEVNULL, process_group=0) as process:
        while process.returncode is None:
            try:
                process.wait(0.25)
            except subprocess.TimeoutExpired:
                peak = max(peak, _resident_bytes(process.pid))
    if process.returncode:
        raise RuntimeError(f"{words[0]} exited with {process.returncode}")
    return time.perf_counter() - start, peak


def _check(folder: str) -> Ratio:
    from onnx import TensorProto, helper, numpy_helper, save

    weight = numpy_helper.from_array(np.random.default_rng(0).standard_normal((3, 12), dtype=np.float32), "weight")
    nodes = [helper.make_node("MatMul", ["x", "weight"], ["z"]), helper.make_node("Tanh", ["z"], ["y"])]
    x, y = (helper.make_tensor_value_info(name, TensorProto.FLOAT, [1, size]) for name, size in (("x", 3), ("y", 12)))
    graph, path = helper.make_graph(nodes, "small", [x], [y], [weight]), f"{folder}/small.onnx"
    save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 18)], ir_version=8), path)
    seconds = min(_run("check", path, "--out", f"{folder}/check")[0] for _ in range(3))
    return Ratio("`check` of a small ONNX file", "1 s", seconds, aim=1, detail=f"{seconds:.2f} s", at_most=True)


def measure() -> Iterator[Ratio]:
    seconds = min(_run("--help")[0] for _ in range(5))
    yield Ratio("`--help`", "0.3 s", seconds / 0.3, 1, detail=f"{seconds:.2f} s", at_most=True)
    with TemporaryDirectory() as folder:
        if find_spec("onnx"):
            yield _check(folder)
        seconds, peak = _run("all", "--jobs", "2", "--out", f"{folder}/all")
    yield Ratio("`all --jobs 2`, time", "25 s", seconds / 25, 1, 10 / 25, detail=f"{seconds:.0f} s", at_most=True)
    yield Ratio("`all --jobs 2`, memory", "1 GB", peak / 1e9, 1, detail=f"{peak / 1e6:.0f} MB", at_most=True)
