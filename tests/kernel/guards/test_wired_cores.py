"""Wired cores: each forgery is right but for one hypothesis, and sits beside the true certificate that it imitates."""

import pytest
from support.formulas import LINE, expression, graph
from support.guards import MISSING, NO_PROOF, equal, lemma, not_proved, not_refuted

from verify.certificates import certificate, proof, submit
from verify.kernel.rules.readouts.images import DENSE_IMAGE
from verify.kernel.rules.readouts.universality import DENSE_CORE, UNIVERSAL

PASSES = {"defined": None, "window": "[1,2]"}
RELU_LEMMA = proof("deep-core", passes=[PASSES], layer=0)
TANH_LEMMA = proof("deep-core", passes=[PASSES], layer=0, not_affine={"points": ["0", "2"]})
UNBOUNDED = {"tail": "(-inf,-1]", "polynomial": "0", "points": ["0", "1"], "bound": None}
WIDE_LEMMA = proof("wide-core", passes=[PASSES], layer=0, not_polynomial=UNBOUNDED)
TWO_VALUES = {"output": 0, "low": ["0"], "high": ["1"], "floor": "1/2"}


def node(op, *sources, **fields):
    return {"op": op, "from": list(sources), **fields}


def dense(size, *sources, bias=True):
    return node("dense", *sources, size=size, bias=bias)


def act(formula="relu(x)", *sources):
    return node("activation", *sources, expression=expression(formula))


def norm(*sources, op="layer_norm", epsilon="1/100"):
    return node(op, *sources, epsilon=epsilon)


def gain(weight=True, bias=True):
    return node("gain", weight=weight, bias=bias)


def conv(shape, filters, kernel=1, stride=1, pad=0, bias=True, source=()):
    window = {"kernel": [kernel], "strides": [stride], "pads": [pad, pad], "dilations": [1]}
    return node("conv", *source, filters=filters, shape=list(shape), bias=bias, **window)


def core(*layers, inputs=1, outputs=1, grow="depth"):
    """Each layer reads the one before, unless it names its sources."""
    wired = [layer | {"from": layer["from"] or [k]} for k, layer in enumerate(layers)]
    return {"inputs": inputs, "outputs": outputs, "layers": wired, "grow": grow}


def setting(wired, carry, work, proofs=None):
    """Cargo is given as {layer: piece or list of pieces}."""

    def listed(cargo):
        return [{"layer": k, "cargo": each if isinstance(each, list) else [each]} for k, each in cargo.items()]

    distinct = {str(layer["expression"]) for layer in wired["layers"] if layer["op"] == "activation"}
    proofs = [RELU_LEMMA] * len(work) if proofs is None else proofs
    return {"passes": [PASSES] * len(distinct), "carry": listed(carry), "work": listed(work), "proofs": proofs}


def along(*layers, work=2, proofs=None, off=(), **sizes):
    """A core whose matrices carry the input up to the working layer, and from there the output."""
    wired, last = core(*layers, **sizes), len(layers)
    matrices = [k for k, layer in enumerate(layers, 1) if layer["op"] in ("dense", "conv") and k not in off]
    return wired, setting(wired, {k: 0 if k < work else last for k in matrices}, {work: last}, proofs)


def routed(layers, carry, work, proofs=None, **sizes):
    wired = core(*layers, **sizes)
    return wired, setting(wired, carry, work, proofs)


def block(state, *after):
    """A state, one residual block on it, and further layers."""
    return dense(state), dense(5), act(), dense(state), node("add", 1, 4), *after, dense(1)


def gate(*side):
    """A hidden layer, times another branch from the input."""
    return dense(4), act(), *side, node("multiply", 2, 2 + len(side)), dense(1)


def picture(*convolutions):
    return along(*convolutions, dense(9), act(), dense(1), work=len(convolutions) + 2, inputs=4)


SKIP = dense(2), act(), dense(1), node("add", 0, 3)
HEADS = dense(3), act(), dense(1), dense(1, 2), node("concat", 3, 4)
TANH = {"proofs": [TANH_LEMMA]}
TRUE = {
    "plain": along(dense(2), act(), dense(1)),
    "widened": along(dense(1), act(), dense(1), act(), dense(1, bias=False), grow="width", proofs=[WIDE_LEMMA]),
    "no last bias": along(dense(3), act(), dense(1, bias=False)),
    "a bias from a gain": along(dense(3, bias=False), gain(weight=False), act(), dense(1), work=3),
    "a bias from the layer before": along(dense(2), act(), dense(3, bias=False), act(), dense(1), work=4),
    "a bias from an RMS norm": along(dense(4), act(), dense(2), norm(op="rms_norm"), gain(bias=False), act(), dense(1)),
    "norm and gain": along(dense(6), norm(), gain(), act("tanh(x)"), dense(1), work=4, **TANH),
    "norm before relu": along(dense(4), norm(), act(), dense(1), work=3),
    "norm after relu": along(dense(4), act(), norm(), dense(1)),
    "block": along(*block(2), work=3),
    "block and norm": along(*block(3, norm()), work=3),
    "gate": along(*gate(dense(4, 0), act()), off=[3]),
    "gate on the left": along(dense(4), act(), dense(4, 0), node("multiply", 3, 2), dense(1), off=[3]),
    "skip": routed(SKIP, {1: 0, 3: 3}, {2: 3}),
    "heads": routed(HEADS, {1: 0, 3: 3, 4: 4}, {2: [3, 4]}, outputs=2),
    "join": along(dense(1), node("concat", 0, 1), dense(2), act(), dense(1), work=4, off=[1]),
    "two working layers": routed((dense(2), act(), dense(2), act(), dense(1)), {1: 0, 3: 5, 5: 5}, {2: 5, 4: 5}),
    "a constant from a gain": along(dense(2), norm(), gain(), dense(4, bias=False), act(), dense(1), work=5),
    "one term moves the sum": along(
        dense(3), act(), dense(2), dense(2, 0, bias=False), node("add", 3, 4), act(), dense(1), off=[4]
    ),
    "a refinement set to zero": routed((*SKIP[:3], dense(1), node("add", 3, 4)), {1: 0, 3: 3}, {2: 3}),
    "widened beside the input": along(
        dense(1), act(), node("concat", 0, 2), dense(1), grow="width", proofs=[WIDE_LEMMA]
    ),
    "the middle tap": picture(conv((1, 4), 1, 3, pad=1), act()),
    "dilated taps": picture(conv((1, 4), 2, 2) | {"dilations": [2]}),
    "two axes": picture(
        conv((1, 2, 2), 1) | {"kernel": [1, 1], "strides": [1, 1], "pads": [0] * 4, "dilations": [1, 1]}
    ),
    "pictures": picture(conv((1, 4), 2, 2, 2), act(), conv((2, 2), 2), act()),
}
FORGED = {
    "too narrow for its lemma": (along(dense(1), act(), dense(1)), "too narrow"),
    "no unit is left for the constant": (along(dense(2), act(), dense(1, bias=False)), "too narrow"),
    "no unit is left for the norm": (along(dense(3), act(), norm(), dense(1)), "too narrow"),
    "no bias at all": (along(dense(9, bias=False), act(), dense(1)), "the units have no biases"),
    "a gain without a bias": (along(dense(9, bias=False), gain(bias=False), act(), dense(1), work=3), "no biases"),
    "a bias before the norm": (along(dense(9, bias=False), gain(), norm(), act(), dense(1), work=4), "no biases"),
    "the constant is zero": (along(dense(9), norm(), dense(9, bias=False), act(), dense(1), work=4), "no biases"),
    "the constant is lost": (
        along(dense(4), act(), dense(4, 0, bias=False), node("add", 2, 3), dense(1, bias=False), off=[3]),
        "a bias is missing",
    ),
    "a picture has no constant": (
        along(conv((1, 1), 1), act(), dense(9, bias=False), act(), dense(1), work=4),
        "a bias is missing",
    ),
    "tanh sees a small signal": (along(dense(9), norm(), act("tanh(x)"), dense(1), work=3, **TANH), "nothing undoes"),
    "the gain has no weight": (
        along(dense(9), norm(), gain(weight=False), act("tanh(x)"), dense(1), work=4, **TANH),
        "nothing undoes",
    ),
    "tanh is not shrunk": (along(dense(9), act("tanh(x)"), norm(), dense(1), **TANH), "cannot read"),
    "a kink off the origin": (along(dense(9), act("max(x, 1/2)"), norm(), dense(1)), "cannot read"),
    "a norm, and no bias after": (along(dense(9), act(), norm(), gain(), dense(1, bias=False)), "cannot read"),
    "a norm of the input": (along(norm(), dense(9), act(), dense(1), work=3), "cannot read"),
    "an activation of the input": (along(act(), dense(9), act(), dense(1), work=3), "cannot read"),
    "a shifted activation of the input": (along(gain(), act(), dense(9), act(), dense(1), work=4), "cannot read"),
    "an activation at a fixed constant": (along(dense(9), act(), dense(9), norm(), act(), dense(1)), "cannot read"),
    "a gain on the constant zero": (
        along(dense(9), act(), dense(9), norm(), gain(bias=False), act(), dense(1)),
        "cannot read",
    ),
    "a gain that cannot move": (
        along(dense(9), act(), dense(9), norm(op="rms_norm"), gain(False, False), act(), dense(1)),
        "cannot read",
    ),
    "an activation of an activation": (along(dense(9), act(), dense(9), act(), act(), dense(1)), "cannot read"),
    "a constant for two readers": (along(dense(9), act(), dense(9), act(), act("relu(x)", 3), dense(1)), "cannot read"),
    "a narrow carrier": (along(dense(1), act(), dense(9), act(), dense(1), work=4, inputs=2), "cannot read"),
    "a norm of one number": (along(dense(9), act(), dense(1), norm(), dense(1)), "cannot read"),
    "a narrow state": (along(*block(1), work=3), "cannot read"),
    "a narrow state and a norm": (along(*block(2, norm()), work=3), "cannot read"),
    "cargo may cancel": (along(dense(3), dense(3, 0), node("add", 1, 2), dense(3), act(), dense(1), work=5), "cannot"),
    "the input is added": (along(dense(4), act(), dense(3), node("add", 0, 3), dense(1), inputs=3), "cannot read"),
    "units are added": (
        routed((dense(4), act(), dense(4, 0), node("add", 3, 2), dense(1)), {1: 0, 3: 0, 5: 5}, {2: 5}),
        "cannot read",
    ),
    "a gate at zero": (along(*gate(dense(4, 0, bias=False)), off=[3]), "cannot read"),
    "a gate that varies": (routed(gate(dense(4, 0)), {1: 0, 3: 0, 5: 5}, {2: 5}), "cannot read"),
    "an unknown gate": (along(*gate(dense(4, 0), norm(), act()), off=[3]), "cannot read"),
    "a join without the cargo": (
        along(dense(1), node("concat", 1, 1), dense(2), act(), dense(1), work=4, off=[1]),
        "cannot read",
    ),
    "a matrix works": (along(dense(2), dense(2), dense(1)), "only an activation"),
    "two activations work as one": (along(dense(9), act(), act(), dense(1), work=3), "no dense layer leads"),
    "the working layer is shared": (along(dense(9), act(), node("add", 2, 1), dense(1)), "another layer reads"),
    "a matrix without a bias reads it": (
        along(dense(9), act(), dense(1, 1, bias=False), dense(1, 2), off=[3]),
        "another layer reads",
    ),
    "a matrix with cargo reads it": (
        routed((dense(9), act(), dense(1, 1), dense(1, 2)), {1: 0, 3: 0, 4: 4}, {2: 4}),
        "another layer reads",
    ),
    "one head from another": (
        routed((dense(9), act(), dense(9), act(), dense(1), dense(1, 4), node("concat", 5, 6)),
               {1: 0, 3: 5, 5: 5, 6: 6}, {2: 5, 4: [5, 6]}, outputs=2),
        "cannot know",
    ),
    "it is as wide as the input": (
        routed((dense(1), act(), node("add", 2, 0), dense(1, 2)), {1: 0, 4: 4}, {2: 4}, [WIDE_LEMMA], grow="width"),
        "cannot be widened",
    ),
    "a head is left out": (routed(HEADS, {1: 0, 3: 3}, {2: 3}, outputs=2), "does not get its cargo"),
    "heads share a narrow layer": (
        routed((dense(2), *HEADS[1:]), {1: 0, 3: 3, 4: 4}, {2: [3, 4]}, outputs=2),
        "too narrow",
    ),
    "one head twice": (routed((*SKIP[:3], node("concat", 3, 3)), {1: 0, 3: 3}, {2: 3}, outputs=2), "another layer"),
    "a head ends in relu": (routed((*SKIP[:3], act()), {1: 0, 3: 3}, {2: 3}), "does not end with a dense"),
    "no term is a head": (routed((dense(1), node("add", 0, 1)), {}, {}), "one term of a sum"),
    "an unknown term": (routed((*SKIP[:3], act("relu(x)", 0), node("add", 3, 4)), {1: 0, 3: 3}, {2: 3}), "one term"),
    "two terms with cargo": (
        routed((*HEADS[:4], node("add", 3, 4)), {1: 0, 3: 3, 4: 4}, {2: [3, 4]}),
        "one term of a sum",
    ),
    "a lemma is missing": (along(dense(2), act(), dense(1), proofs=[NO_PROOF]), MISSING),
    "an activation is flat": (along(dense(2), act(), dense(1), act("min(x, 0)"), dense(1)), "slope may vanish"),
    "pixels are skipped": (picture(conv((1, 4), 9, 1, 2), act()), "skips some"),
    "the last pixel is skipped": (picture(conv((1, 4), 9, 3, 2), act()), "skips some"),
    "too few filters": (picture(conv((1, 4), 1, 2, 2), act()), "too few filters"),
    "too few filters later": (picture(conv((1, 4), 2, 2, 2), act(), conv((2, 2), 1), act()), "too few filters"),
    "a picture without a bias": (picture(conv((1, 4), 9, bias=False), act()), "cannot read"),
    "a picture of another shape": (picture(conv((1, 4), 2), conv((4, 2), 1)), "not a picture"),
    "a vector for a picture": (picture(dense(4), conv((1, 4), 9)), "not a picture"),
}  # fmt: skip


@pytest.mark.parametrize("name", TRUE)
def test_a_setting_that_leaves_a_dense_core_is_accepted(name):
    wired, evidence = TRUE[name]
    assert submit(certificate(DENSE_CORE(wired), "proved", proof("specialised-core", **evidence))).verdict == "proved"


@pytest.mark.parametrize("name", FORGED)
def test_a_setting_that_does_not_is_rejected(name):
    (wired, evidence), reason = FORGED[name]
    not_proved(reason, DENSE_CORE(wired), "specialised-core", **evidence)


@pytest.mark.parametrize(
    ("wired", "reason"),
    [
        (core(dense(1)) | {"hidden": []}, "a wired core has"),
        (core(dense(1), grow="any"), "in depth or in width"),
        (core(dense(2)), "does not give the outputs"),
        (core(node("concat", 0, 0), act(), dense(1)), "not mixed"),
        (core(node("softmax", 0)), "bad fields"),
        (core(dense(1) | {"mask": []}), "bad fields"),
        (core(dense(1, 0, 0)), "too many or few"),
        (core(dense(2), node("add", 0, 1)), "of one size"),
        (core(conv((1, 2), 1)), "wrong shape"),
        (core(conv((1, 1), 1) | {"pads": [0]}), "wrong shape"),
        (core(conv((1, 1), 1) | {"kernel": []}), "expected an integer"),
        (core(dense(1, 1)), "expected an integer"),
        (core(dense(1, bias=1)), "or has none"),
        (core(norm(epsilon="0")), "divide by zero"),
    ],
)
def test_a_malformed_core_is_rejected(wired, reason):
    not_proved(reason, DENSE_CORE(wired), "specialised-core")


def model(wired, features=None, readout=None, domain=LINE):
    return UNIVERSAL(
        features and graph(features).statement(), [domain], wired, readout and graph(readout).statement(), None
    )


def refutes(statement, rule, **evidence):
    assert submit(certificate(statement, "refuted", proof(rule, **evidence))).verdict == "refuted"


def unbiased(*between):
    return core(dense(4, bias=False), *between, dense(1, bias=False))


def test_the_origin_is_pinned_only_if_nothing_moves_it():
    glu = unbiased(act("sigmoid(x)"), node("multiply", 1, 2))
    for wired in (unbiased(act("tanh(x)"), norm(), gain(bias=False)), glu):
        refutes(model(wired), "pinned-origin", **TWO_VALUES)
    movers = [act("sigmoid(x)")], [gain()], [dense(4)], [act("cos(x)"), node("add", 1, 2)], [act("x + pi - 3")]
    for between in movers:
        not_refuted("may move the origin", model(unbiased(*between)), "pinned-origin", **TWO_VALUES)
    not_refuted("not in the domain", model(glu, domain="(0,1]"), "pinned-origin", **TWO_VALUES)
    not_refuted("comes before the core", model(glu, features="x + 1"), "pinned-origin", **TWO_VALUES)
    not_refuted("below that floor", model(glu, readout="0*x"), "pinned-origin", **TWO_VALUES)


def test_only_half_lines_without_biases_are_homogeneous():
    refutes(model(unbiased(act("abs(x)")), domain="[1,2]"), "homogeneous-core", **TWO_VALUES)
    for layer in (act("tanh(x)"), act("relu(x - 1)"), gain(), norm(), node("multiply", 1, 1)):
        not_refuted("not positively homogeneous", model(unbiased(layer)), "homogeneous-core", **TWO_VALUES)
    not_refuted("needs no readout", model(unbiased(act()), readout="x^3"), "homogeneous-core", **TWO_VALUES)
    not_refuted("and 1/2", model(unbiased(act())), "homogeneous-core", **TWO_VALUES | {"high": ["4"], "floor": "1"})


def test_places_are_separate_only_if_nothing_mixes_them():
    values = TWO_VALUES | {"low": ["0", "0"], "high": ["1", "0"]}

    def on_two(*layers, **ends):
        return model(core(*layers, inputs=2, outputs=2), **ends)

    refutes(
        on_two(conv((1, 2), 3), act(), conv((3, 2), 1), readout=(2, "tanh(x)")),
        "separate-places",
        **values | {"floor": "1/4"},
    )
    forged = {
        "the readout may mix": on_two(conv((1, 2), 1), readout="(x1 + x2, x2)"),
        "a layer may mix": on_two(conv((1, 2), 1), dense(2)),
        "share several places": on_two(conv((2, 1), 2)),
        "do not share": on_two(conv((1, 2), 2), conv((1, 4), 1), conv((2, 2), 1)),
    }
    for reason, statement in forged.items():
        not_refuted(reason, statement, "separate-places", **values)
    for mixing in (conv((1, 2), 2, kernel=2), conv((1, 2), 2, stride=2), conv((1, 2), 1, pad=1)):
        last = conv((2, 2), 1) if mixing["pads"][0] else act()
        not_refuted("a convolution may mix", on_two(mixing, last), "separate-places", **values)


def test_only_a_chain_is_refuted_with_all_its_biases():
    narrow = lemma("universal", ("inputs", 2), ("hidden", ("relu(x)", 1)))

    def on_two(*layers):
        return model(core(*layers, inputs=2))

    refutes(on_two(dense(1), act(), dense(1, bias=False)), "with-all-biases", proof=narrow)
    forged = {
        "no early layer": on_two(dense(3), act(), dense(1)),
        "not a chain": on_two(dense(1), act(), dense(1, 0)),
        "not plain": on_two(dense(1), act(), act(), dense(1)),
        "a layer is not": on_two(dense(1), norm(), dense(1)),
        "does not end": on_two(dense(1), act(), dense(1), act()),
    }
    for reason, statement in forged.items():
        not_refuted(reason, statement, "with-all-biases", proof=narrow)


@pytest.mark.parametrize("rule", ["flat-direction", "no-interior-minimum", "antipodes", "bounded-degree", "flat-image"])
def test_the_rules_for_chains_do_not_read_a_wired_core(rule):
    not_refuted("a core has inputs", model(TRUE["plain"][0]), rule, **TWO_VALUES, monotone=[])


def test_singular_features_have_no_value_somewhere():
    pole = proof("undefined-somewhere", output=0, guard=0, x=["0"], y=["0"])
    refutes(model(TRUE["plain"][0], features="1/x"), "singular-features", proof=pole)
    not_refuted("may be defined", model(TRUE["plain"][0], features="1/(x^2 + 1)"), "singular-features", proof=pole)


def test_an_image_in_a_hyperplane_is_not_dense_in_a_box():
    def on(readout, space=(LINE,)):
        return DENSE_IMAGE(graph(readout).statement(), space if isinstance(space, str) else list(space))

    evidence, rule = {"start": 0, "normal": ["1", "1"], "level": "1", "equal": equal()}, "image-in-a-hyperplane"
    refutes(on("(sigmoid(x), sigmoid(-x))"), rule, **evidence)
    not_refuted("not a box", on("(sigmoid(x), sigmoid(-x))", "simplex"), rule, **evidence)
    not_refuted("may differ", on("(x1, 1 - x2)"), rule, **evidence)
    not_refuted("normal is zero", on("(x1, x2)"), rule, **evidence | {"normal": ["0", "0"], "level": "0"})
    not_refuted("single point", on("(x, 1 + 0*x)", [LINE, "[1,1]"]), rule, **evidence | {"normal": ["0", "1"]})
