"""Reading a statement about a map that may have switches."""

from verify.kernel.core import Context, Statement
from verify.kernel.graph import Map, read_switched_map
from verify.kernel.spaces.sets import Space, read_space


def read_switched(statement: Statement, context: Context) -> tuple[Map, Space]:
    graph = read_switched_map(statement["map"], context)
    return graph, read_space(statement["domain"], graph.inputs, context)
