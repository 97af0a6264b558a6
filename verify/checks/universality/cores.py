"""The cores of models: families of networks whose weights are free, and that may grow."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from verify.kernel.expressions import Expression


class Hidden(NamedTuple):
    width: int
    activation: Expression = "x1"
    name: str = "the hidden layer"


class Node(NamedTuple):
    """A layer of a wired core, as `kernel.rules.readouts.wiring` describes it."""

    op: str
    sources: tuple[int, ...]
    size: int
    fields: Mapping[str, Any]
    name: str

    def statement(self) -> dict[str, Any]:
        return {"op": self.op, "from": list(self.sources), **self.fields}


@dataclass(frozen=True)
class Core:
    """A chain of `hidden` layers with all their biases, or any other graph of `nodes`.

    `grow` is "depth" or "width", or for a chain also "blocks" for residual ones, and "any" for any dense family.
    """

    inputs: int
    outputs: int
    hidden: tuple[Hidden, ...] = ()
    grow: str = "any"
    nodes: tuple[Node, ...] = ()

    def statement(self) -> dict[str, Any]:
        common = {"inputs": self.inputs, "outputs": self.outputs, "grow": self.grow}
        if self.nodes:
            return common | {"layers": [node.statement() for node in self.nodes]}
        return common | {"hidden": [{"width": layer.width, "activation": layer.activation} for layer in self.hidden]}

    @property
    def activations(self) -> list[Expression]:
        wired = [node.fields["expression"] for node in self.nodes if node.op == "activation"]
        return [layer.activation for layer in self.hidden] + wired

    @property
    def lacks_a_bias(self) -> bool:
        return any(node.op in ("dense", "conv") and not node.fields["bias"] for node in self.nodes)

    def with_all_biases(self) -> "Core | None":
        """The chain that the nodes are, once every dense layer has a bias; None if they are no chain."""
        hidden: list[Hidden] = []
        for value, node in enumerate(self.nodes):
            if node.sources != (value,):
                return None
            if node.op == "dense":
                hidden.append(Hidden(node.size, name=node.name))
            elif node.op == "activation" and value and self.nodes[value - 1].op == "dense":
                hidden[-1] = hidden[-1]._replace(activation=node.fields["expression"])
            else:
                return None
        is_chain = bool(hidden) and self.nodes[-1].op == "dense"
        return Core(self.inputs, self.outputs, tuple(hidden[:-1]), self.grow) if is_chain else None
