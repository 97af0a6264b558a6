"""`check`: whether a formula or a model is injective, has a section or an inverse, covers, or is universal."""

import os
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

from verify.checks import injectivity, on_spaces, readouts, universality
from verify.checks import parameters as families
from verify.checks.float_collisions import float_collisions
from verify.checks.formula.continuity import singularity
from verify.checks.formula.intervals import injective_intervals
from verify.checks.injectivity.proposals import is_proved
from verify.checks.readouts import proposals as readout_proposals
from verify.checks.readouts.images import read_targets
from verify.checks.spaces.common import sides_of
from verify.checks.spaces.proposals import answers
from verify.checks.switches import proposals as switches
from verify.checks.universality import between
from verify.checks.universality.architecture import ROLES, Architecture
from verify.errors import InputError
from verify.kernel.intervals import Interval
from verify.kernel.rules.networks.collision import FORMATS
from verify.kernel.spaces.sets import Space
from verify.maps.domain import Domain, in_units_of_pi, read_domain
from verify.maps.graph import Graph
from verify.maps.parameters import Declared, read_parameters
from verify.maps.parameters import spelled as spelled_parameters
from verify.maps.spaces import written_shape
from verify.maps.spec import suggestion
from verify.maps.subject import locate, read_subject, read_way_back
from verify.names import shortened
from verify.printing import show_domain
from verify.results import Proposal, Result, Run
from verify.runner import gate
from verify.runner.files import files_among
from verify.runner.session import Session, Task

PROPERTIES = ("injective", "section", "covering", "homeomorphism", "inverse", "universal")
# The flags that belong to one property.
OWN_FLAGS = {
    "--dtype": "injective",
    "--section": "section",
    "--inverse": "inverse",
    "--as": "universal",
    "--core": "universal",
}

NEAR_ONE = "[1,1001/1000]"

Place = str | int | None
Work = Callable[[int], list[Proposal]]


class Plan(NamedTuple):
    """The search that answers a question, and the map and the domain that it speaks of."""

    work: Work
    graph: Graph
    domain: Domain | Space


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
    inverse: Any = None,
    role: str | None = None,
    core: Sequence[str | int] | None = None,
    space: str | None = None,
    parameters: Declared = None,
    **options: Any,
) -> Run:
    """Decide a property of a formula, a SymPy expression, an ONNX or TOML file, torch code or a reference network.

    The first result answers the question. `domain` is where the inputs lie and `space` where the targets do: each a
    box, or a space such as "ball(2)". `start` and `stop` are the first and last layer to keep, and `output` says which
    of several outputs is meant. `dtype` also looks for collisions in that type. `section` and `inverse` are subjects
    to check as such. For "universal", `role` gives the whole subject one of `ROLES`, and `core` is the first and last
    layer of the core. `parameters` gives names in the subject a range, as in {"a": "[-1,10]"}; None asks for the range.
    """
    property = _choice("property", property, PROPERTIES)
    dtype = None if dtype is None else _choice("dtype", str(dtype).rpartition(".")[2], FORMATS)
    role = None if role is None else _choice("role", role, ROLES)
    flags: dict[str, Any] = {"--dtype": dtype, "--section": section, "--inverse": inverse, "--as": role, "--core": core}
    for flag, needed in OWN_FLAGS.items():
        if flags[flag] is not None and property != needed:
            raise InputError(f"{flag} goes with --property {needed}")
    if property == "inverse" and inverse is None:
        raise InputError("--property inverse needs the map to check, as --inverse")
    shape, is_exact = None if role == "readout" else written_shape(domain), inverse is not None
    ranges = read_parameters(parameters)
    if ranges and (property == "universal" or any(flag is not None for flag in (dtype, section, start, stop))):
        raise InputError("--parameter does not go with --property universal, --dtype, --section, --from or --to")
    given = read_subject(subject, start, stop, input_shape, output, shape, is_exact, list(ranges))
    text = given.domain if domain is None else domain
    given = given if role == "readout" or ranges else on_spaces.widened(given, text)
    way_back, name = (section, "a section") if inverse is None else (inverse, "an inverse")
    back = None if way_back is None else read_way_back(way_back, given, name, is_exact, list(ranges))

    if ranges:
        work, graph, where = _plan_with_parameters(given, property, text, space, back, ranges)
    elif property == "universal":
        work, graph, where = _plan_universal(given, text, role, core, space)
    elif given.is_switched or (property == "inverse" and back and back.is_switched and not given.unknown):
        question = on_spaces.question(given, property, text, space, back)
        work, graph, where = Plan(partial(switches.answers, question), given, question.domain)
    elif on_spaces.is_on_a_space(given, property, text, space):
        question = on_spaces.question(given, property, text, space, back)
        work, graph, where = Plan(partial(answers, question), given, question.domain)
        if question.domain.kind == "box":
            _require_defined(graph, read_domain(text, graph.inputs))
    else:
        work, graph, where = _plan_on_a_box(given, property, text, back, keeps_units=dtype is not None)
    if dtype is not None and isinstance(where, Space) and where.kind != "box":
        raise InputError("--dtype looks for collisions in a box; give one that lies in the space, as --domain")

    flags |= {"--space": space, "--domain": domain, "--from": start, "--to": stop}
    flags |= {"--input-shape": _spelled(input_shape), "--output": output}
    flags |= {flag: _name(flags[flag]) for flag in ("--section", "--inverse") if flags[flag] is not None}
    command = ["check", _name(subject), "--property", property]
    for flag, value in flags.items():
        command += [] if value is None else [flag, *value] if flag == "--core" else [flag, value]
    command += spelled_parameters(ranges)
    with Session(command, reads=files_among(subject, way_back), **options) as session:
        results = session.decide([Task(property, work)])
        if graph is not given:
            results = [_rescaled(result) for result in results]
        if dtype is not None:  # the real model runs here, as it cannot be sent to another process
            results += session.settle([float_collisions(graph, read_domain(text, graph.inputs), dtype, session.seed)])
        are_named = all(isinstance(each, str | os.PathLike | None) for each in (subject, way_back))
        fields = None if are_named else {"python_objects": True}  # the page then offers no command to repeat the run
        return session.finish(gate.confirmed(session, graph, where, results, back), fields=fields)


def _plan_on_a_box(graph: Graph, property: str, text: str | None, back: Graph | None, keeps_units: bool) -> Plan:
    """The searches about boxes come first. Those about spaces take what they leave open."""
    # A section to check and a dtype both depend on the units of the input.
    if graph.formula and back is None and not keeps_units:
        formula, box = in_units_of_pi(graph.formula, text)
        graph = graph if formula == graph.formula else Graph.of_formula(formula)
    else:
        box = read_domain(text, graph.inputs)
    _require_defined(graph, box)
    if back is not None:
        return Plan(partial(_alone, readout_proposals.given_section, graph, box, back), graph, box)
    searches: dict[str, Callable[..., list[Proposal]]] = {
        "injective": _injective,
        "section": partial(_alone, readouts.section),
        "covering": _covering,
    }
    return Plan(
        partial(on_spaces.after_boxes, partial(searches[property], graph, box), property, graph, box), graph, box
    )


def _plan_with_parameters(
    graph: Graph,
    property: str,
    text: str | None,
    space: str | None,
    back: Graph | None,
    ranges: dict[str, Interval | None],
) -> Plan:
    size = graph.inputs - len(ranges)
    domain = on_spaces.read_domain_of_size(text, size)
    space = "R" if space is None and property == "homeomorphism" else space
    if space is not None and property in ("injective", "inverse"):
        raise InputError(f"with --parameter, --property {property} takes no --space")
    targets = None if space is None else on_spaces.read_space(space, graph)
    # Where the range is asked for, the values at which the map is undefined are part of the answer.
    box = (*sides_of(domain), *(str(side or NEAR_ONE) for side in ranges.values()))
    if domain.kind == "box":
        _require_defined(graph, box)
    question = families.Question(property, graph, domain, targets, back, ranges)
    return Plan(partial(families.answers, question), graph, box)


def _plan_universal(
    graph: Graph, text: str | None, role: str | None, core: Sequence[str | int] | None, space: str | None
) -> Plan:
    is_named, whole = on_spaces.is_named(text), read_domain(None, graph.inputs)
    space = graph.space if space is None and is_named else space
    # In these roles the domain is that of the functions to approximate, and the subject itself gets all of R^n.
    is_inside = role in ("activation", "readout")
    if is_inside and (is_named or on_spaces.is_named(space)):
        domain, box = on_spaces.read_any_domain(text, graph.inputs), whole
    else:
        domain, box = None, whole if is_named else read_domain(text, graph.inputs)
    models = _architectures(graph, box, role, core)
    if space is not None and models and not any(model.readout for model in models):
        raise InputError("--space says where a readout's targets lie, and nothing follows the core")
    models = [model for model in models if model.readout or space is None]
    if on_spaces.is_between_spaces(graph, models, text, space):
        domain = domain or on_spaces.read_domain(text, graph)
        targets = on_spaces.read_targets_between(space, graph)
        return Plan(partial(_between, graph, models, domain, targets), graph, whole if is_inside else domain)
    box = read_domain(text, graph.inputs)
    _require_defined(graph, whole if is_inside else box)
    targets_on_a_box = None if space is None else read_targets(space, graph.outputs)
    models = [replace(model, domain=box, space=targets_on_a_box) for model in models]
    others = graph.formula is not None and graph.inputs == graph.outputs == 1 and role is None
    work = partial(_universal, graph, models, others)
    if models and models[0].readout:
        targets = on_spaces.read_targets_between(space, graph)
        work = partial(on_spaces.or_else, work, partial(_between, graph, models, on_spaces.as_space(box), targets))
    return Plan(work, graph, whole if is_inside else box)


def _name(subject: Any) -> str:
    if isinstance(subject, str | os.PathLike):
        return str(os.fspath(subject))
    if type(subject).__module__.startswith("sympy."):
        return shortened(str(subject), 200)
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
    graph: Graph, domain: Domain, role: str | None, core: Sequence[str | int] | None
) -> list[Architecture]:
    if core is not None and (role is not None or isinstance(core, str) or len(core) != 2):
        raise InputError("--core takes the first and the last layer of the core, and does not go with --as")
    if core is not None:
        span = locate(graph, core[0], "--core")[0], locate(graph, core[1], "--core")[1]
        return [universality.around_core(graph, domain, span)]
    return universality.split(graph, domain) if role is None else [universality.in_role(graph, domain, role)]


def _between(
    graph: Graph, models: list[Architecture], domain: Space, targets: between.Targets, seed: int
) -> list[Proposal]:
    return between.universality(graph, models, domain, targets, seed) or [universality.without_a_core(graph)]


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
