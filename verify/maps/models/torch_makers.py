"""Looking back along a tape, to recognise a pattern of several operators."""

from typing import Any

from verify.tape.data import Node, Value


class Makers(dict[Value, Node]):
    """The node that made each value."""

    def made_by(self, item: object, *operators: str, output: int = 0) -> dict[str, Any]:
        """The arguments of the node that has this value for that output, if it is one of these operators."""
        maker = self.get(item) if isinstance(item, Value) else None
        is_meant = maker and maker.functional.removeprefix("aten::") in operators and item in maker.outputs[output:][:1]
        return maker.arguments if maker and is_meant else {}
