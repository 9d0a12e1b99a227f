"""The body of one routine: scalars in registers, arrays in scratch memory or fused into the loop that reads them."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from loopwright.compiler import elementwise
from loopwright.compiler import graph as g
from loopwright.compiler.graph import OPS, REDUCTIONS, Node
from loopwright.compiler.indexing import Index
from loopwright.compiler.ir import INTEGER, MEMORY, REAL, Builder, Module, Value, integer, integers, real
from loopwright.compiler.loops import IDENTITIES, Body, Nest, Reduction, Stream, merge_axes
from loopwright.compiler.memory import Layout, Slot
from loopwright.compiler.scalars import COMBINERS

HEALTH = "health"
"""Runs side by side cannot return early, so each adds its checked values here. A NaN stays."""

Stores = Sequence[tuple[Slot, Node]]


class Place(NamedTuple):
    """The start of an array in memory, and the number of runs that each element holds."""

    start: int
    lanes: int = 1

    def after(self, elements: int) -> Place:
        return Place(self.start + elements * self.lanes, self.lanes)


class Emitter:
    def __init__(self, module: Module, layout: Layout, vector_width: int) -> None:
        self.builder = Builder(module)
        self.layout = layout
        self.vector_width = vector_width
        self.first_lane = MEMORY
        """The memory, shifted to the runs of the current pass."""
        self.values: dict[Node, Value] = {}
        self.places: dict[Node, Place] = {}
        self.fused: set[Node] = set()

    def define(self, name: str, stores: Stores, check: Node | None) -> None:
        """Emit a routine whose graph has been split into scalars and large arrays."""
        if self.layout.lanes == 1:
            self._emit(stores, check)
        else:
            # A register's worth of runs at a time: little spills, and the processor overlaps the passes by itself.
            self.builder.loop(self.layout.lanes // self.vector_width, [], partial(self._emit_pass, stores, check))
        self.builder.lines.append("ret i64 0")
        # Vectors that spill to an unaligned stack can straddle two pages, which slows the odd process by half.
        self.builder.define(name, INTEGER, ["ptr noalias %memory"], "alignstack(64)" if self.layout.lanes > 1 else "")

    def _emit_pass(self, stores: Stores, check: Node | None, number: Value, carried: list[Value]) -> list[Value]:
        first = self.builder.binary("mul", number, integer(self.vector_width), INTEGER)
        self.first_lane = self.builder.offset(MEMORY, first)
        self._emit(stores, check)
        return carried

    def _emit(self, stores: Stores, check: Node | None) -> None:
        roots = [node for _, node in stores] + ([check] if check else [])
        order = g.walk(roots)
        self.fused = _fusable(order, roots)
        for node in order:
            if node not in self.fused:
                self._compute(node)
        if check:
            self._check(self.values[check])
        self._store([piece for slot, node in stores for piece in self._pieces(self._place_of(slot), node)])

    def _compute(self, node: Node) -> None:
        if node.op == "input":
            self.places[node] = self._place_of(node.attr)
        elif node.op == "call":
            self.places[node] = self._call(node)
        elif node.op in REDUCTIONS:
            self.places[node] = self._scratch(node.size)
            self._reduce(self.places[node], node)
        elif node.shape and node.op not in ("const", "view"):
            self.places[node] = self._copy(node)
        if not node.shape:
            self.values[node] = self._scalar(node)

    def _scalar(self, node: Node) -> Value:
        if node.op == "const":
            return real(float(g.data(node)))
        if node.op in OPS or node.op == "take":
            return self._operate(node, self.values)
        place = self._home(node.args[0]).after(node.attr.offset) if node.op == "view" else self.places[node]
        return self._load(place)

    def _operate(self, node: Node, values: dict[Node, Value]) -> Value:
        if node.op == "take":
            return self._take(node.args[0], values[node.args[1]])
        return elementwise.emit(self.builder, node.op, [values[arg] for arg in node.args])

    def _take(self, table: Node, position: Value) -> Value:
        b, place = self.builder, self._home(table)
        # Written so that NaN fails the first test and becomes 0: no position can read outside the table.
        inside = b.select(b.binary("fcmp ogt", position, real(0)), position, real(0))
        index = b.convert(elementwise.emit(b, "at_most", [inside, real(table.size - 1)]), INTEGER)
        if place.lanes > 1:
            start = b.binary("mul", index, integer(place.lanes), INTEGER)
            index = b.binary("add", start, integers(range(self.vector_width)), INTEGER)
        return b.select(
            b.binary("fcmp uno", position, position), position, b.load(b.offset(self._pointer(place), index))
        )

    def _call(self, node: Node) -> Place:
        site = node.attr.install(self.layout)
        self._write_all(Place(site.given), node.args[0])
        status = self.builder.call_address(integer(site.address), self._pointer(Place(site.start)))
        self.builder.return_if(status, status)
        return Place(site.found)

    def _check(self, total: Value) -> None:
        b = self.builder
        spoilt = b.binary("fsub", total, total)
        if self.layout.lanes == 1:
            b.return_if(b.binary("fcmp uno", spoilt, spoilt), integer(1))
        else:
            health = self._place_of(Slot(HEALTH))
            b.store(b.binary("fadd", self._load(health), spoilt), self._pointer(health))

    # Where arrays are.

    def _pointer(self, place: Place) -> Value:
        return self.builder.offset(self.first_lane if place.lanes > 1 else MEMORY, place.start)

    def _load(self, place: Place) -> Value:
        return self.builder.load(self._pointer(place), REAL, min(place.lanes, self.vector_width))

    def _place_of(self, slot: Slot) -> Place:
        buffer = self.layout.buffers[slot.buffer]
        return Place(buffer.start, buffer.lanes).after(slot.offset)

    def _scratch(self, size: int) -> Place:
        return Place(self.layout.reserve(size * self.layout.lanes), self.layout.lanes)

    def _copy(self, node: Node) -> Place:
        place = self._scratch(node.size)
        self._write_all(place, node)
        return place

    def _home(self, node: Node) -> Place:
        """Where all of an array lies in order. Constants, views and scalars get such a place on first need."""
        if node not in self.places:
            self.places[node] = Place(self.layout.preset(g.data(node))) if node.op == "const" else self._copy(node)
        return self.places[node]

    def _stream(self, node: Node) -> Stream:
        viewing = node.op == "view" and node not in self.places
        place, index = (self._home(node.args[0]), node.attr) if viewing else (self._home(node), Index.dense(node.shape))
        if index.table is None:
            return Stream(self._pointer(place.after(index.offset)), index.strides)
        table = Place(self.layout.preset(np.frombuffer(index.table)))
        return Stream(self._pointer(table), index.strides, self._pointer(place))

    # Loops.

    def _is_inside(self, node: Node, root: Node) -> bool:
        """Whether a node is computed in the loop that makes `root`, and not read from memory there."""
        return (node in self.fused or node is root) and node not in self.places and _is_elementwise(node)

    def _tree(self, root: Node, tops: Sequence[Node]) -> list[Node]:
        return g.walk(tops, lambda node: node.args[node.op == "take" :] if self._is_inside(node, root) else ())

    def _fuse(self, root: Node, tops: Sequence[Node]) -> tuple[list[Stream], Body]:
        tree = self._tree(root, tops)
        inside = [node for node in tree if self._is_inside(node, root)]
        read = [node for node in tree if node.shape and not self._is_inside(node, root)]
        for node in inside:
            if node.op == "take":
                self._home(node.args[0])

        def body(loaded: list[Value]) -> list[Value]:
            values = {node: self.values[node] for node in tree if not node.shape} | dict(zip(read, loaded, strict=True))
            for node in inside:
                values[node] = self._operate(node, values)
            return [values[top] for top in tops]

        return [self._stream(node) for node in read], body

    def _reduce(self, place: Place, node: Node) -> None:
        b, source, op = self.builder, node.args[0], COMBINERS[node.op]
        # A product under a sum is always fused, even if it is stored too, so that rounding never depends on other uses.
        is_dot = op == "add" and source.op == "multiply"
        streams, body = self._fuse(node, source.args if is_dot else [source])
        reduction = Reduction(
            node.attr,
            IDENTITIES[op],
            lambda total, values: elementwise.emit(b, "fma" if is_dot else op, [*values, total]),
            lambda left, right: elementwise.emit(b, op, [left, right]),
        )
        Nest(b, source.shape, 4 * self.vector_width).reduce(self._pointer(place), streams, body, reduction)

    def _pieces(self, place: Place, node: Node, top: bool = False) -> Iterator[tuple[Place, Node]]:
        if node.op == "view" and node.args[0] in self.fused:
            yield from self._pieces(place, node.args[0])
        elif node.op == "concat" and (top or node in self.fused):
            for arg in node.args:
                yield from self._pieces(place, arg)
                place = place.after(arg.size)
        elif node.size:
            yield place, node

    def _write_all(self, place: Place, node: Node) -> None:
        for piece in self._pieces(place, node, top=node not in self.places):
            self._write(*piece)

    def _write(self, place: Place, node: Node) -> None:
        b = self.builder
        if node.shape and self.layout.lanes == 1:
            streams, body = self._fuse(node, [node])
            shape, streams = merge_axes(node.shape, streams)
            Nest(b, shape, 2 * self.vector_width).map(self._pointer(place), streams, body)
            return
        for position, value in enumerate(self._elements(node)):
            value = b.convert(value, REAL, min(place.lanes, self.vector_width))
            b.store(
                b.shuffle(value, value, [0]) if value.width > place.lanes else value,
                self._pointer(place.after(position)),
            )

    def _elements(self, node: Node) -> list[Value]:
        if not node.shape:
            return [self.values[node]]
        source, index = (node.args[0], node.attr) if node.op == "view" else (node, Index.dense(node.shape))
        home = self._home(source)
        return [self._load(home.after(position)) for position in index.positions().ravel().tolist()]

    def _store(self, pieces: list[tuple[Place, Node]]) -> None:
        """Write the results in place, first copying aside any array whose loop would read what another has written."""
        arrays = [(place, node) for place, node in pieces if node.shape]
        targets = [(place.start, place.after(node.size).start) for place, node in arrays]
        safe = [
            (place, self._set_aside(node) if self._is_overwritten(node, place, targets) else node)
            for place, node in arrays
        ]
        for piece in [*safe, *(piece for piece in pieces if not piece[1].shape)]:
            self._write(*piece)

    def _set_aside(self, node: Node) -> Node:
        copy = g.leaf(("aside", len(self.places)), node.shape)
        self.places[copy] = self._copy(node)
        return copy

    def _is_overwritten(self, root: Node, own: Place, targets: list[tuple[int, int]]) -> bool:
        for node in self._tree(root, [root]):
            source = node.args[0] if node.op in ("view", "take") and node not in self.places else node
            if not node.shape or source.op != "input":
                continue
            place, end = self.places[source], self.places[source].after(source.size).start
            in_step = place == own and source.size == root.size and (source is node or _is_reshape(node))
            if not in_step and any(place.start < high and low < end for low, high in targets):
                return True
        return False


def _is_elementwise(node: Node) -> bool:
    return bool(node.shape) and (node.op in OPS or node.op == "take")


def _is_reshape(node: Node) -> bool:
    return node.op == "view" and node.attr.is_dense and node.size == node.args[0].size


def _fusable(order: list[Node], roots: Sequence[Node]) -> set[Node]:
    """The arrays that need no memory of their own, because their one user can compute them as it goes."""
    uses = Counter(roots)
    user: dict[Node, Node] = {}
    for node in order:
        for arg in set(node.args) if node.op in OPS else node.args:
            uses[arg] += 1
            user[arg] = node

    def is_written_out(node: Node) -> bool:
        reader = user.get(node)
        if reader is not None and reader.shape and _is_reshape(reader):
            return uses[reader] == 1 and is_written_out(reader)
        return reader is None or reader.op in ("concat", "call")

    def is_streamed(node: Node) -> bool:
        reader = user[node]
        return reader.op in OPS or reader.op in REDUCTIONS or (reader.op == "take" and reader.args[0] is not node)

    return {
        node
        for node in order
        if uses[node] == 1
        and (
            (node.op == "concat" and is_written_out(node))
            or (_is_elementwise(node) and (is_written_out(node) or is_streamed(node)))
        )
    }
