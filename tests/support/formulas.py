"""Questions about formulas and readouts, and ways to forge the certificates that answer them."""

import copy
from functools import cache

import numpy as np
import pytest

from verify import kernel
from verify.certificates import encode, submit
from verify.checks import injectivity, readouts, universality
from verify.checks.formula import relations
from verify.checks.readouts import images, proposals
from verify.checks.universality.architecture import Architecture
from verify.checks.universality.cores import Core, Hidden
from verify.kernel.claims import COVERING, INJECTIVE, LOCALLY_INJECTIVE, SECTION
from verify.maps.domain import read_domain
from verify.maps.formula import read_formula
from verify.maps.graph import Graph, ModelLayer, activation, affine
from verify.maps.subject import read_way_back

LINE = "(-inf,inf)"
RADIUS = "sqrt(x1^2 + x2^2)"
SPHERE_EXP = f"(cos({RADIUS}), sinc({RADIUS})*x1, sinc({RADIUS})*x2)"
STEREOGRAPHIC = "(2*x1/(1 + x1^2 + x2^2), 2*x2/(1 + x1^2 + x2^2), (x1^2 + x2^2 - 1)/(1 + x1^2 + x2^2))"

CLAIMS = {"injective": INJECTIVE, "section": SECTION, "covering": COVERING, "local": LOCALLY_INJECTIVE}
SEARCHES = {
    "injective": injectivity.decide,
    "section": readouts.section,
    "covering": readouts.covering,
    "local": proposals.local_injectivity,
}


def expression(text):
    return read_formula(text).primitives()[0]


def graph(subject):
    """A formula, or a tuple of an input width and layers: a width for a matrix, "softmax", or an activation."""
    if isinstance(subject, str):
        return Graph.of_formula(read_formula(subject))
    generator, (width, *rest), layers = np.random.default_rng(0), subject, []
    for item in rest:
        if isinstance(item, int):
            layers.append(affine(generator.normal(size=(item, width)), generator.normal(size=item)))
            width = item
        else:
            softmax = ModelLayer("softmax", {"width": width})
            layers.append(softmax if item == "softmax" else activation(read_formula(item).outputs[0]))
    return Graph.chain(subject[0], layers)


def on_domain(subject):
    """A graph and its domain; a formula's follows an @."""
    text, _, domain = subject.partition("@") if isinstance(subject, str) else (subject, "", "")
    found = graph(text)
    return found, read_domain(domain or None, found.inputs)


def architecture(features=None, inputs=1, outputs=1, hidden=None, grow="depth", readout=None, space=None, domain=None):
    """`hidden` is an activation followed by widths."""
    features, readout = (part and graph(part) for part in (features, readout))
    inputs, outputs = features.outputs if features else inputs, readout.inputs if readout else outputs
    layers = tuple(Hidden(width, read_formula(hidden[0]).outputs[0]) for width in hidden[1:]) if hidden else ()
    core = Core(inputs, outputs, layers, grow if hidden else "any")
    box = read_domain(domain, features.inputs if features else inputs)
    return Architecture(features, box, core, readout, space and images.read_targets(space, readout.outputs))


@cache
def propose(question, *subject):
    """The proposal that a search makes. Universality takes the arguments of `architecture` as pairs."""
    if question in SEARCHES:
        return SEARCHES[question](*on_domain(*subject), 0)
    if question == "universal":
        return universality.conclusion(architecture(**dict(subject)), 0)
    if question == "given":
        given, domain = on_domain(subject[0])
        return proposals.given_section(given, domain, read_way_back(subject[1], given, "a section"), 0)
    if question in ("identity", "inequality"):
        left, domain = on_domain(subject[0])
        return getattr(relations, question)(left.formula, read_formula(subject[1]), domain, 0)
    if question in ("winding", "lifts"):
        return getattr(proposals, question)(read_formula(subject[0]), 0)
    readout = graph(subject[0])
    return getattr(proposals, question)(readout, images.read_targets(subject[1], readout.outputs), *subject[2:], 0)


def verdict(question, *subject):
    proposed = propose(question, *subject).certificate
    return submit(proposed).verdict if proposed else "undecided"


def honest(question, *subject):
    """A certificate as JSON, which the kernel accepts."""
    encoded, _ = encode(propose(question, *subject).certificate)
    kernel.check(encoded)
    return encoded


def about(certificate, subject):
    """The same rule and evidence, offered for another map or domain."""
    found, domain = on_domain(subject)
    return restated(certificate, map=found.statement(), domain=list(domain))


def restated(certificate, **fields):
    return {**certificate, "statement": {**certificate["statement"], **encode(fields)[0]}}


def with_evidence(certificate, **fields):
    return {**certificate, "evidence": {**certificate["evidence"], **encode(fields)[0]}}


def rejected(certificate, match=None):
    with pytest.raises(kernel.Rejected, match=match):
        kernel.check(certificate)


def _places(item, path=()):
    yield path
    for key in item if isinstance(item, dict) else range(len(item)) if isinstance(item, list) else ():
        yield from _places(item[key], (*path, key))


def tampered(certificate, generator):
    """The certificate with one part of its evidence dropped, repeated or replaced."""
    forged = copy.deepcopy(certificate)
    *way, last = generator.choice(list(_places(forged["evidence"], ("evidence",))))
    holder = forged
    for key in way:
        holder = holder[key]
    move = generator.randrange(4)
    if move == 0:
        del holder[last]
    elif move == 1 and isinstance(holder, list):
        holder.insert(last, holder[last])
    else:
        holder[last] = generator.choice([None, [], {}, 0, 1, -1, 2, True, "0", "1", "-1", "1/2", "100", "x1", LINE])
    return forged
