"""Machine code for the operations of the table, on values of any width."""

from collections.abc import Callable, Sequence
from functools import cache

from loopwright.compiler import graph as g
from loopwright.compiler.graph import OPS, Node
from loopwright.compiler.ir import REAL, Builder, Value, real
from loopwright.compiler.ops import OUTLINED


def emit(builder: Builder, op: str, args: Sequence[Value]) -> Value:
    native = OPS[op].native
    if isinstance(native, str):
        return builder.native(native, args)
    if op not in OUTLINED:
        return _inline(builder, native, args)
    argument = builder.convert(args[0], REAL)
    name = f"{op}.{argument.width}"
    if name not in builder.module.functions:
        body, parameter = Builder(builder.module), argument._replace(name="%x")
        body.lines.append(f"ret {_inline(body, native, [parameter])}")
        body.define(name, f"internal {parameter.type}", [parameter], "norecurse")
    return builder.call(name, [argument], REAL, argument.width)


def _inline(builder: Builder, definition: Callable[..., Node], args: Sequence[Value]) -> Value:
    values: dict[Node, Value] = {}
    for node in _expansion(definition, len(args)):
        if node.op in OPS:
            values[node] = emit(builder, node.op, [values[arg] for arg in node.args])
        else:
            values[node] = args[node.attr] if node.op == "input" else real(float(g.data(node)))
    return values[node]


@cache
def _expansion(definition: Callable[..., Node], count: int) -> list[Node]:
    return g.walk([definition(*(g.leaf(position) for position in range(count)))])
