"""Whatever a user hands to `check`, as a layer graph."""

import math
import os
import re
import sys
from collections.abc import Iterator, Sequence
from dataclasses import replace
from importlib.util import find_spec
from itertools import chain, islice
from pathlib import Path

from verify.errors import InputError
from verify.kernel.expressions import variable, variables
from verify.kernel.graph import MAX_LAYERS
from verify.maps.case_graph import read_graph
from verify.maps.formula import Formula, read_formula
from verify.maps.graph import Graph
from verify.maps.models.ends import ALL, START, STOP, Request, is_inside
from verify.maps.models.reference_reader import is_reference, read_reference
from verify.maps.spec import Spec, suggestion
from verify.maps.steps import steps
from verify.maps.toml_file import read_toml
from verify.names import shortened

PICKLES = (".pt", ".pth", ".pkl", ".pickle", ".ckpt", ".bin", ".joblib", ".pt2")
WEIGHTS_ONLY = (".safetensors", ".npz", ".npy", ".h5", ".data")
EXPORT = """Export the model to ONNX where its class is defined, and check that file:
  example = torch.zeros(1, 3)  # a batch of one input, in the shape that the model takes
  torch.onnx.export(model.eval(), (example,), "model.onnx")"""

Place = str | int | None


def read_subject(
    subject: object,
    start: Place = None,
    stop: Place = None,
    input_shape: object = None,
    output: Place = None,
    likely_shape: tuple[int, ...] | None = None,
    exact: bool = False,
    parameters: Sequence[str] = (),
) -> Graph:
    """The map of a formula, a SymPy expression, an ONNX or TOML file, torch code, a reference network or a graph.

    `start` and `stop` name the first and last layer to keep, or number them from 1. In an ONNX file they may also
    name the tensors at which to cut. `input_shape` is that of one sample, such as (3, 32, 32) or "3,32,32".
    `output` says which of several outputs is meant, from 0, or is "all". `likely_shape`, that of the domain, serves
    a subject that leaves its input's shape open. With `exact`, a module's constants are not rounded. The `parameters`
    become further inputs, after the subject's own.
    """
    names = {flag: place.strip() for flag, place in ((START, start), (STOP, stop)) if isinstance(place, str)}
    request = Request(_read_shape(input_shape), names, _read_output(output), stop is not None, likely_shape, exact)
    graph = _read(subject, request, parameters)
    if graph.original is None or (request.ends_early and STOP not in graph.ends):
        if request.output == 0 and graph.formula and graph.outputs > 1:
            raise InputError("--output picks among a model's tensors; of a formula, write the coordinate that is meant")
        request.picked([graph], "the map")
    needed = graph.part()
    if start is None and stop is None:
        return needed
    first = 0 if start is None else locate(graph, start, "--from")[0]
    last = len(graph.layers) if stop is None else locate(graph, stop, "--to")[1]
    if first >= last:
        raise InputError("nothing lies between --from and --to: give the earlier layer first")
    if not graph.is_part(first, last):
        raise InputError(f"a skip connection goes around {start}, so what follows is no function of it; start earlier")
    part = graph.part(first, last)
    labels = [layer.label for layer in part.exact.layers if layer.op != "constant"] or ["a constant"]
    span = shortened(" to ".join(dict.fromkeys([labels[0], labels[-1]])), 200)
    return replace(part, notes=(*graph.notes, f"The part that is judged is {span}."))


def read_way_back(
    subject: object, graph: Graph, role: str, exact: bool = False, parameters: Sequence[str] = ()
) -> Graph:
    """Any subject that leads from the outputs of a map to its inputs, in the role of its section or its inverse."""
    shape = graph.layers[-1].shape or (graph.outputs,)
    if parameters:
        formula = _read_formula(subject, parameters, graph.outputs)
        if formula is None or (formula.inputs, len(formula.outputs)) != (
            graph.outputs + len(parameters),
            graph.inputs - len(parameters),
        ):
            raise InputError(
                f"with parameters, {role} is a formula from the map's {graph.outputs} outputs to its inputs"
            )
        return Graph.of_formula(formula)
    back = read_subject(subject, output=0 if callable(subject) else None, likely_shape=shape, exact=exact)
    if back.formula and back.inputs < graph.outputs:  # a formula need not mention its last variables
        back = Graph.of_formula(replace(back.formula, inputs=graph.outputs))
    if (back.inputs, back.outputs) != (graph.outputs, graph.inputs):
        raise InputError(
            f"{role} of this map has {graph.inputs} outputs, and its variables are x1 to x{graph.outputs}; "
            f"this one has {back.inputs} inputs and {back.outputs} outputs"
        )
    return back


def locate(graph: Graph, place: str | int, flag: str) -> tuple[int, int]:
    """The values before and after a layer, or a module with all the layers inside it."""
    if flag in graph.ends:
        return graph.ends[flag], graph.ends[flag]
    needed = set(graph.exact.needed(0, len(graph.layers)))
    every, name = steps(graph), str(place).strip()
    chosen = [step for step in every if step.name == name and isinstance(place, str)]
    chosen = chosen or [step for step in every if isinstance(place, str) and is_inside(step.name, name)]
    listed = [step for step in every if step.stop in needed]
    if not chosen and re.fullmatch("#?[0-9]{1,6}", name) and 1 <= int(name.lstrip("#")) <= len(listed):
        chosen = [listed[int(name.lstrip("#")) - 1]]
    if not chosen:
        hint = shortened(suggestion(name, [step.name for step in listed]), 300)
        raise InputError(f"{flag}: the model has no layer or tensor {shortened(name, 80)!r}; {hint}")
    return min(step.start for step in chosen), chosen[-1].stop


def _read_shape(given: object) -> tuple[int, ...] | None:
    if given is None:
        return None
    words = re.split(r"[\s,;x×]+", given.strip("()[] ,").lower()) if isinstance(given, str) else given
    words = [str(word) for word in (words if isinstance(words, Sequence) else [words])]
    if not 1 <= len(words) <= 7 or not all(re.fullmatch("[1-9][0-9]{0,8}", word) for word in words):
        raise InputError(f"the input shape {shortened(str(given), 80)} is not a list of lengths such as 3,32,32")
    return tuple(map(int, words))


def _read_output(given: Place) -> int | str | None:
    word = str(given).strip().lower()
    if given is not None and word != ALL and not re.fullmatch("[0-9]{1,6}", word):
        raise InputError(f"--output takes a number from 0, or {ALL}, not {shortened(word, 40)!r}")
    return None if given is None else ALL if word == ALL else int(word)


def _read_formula(subject: object, parameters: Sequence[str], inputs: int = 1) -> Formula | None:
    """Typed text or SymPy's; None for any other subject."""
    if isinstance(subject, str) and not re.search(r"\.[A-Za-z]{2}\w*$|\.h5$", subject.strip()):
        try:
            return read_formula(subject, parameters, inputs)
        except InputError:
            if not os.path.exists(subject):
                raise
    if "sympy" in sys.modules and not isinstance(subject, str):
        from verify.maps.sympy_reader import is_sympy, read_sympy

        return read_sympy(subject, parameters, inputs) if is_sympy(subject) else None
    return None


def _with_parameters(subject: object, request: Request, parameters: Sequence[str]) -> Graph:
    if "torch" not in sys.modules or not callable(subject) or isinstance(subject, type) or is_reference(subject):
        raise InputError("--parameter names a letter of a formula, or an argument or a weight of torch code")
    from verify.maps.models.torch_parameters import WithParameters
    from verify.maps.models.torch_reader import read_torch

    shape = request.shape or request.domain_shape or (1,)
    flat = replace(request, shape=(math.prod(shape) + len(parameters),))
    return read_torch(WithParameters(subject, shape, parameters), flat)


def _read(subject: object, request: Request, parameters: Sequence[str]) -> Graph:
    if formula := _read_formula(subject, parameters):
        used = variables(("+", *formula.outputs))
        for k, name in enumerate(parameters, formula.inputs - len(parameters)):
            if variable(k) not in used:
                raise InputError(f"the formula has no parameter {name}")
        return Graph.of_formula(formula)
    if parameters:
        return _with_parameters(subject, request, parameters)
    if isinstance(subject, Graph):
        return subject
    if isinstance(subject, str | os.PathLike):
        try:
            return _read_file(Path(subject), request)
        except OSError as error:
            raise InputError(
                f"cannot read {shortened(str(error.filename or subject), 200)}: {error.strerror}"
            ) from None
    if next(islice(_layers_held(subject), MAX_LAYERS, None), None) is not None:
        raise InputError(f"the model has more than the limit of {MAX_LAYERS:,} layers")
    if is_reference(subject):
        return read_reference(subject, request)
    if "torch" in sys.modules and callable(subject) and not isinstance(subject, type):
        from verify.maps.models.torch_reader import read_torch

        return read_torch(subject, request)
    kinds = "a formula, a SymPy expression, an ONNX or TOML file, torch code, or a network of verify.reference"
    raise InputError(f"cannot check a {type(subject).__name__}; give {kinds}")


def _layers_held(subject: object) -> Iterator[object]:
    """An item for each layer that shows without running the model, so that one far too deep is refused at once."""
    if is_reference(subject):
        for part in vars(subject).values():
            if isinstance(part, list | tuple):
                yield from chain(part, part)  # each has an activation, or is a block of several layers
            elif is_reference(part):
                yield from _layers_held(part)
    elif "torch" in sys.modules and isinstance(subject, sys.modules["torch"].nn.Sequential):
        for part in subject:
            yield from _layers_held(part) if isinstance(part, sys.modules["torch"].nn.Sequential) else [part]


def _read_file(path: Path, request: Request) -> Graph:
    suffix, shown = path.suffix.lower(), shortened(str(path), 200)
    if suffix not in PICKLES and not path.is_file():
        raise InputError(f"{shown} is not a file" if path.exists() else f"there is no file {shown}")
    if suffix in PICKLES or _starts_like_a_pickle(path):
        raise InputError(f"{shown} is a pickle, which can run code, so it is never loaded. {EXPORT}")
    if suffix in WEIGHTS_ONLY:
        raise InputError(f"{shown} holds weights, but not the model's layers. {EXPORT}")
    if suffix == ".toml":
        return _read_case(path)
    if missing := [name for name in ("onnx", "onnxruntime") if find_spec(name) is None]:
        raise InputError(f'an ONNX file needs {" and ".join(missing)}: pip install ".[onnx]" in the project\'s folder')
    from verify.maps.models.onnx_reader import read_onnx

    return read_onnx(path, request)


def _starts_like_a_pickle(path: Path) -> bool:
    """torch.save writes a zip archive of pickles, or in its older format a bare one."""
    with path.open("rb") as stream:
        return re.match(rb"PK\x03\x04|\x80[\x02-\x05]", stream.read(4)) is not None and path.suffix != ".npz"


def _read_case(path: Path) -> Graph:
    """The map in a case's `[check]` table, or in a file that holds just those fields."""
    spec = Spec(read_toml(path), str(path))
    table = spec.table("check") if "check" in spec else spec
    graph = replace(read_graph(table), domain=table.text("domain", None))
    for layer in table.tables("layers", []):
        layer.refuse_unread()
    return graph
