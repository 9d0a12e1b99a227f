"""The solution of a system of equations, as a node of the graph."""

import math
from dataclasses import dataclass

from loopwright.compiler import graph as g
from loopwright.compiler.assembly import Assembly
from loopwright.compiler.derivatives import jacobian
from loopwright.compiler.externals import Site, call
from loopwright.compiler.graph import Floats, Node
from loopwright.compiler.kernel import Array, Call, Kernel
from loopwright.compiler.linear import back_solve, copy, factor, fill
from loopwright.compiler.machine import owned
from loopwright.compiler.memory import Layout, Routine, Slot
from loopwright.compiler.translator import compile_kernel

_MOST_ITERATIONS = 200
_MOST_HALVINGS = 40
_TOLERANCE = 1e-13
_ROUNDING = 1e-9
_RESTARTS = 16
_CANCELLED = 16 * 2.0**-52


def root(residual: Node, unknown: Node, guess: Node) -> Node:
    """The value of the vector `unknown` that makes `residual` zero, or NaN if none is found."""
    slope = jacobian(residual, unknown)
    order = g.walk([residual, slope])
    inside = g.dependents(order, [unknown])
    if slope not in inside and not any(map(_hides_slope, inside)):
        return _newton_step(residual, slope, unknown, g.broadcast(g.ZERO, unknown.shape))
    outside = list(
        dict.fromkeys(a for node in order if node in inside for a in node.args if a not in inside and a.op != "const")
    )
    reads, size = {}, 0
    for node in [unknown, *outside]:
        reads[node] = Slot("point", size).read(node.shape)
        size += node.size
    residual_read, slope_read = g.substitute([residual, slope], reads)
    equations = _Equations(
        Routine(((Slot("residual"), residual_read), (Slot("slope"), slope_read))), unknown.size, size
    )
    found = g.surrogate(call(equations, [guess, *outside], unknown.size))
    # One more step from the solution has the solution's derivatives, by the implicit function theorem.
    return g.surrogate(found, _newton_step(residual, slope, unknown, found))


def _hides_slope(node: Node) -> bool:
    """Whether a node can be far from linear though its derivative is constant."""
    return node.op in ("search", "take", "surrogate", "remainder") or (node.op in g.OPS and not g.OPS[node.op].partials)


def _newton_step(residual: Node, slope: Node, unknown: Node, start: Node) -> Node:
    residual, slope = g.substitute([residual, slope], {unknown: start})
    if unknown.size > 1:
        return start - g.solve(slope, residual)
    # The slope is a loop's gain less one. What rounding leaves of a gain of one is no slope.
    return start - residual / g.reshape(g.where(g.apply("absolute", slope) < _CANCELLED, 0, slope), ())


class Newton(Kernel):
    """Newton's method, with steps halved until the residual falls."""

    size: int
    point: Array
    """The unknowns, then all else that the equations read."""
    residual: Array
    slope: Array
    pivots: Array
    origin: Array
    guess: Array
    change: Array
    equations: Call

    def run(self) -> int:
        copy(self.guess, self.point, self.size)
        distance = 0.1
        for _ in range(_RESTARTS):
            if self.converge():
                return 0
            # The start may be a point where the slope vanishes or the equations are undefined.
            for i in range(self.size):
                self.point[i] = self.guess[i] + distance * (1 + abs(self.guess[i])) * (1 + i / self.size)
            distance *= -3
        fill(self.point, math.nan, self.size)
        return 0

    def converge(self) -> bool:
        n = self.size
        error = self.error()
        for _ in range(_MOST_ITERATIONS):
            if error == 0 or not math.isfinite(error):
                return error == 0
            factor(self.slope, self.pivots, n, n)
            copy(self.change, self.residual, n)
            back_solve(self.slope, self.pivots, n, n, self.change)
            copy(self.origin, self.point, n)
            if self.is_within(_TOLERANCE):
                return self.move(1.0) <= 2 * error or error < _ROUNDING
            error = self.descend(error)
            if math.isnan(error):
                copy(self.point, self.origin, n)
                return self.is_within(_ROUNDING)
        return False

    def descend(self, error: float) -> float:
        fraction = 1.0
        for _ in range(_MOST_HALVINGS):
            trial = self.move(fraction)
            if trial < error:
                return trial
            fraction /= 2
        return math.nan

    def move(self, fraction: float) -> float:
        for i in range(self.size):
            self.point[i] = self.origin[i] - fraction * self.change[i]
        return self.error()

    def is_within(self, tolerance: float) -> bool:
        change, scale = 0.0, tolerance
        for i in range(self.size):
            change += abs(self.change[i])
            scale += abs(self.origin[i])
        return 0 < change <= tolerance * scale

    def error(self) -> float:
        if self.equations():
            return math.nan
        total = 0.0
        for i in range(self.size):
            total += self.residual[i] * self.residual[i]
        return math.sqrt(total)


@dataclass(frozen=True)
class _Equations:
    routine: Routine
    size: int
    given_size: int

    def _layout(self) -> Layout:
        layout = Newton.layout()
        sizes = dict.fromkeys(("residual", "pivots", "origin", "guess", "change"), self.size)
        for name, size in (sizes | {"point": self.given_size, "slope": self.size**2}).items():
            layout.add(name, size)
        return layout

    @owned
    def _compiled(self) -> tuple[Layout, Assembly]:
        layout = self._layout()
        return layout, Assembly({"equations": self.routine}, layout)

    def install(self, layout: Layout) -> Site:
        own, code = self._compiled
        kernel = Newton(own.image())
        kernel.connect(own, {"equations": code.address("equations")})
        kernel.size = self.size
        start = layout.preset(kernel.memory)
        point = start + own.buffers["point"].start
        return Site(compile_kernel(Newton).address("run"), start, point, point)

    def evaluate(self, given: Floats) -> Floats:
        layout = self._layout()
        kernel = Newton(layout.image(), lambda _, memory: layout.interpret(self.routine, memory))
        kernel.connect(layout, {})
        kernel.size, kernel.point[: given.size] = self.size, given
        kernel.run()
        return kernel.point[: self.size]
