"""`check`: whether a formula or a model is injective, has a section, is a covering, or leaves a network universal."""

import os
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from verify.checks import injectivity, readouts, universality
from verify.checks.float_collisions import float_collisions
from verify.checks.formula.continuity import singularity
from verify.checks.formula.intervals import injective_intervals
from verify.checks.injectivity.proposals import is_proved
from verify.checks.readouts import proposals as readout_proposals
from verify.checks.readouts.images import read_targets
from verify.checks.universality.architecture import ROLES, Architecture
from verify.errors import InputError
from verify.kernel.rules.networks.collision import FORMATS
from verify.maps.domain import Domain, in_units_of_pi, read_domain
from verify.maps.graph import Graph
from verify.maps.spaces import written_shape
from verify.maps.spec import suggestion
from verify.maps.subject import locate, read_subject, read_way_back
from verify.names import shortened
from verify.printing import show_domain
from verify.results import Proposal, Result, Run
from verify.runner import gate
from verify.runner.files import files_among
from verify.runner.session import Session, Task

PROPERTIES = ("injective", "section", "covering", "universal")

Place = str | int | None


def check(
    subject: Any,
    property: str = "injective",
    domain: str | None = None,
    *,
    start: Place = None,
    stop: Place = None,
    input_shape: Any = None,
    dtype: str | None = None,
    output: Place = None,
    section: Any = None,
    role: str | None = None,
    core: Sequence[str | int] | None = None,
    space: str | None = None,
    **options: Any,
) -> Run:
    """Decide a property of a formula, an ONNX or TOML file, a torch module or a network of `verify.reference`.

    The first result answers the question. `start` and `stop` are the first and last layer to keep, and `output` says
    which of several outputs is meant. `dtype` also looks for collisions in that type. `section` is a subject to check
    as one. For "universal", `role` gives the whole subject one of `ROLES`, `core` is the first and last layer of the
    core, and `space` is where the targets lie.
    """
    property = _choice("property", property, PROPERTIES)
    dtype = None if dtype is None else _choice("dtype", str(dtype).rpartition(".")[2], FORMATS)
    role = None if role is None else _choice("role", role, ROLES)
    flags: dict[str, Any] = {"--dtype": dtype, "--section": section, "--as": role, "--core": core, "--space": space}
    for flag, needed in zip(flags, ("injective", "section", "universal", "universal", "universal"), strict=True):
        if flags[flag] is not None and property != needed:
            raise InputError(f"{flag} goes with --property {needed}")
    graph = read_subject(subject, start, stop, input_shape, output, written_shape(domain))
    back = None if section is None else read_way_back(section, graph, "a section")
    given, text = graph, graph.domain if domain is None else domain
    # A section to check, a dtype and an architecture all depend on the units of the input.
    if graph.formula and property != "universal" and section is None and dtype is None:
        formula, box = in_units_of_pi(graph.formula, text)
        graph = graph if formula == graph.formula else Graph.of_formula(formula)
    else:
        box = read_domain(text, graph.inputs)
    _require_defined(graph, read_domain(None, graph.inputs) if role in ("activation", "readout") else box)

    work: Callable[[int], list[Proposal]]
    if property == "universal":
        others = graph.formula is not None and graph.inputs == graph.outputs == 1 and role is None
        work = partial(_universal, graph, _architectures(graph, box, role, core, space), others)
    elif back is not None:
        work = partial(_alone, readout_proposals.given_section, graph, box, back)
    elif property == "section":
        work = partial(_alone, readouts.section, graph, box)
    else:
        work = partial(_injective if property == "injective" else _covering, graph, box)

    flags |= {"--domain": domain, "--from": start, "--to": stop, "--input-shape": _spelled(input_shape)}
    flags |= {"--output": output, "--section": None if section is None else _name(section)}
    command = ["check", _name(subject), "--property", property]
    for flag, value in flags.items():
        command += [] if value is None else [flag, *value] if flag == "--core" else [flag, value]
    with Session(command, reads=files_among(subject, section), **options) as session:
        results = session.decide([Task(property, work)])
        if graph is not given:
            results = [_rescaled(result) for result in results]
        if dtype is not None:  # the real model runs here, as it cannot be sent to another process
            results += session.settle([float_collisions(graph, box, dtype, session.seed)])
        return session.finish(gate.confirmed(session, graph, box, results, back))


def _name(subject: Any) -> str:
    if isinstance(subject, str | os.PathLike):
        return str(os.fspath(subject))
    return str(getattr(subject, "__name__", type(subject).__name__))


def _rescaled(result: Result) -> Result:
    """A `witness` is two exact inputs of the subject as given, which these are not."""
    fields = {key: value for key, value in result.fields.items() if key != "witness"}
    return replace(
        result, reason=f"{result.reason} Inputs are in units of pi where the domain's ends are.", fields=fields
    )


def _choice(name: str, given: str, known: Any) -> str:
    if (word := str(given).strip().lower()) not in known:
        raise InputError(f"there is no {name} {shortened(word, 40)!r}; {suggestion(word, known)}")
    return word


def _spelled(shape: Any) -> Any:
    return ",".join(map(str, shape)) if isinstance(shape, list | tuple) else shape


def _require_defined(graph: Graph, domain: Domain) -> None:
    """A pole or a jump is an answer. A logarithm of a negative number is a domain that the user has yet to give."""
    found = graph.formula and singularity(graph.formula, domain)
    if found and not found.is_discontinuity:
        advice = "give a --domain without such points, such as (0,inf)"
        raise InputError(f"on {shortened(show_domain(domain), 120)} the formula {found.describe()}; {advice}")


def _architectures(
    graph: Graph, domain: Domain, role: str | None, core: Sequence[str | int] | None, space: str | None
) -> list[Architecture]:
    if core is not None and (role is not None or isinstance(core, str) or len(core) != 2):
        raise InputError("--core takes the first and the last layer of the core, and does not go with --as")
    if core is not None:
        span = locate(graph, core[0], "--core")[0], locate(graph, core[1], "--core")[1]
        models = [universality.around_core(graph, domain, span)]
    else:
        models = universality.split(graph, domain) if role is None else [universality.in_role(graph, domain, role)]
    if space is None or not models:
        return models
    if models[0].readout is None:
        raise InputError("--space says where a readout's targets lie, and nothing follows the core")
    targets = read_targets(space, graph.outputs)
    return [replace(model, space=targets) for model in models if model.readout]


def _injective(graph: Graph, domain: Domain, seed: int) -> list[Proposal]:
    found = injectivity.injectivity(graph, domain, seed)
    return found + (injective_intervals(graph.formula, domain) if graph.formula and not is_proved(found[0]) else [])


def _alone(search: Callable[..., Proposal], *arguments: Any) -> list[Proposal]:
    return [search(*arguments)]


def _covering(graph: Graph, domain: Domain, seed: int) -> list[Proposal]:
    return [readouts.covering(graph, domain, seed), *readout_proposals.covering_details(graph, domain, seed)]


def _universal(graph: Graph, models: list[Architecture], other_roles: bool, seed: int) -> list[Proposal]:
    """A function of one variable could be meant in any role, so the other two follow the answer."""
    if not models:
        return [universality.without_a_core(graph)]
    found = universality.universality(models, seed)
    for role in ("activation", "readout") if other_roles else ():
        other = universality.in_role(graph, models[0].domain, role)
        found.append(replace(universality.conclusion(other, seed), id=f"universal-as-{role}"))
    return found
