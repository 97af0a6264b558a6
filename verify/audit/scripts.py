"""A standalone script for a finding. It needs only the audited library, and fails for as long as the fault is there.

Nothing of the user's enters it as code but the adapter's own source. Names and numbers enter through `repr`.
"""

import inspect
import re
from typing import Any

import numpy as np

from verify.audit.excerpt import function_source
from verify.audit.findings import scale
from verify.audit.functions.boxes import ends
from verify.audit.functions.judging import NAN_AT_KINK
from verify.audit.functions.laws import Output
from verify.audit.judge import Judge, Outcome
from verify.audit.named_spaces import distance_from
from verify.audit.plan import Plan
from verify.audit.samples import Sample
from verify.audit.ties import HOPELESS
from verify.audit.trial import ACCURATE_RATIO, Trial
from verify.maps.spaces import Box, Space

# For each framework: its imports, an array of the dtype, and that array back in NumPy.
FRAMEWORKS = {
    "numpy": (
        "import numpy as np",
        "np.array(data, dtype={dtype!r})",
        "np.where(np.imag(array) == 0, np.real(array), np.nan).astype(float)",
    ),
    "torch": (
        "import numpy as np\nimport torch",
        "torch.tensor(data, dtype=torch.{dtype}, device={device!r})",
        "array.detach().cpu().double().numpy()",
    ),
    "jax": (
        "import jax\nimport numpy as np\n\njax.config.update('jax_enable_x64', {x64})",
        "jax.device_put(np.array(data, dtype=jax.numpy.{dtype}), jax.devices({platform!r})[0])",
        "np.asarray(array).astype(float)",
    ),
}
DIFFERENTIATE = {
    "torch": '''
def differentiate(scalar_of, arguments):
    """The gradient in the moving arguments."""
    leaves = [arguments[index].requires_grad_() for index in moving]
    scalar = scalar_of([argument.clone() for argument in arguments])
    assert scalar.requires_grad, "the result carries no gradient"
    found = torch.autograd.grad(scalar, leaves, allow_unused=True, create_graph=True)
    return [torch.zeros_like(leaf) if part is None else part for leaf, part in zip(leaves, found)]
''',
    "jax": '''
def differentiate(scalar_of, arguments):
    """The gradient in the moving arguments."""
    return list(jax.grad(lambda *arguments: scalar_of(list(arguments)), moving)(*arguments))
''',
}
DERIVATIVES = """

def loss(arguments):
    result = function(*arguments)
{projector}    return (weights * result.reshape(weights.shape){power}).sum()


def dot(arrays, direction):
    return sum((plain(array) * part).sum() for array, part in zip(arrays, direction) if np.any(part))


gradient = {differentiate}(loss, arguments)
"""
PROJECTOR = """\
    # Any basis y of the span is right, or either sign of a vector, so it is y y^T that is differentiated.
    basis = result.reshape(len(result), weights.shape[1], -1)
    result = (basis[:, :, None] * basis[:, None]).sum(-1)
"""
SECOND = """

def hessian_times(direction):
    def slope(arguments):
        return sum((part * array(e)).sum() for part, e in zip(differentiate(loss, arguments), direction))

    return {differentiate}(slope, arguments)


# Second derivatives of the loss along curves with these velocities and accelerations, which stay on the manifold.
got = [dot(hessian_times(e), e) + dot(gradient, a) for e, a in zip(velocities, accelerations)]
"""
ALTERNATIVES = """
Array = np.ndarray
{sources}

if error < {hopeless:g}:
    arrays = [np.reshape(got, {shape}), np.reshape(right, {shape}), *map(np.array, {arguments!r})]
    error = min([error, *(measure(*arrays) for measure in [{names}])])
"""
COMPARE = """
right = {right!r}
error = np.linalg.norm(np.ravel(got) - right)
{alternatives}print("got  ", np.ravel(got).tolist())
print("right", right)
assert error <= {tolerance:.3g}, f"off by {{error:.3g}}, where rounding explains at most {tolerance:.3g}"
"""
JUMP = """
# The two rows are neighbours, on either side of a threshold.
below, above = (plain(function(*(each[row : row + 1] for each in arguments))).ravel() for row in (0, 1))
print("below", below.tolist())
print("above", above.tolist())
step = np.linalg.norm(above - below)
assert step <= {tolerance:.3g}, f"a step of {{step:.3g}}, where rounding explains at most {tolerance:.3g}"
"""
OUTSIDE = """
print("got  ", got.tolist())
assert distance <= {tolerance:.3g}, f"{{distance:.3g}} outside " + {space!r}
"""


def _membership(space: Space) -> str:
    """The code that measures how far `got` lies from the space."""
    if isinstance(space, Box):
        low, high = (list(map(str, side.ravel().tolist())) for side in ends(space))
        return f"distance = np.linalg.norm(got - np.clip(got, np.array({low}, float), np.array({high}, float)))"
    call = f"distance_from({space.name!r}, {float(space.curvature)!r}, got.reshape({space.shape}))"
    return f"Array = np.ndarray\n\n{inspect.getsource(distance_from)}\nassert np.isfinite(got).all()\ndistance = {call}"


def _derivative(judge: Judge, trial: Trial, rows: tuple[Sample, ...], row: int, framework: str, run: str) -> str:
    derivative, curves = trial.derivative, trial.worst.curves

    def directions(vectors: list[tuple[Any, ...]]) -> list[Any]:
        listed = []
        for vector in vectors:
            scaled = tuple(np.asarray(array / scale(judge, trial) + 0.0) for array in vector)
            still = tuple(np.zeros_like(array) for array in vector)
            stacked = judge.stacked([Sample(scaled if index == row else still) for index in range(len(rows))])
            listed.append([stacked[index] for index in derivative.moving])
        return listed

    text = f"weights = array({judge.call(rows, derivative)['weights']!r})\nmoving = {derivative.moving!r}\n"
    text += "weights.requires_grad_()\n" * (framework == "torch" and derivative.order == 2)
    text += f"velocities = {directions([curve.velocity for curve in curves])!r}\n"
    if derivative.order == 2:
        text += f"accelerations = {directions([curve.acceleration for curve in curves])!r}\n"
    projector = PROJECTOR * judge.operation.result.any_basis
    power = " ** 2" * (derivative.power(judge.operation) - 1)
    differentiate = f"{run}(differentiate, static_argnums=0)" if run else "differentiate"
    text += f"\n{DIFFERENTIATE[framework]}"
    text += DERIVATIVES.format(power=power, differentiate=differentiate, projector=projector)
    if derivative.order == 2:
        return text + SECOND.format(differentiate=differentiate)
    return text + "# The gradient's components along the velocities.\ngot = [dot(gradient, e) for e in velocities]\n"


def _alternatives(judge: Judge, sample: Sample) -> str:
    """Where several answers are right, the code that accepts any of them."""
    measures = judge.truth.alternatives(sample.arguments)
    return ALTERNATIVES.format(
        sources="".join(f"\n{inspect.getsource(measure)}" for measure in measures),
        hopeless=HOPELESS,
        shape=judge.shape(sample),
        arguments=[array.tolist() for array in sample.arguments],
        names=", ".join(measure.__name__ for measure in measures),
    ) * bool(measures)


def _check(judge: Judge, outcome: Outcome, rows: tuple[Sample, ...], framework: str, run: str) -> str:
    trial, seen, call = outcome.trial, outcome.seen, f"{run}(function)(*arguments)" if run else "function(*arguments)"
    if outcome.symptom == "jump":
        return JUMP.format(tolerance=seen["tolerance"])
    if trial is None and outcome.symptom == "raised":
        return f"{call}\n"
    if trial is None:
        names = [argument.name for argument in judge.operation.signature]
        got = {
            "shape": f"got = list(np.shape({call}))",
            "dtype": f"got = str({call}.dtype).replace('torch.', '')",
            "overwritten": f"{call}\ngot = plain(arguments[{names.index(seen.get('argument', names[0]))}]).tolist()",
        }[outcome.symptom]
        return f"{got}\nright = {seen['right']!r}\nprint('got  ', got)\nprint('right', right)\nassert got == right\n"
    row = outcome.row if len(rows) > 1 else 0
    if trial.derivative.order:
        text = _derivative(judge, trial, rows, row, framework, run)
    else:
        text = f"got = plain({call}).reshape({len(rows)}, -1)[{row}]\n"
    part, unit = trial.worst, scale(judge, trial)
    alternatives = "" if trial.derivative.order else _alternatives(judge, trial.sample)
    tolerance = ACCURATE_RATIO * trial.allowance(part) / unit
    if outcome.symptom == NAN_AT_KINK:
        return text + 'print("got  ", got)\nassert np.isfinite(got).all(), "the gradient is NaN"\n'
    if isinstance(judge, Output):
        return text + _membership(judge.space) + OUTSIDE.format(tolerance=tolerance, space=str(judge.space))
    return text + COMPARE.format(right=(part.right / unit).tolist(), tolerance=tolerance, alternatives=alternatives)


def script(plan: Plan, judge: Judge, outcome: Outcome, title: str) -> str:
    target, description = plan.target, plan.description
    framework, signature = plan.framework(judge.operation.name), judge.operation.signature
    words = {"dtype": judge.dtype.name, "device": target.device, "platform": target.device.partition(":")[0]}
    words["x64"] = repr(judge.dtype.name == "float64")
    imports, to_array, to_plain = (template.format(**words) for template in FRAMEWORKS[framework])
    rows = (outcome.rows[outcome.row],) if outcome.symptom == "batch of one" else outcome.rows
    # JAX was audited compiled wherever it could be, and compiling changes the rounding.
    run = "jax.jit" if outcome.trial and outcome.trial.reply.get("compiled") else ""
    inputs = [f"    array({data!r}),  # {each.name}" for each, data in zip(signature, judge.stacked(rows), strict=True)]
    body = "\n".join(
        [
            f"def array(data):\n    return {to_array}\n\n",
            f"def plain(array):\n    return {to_plain}\n\n",
            "arguments = [",
            *inputs,
            "]",
            _check(judge, outcome, rows, framework, run),
        ]
    )
    # In a function of its own, so that its names cannot replace the adapter's.
    main = "def reproduce(function):\n" + re.sub(r"(?m)^(?=.)", "    ", re.sub(r"\n{3,}", "\n\n", body))
    heading = f"# {title}\n# Found with {description['versions']!r}\n"
    adapter = function_source(target, description, judge)
    return f"{heading}{adapter}\n{imports}\n\n\n{main}\n\nreproduce(function)\n"
