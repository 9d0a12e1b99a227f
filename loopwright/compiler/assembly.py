"""The pipeline from routines to machine code: split, fuse, roll, hoist, emit."""

from collections.abc import Mapping

from loopwright.compiler import graph as g
from loopwright.compiler.emitter import Emitter
from loopwright.compiler.externals import call_solvers
from loopwright.compiler.fusing import fuse
from loopwright.compiler.graph import Node
from loopwright.compiler.hoisting import hoist
from loopwright.compiler.ir import Module
from loopwright.compiler.machine import MachineCode, target
from loopwright.compiler.memory import Layout, Routine, Slot
from loopwright.compiler.rolling import roll
from loopwright.compiler.scalars import SMALL, split

PREPARE = "prepare"
"""The routine that every assembly gains. Call it whenever the parameters have changed."""


class Assembly(MachineCode):
    """Routines compiled for one layout, which grows by the scratch memory that they need."""

    @g.collection_paused()
    def __init__(self, routines: Mapping[str, Routine], layout: Layout) -> None:
        routines = {name: _joined(routine) for name, routine in routines.items()}
        lowered = [_lower(routine, layout.lanes) for routine in routines.values()]
        buffer = f"hoisted {len(layout.buffers)}"
        hoisted, prepare = hoist([root for roots in lowered for root in roots], buffer)
        layout.add(buffer, sum(node.size for _, node in prepare.stores))

        module, roots = Module(), iter(hoisted)
        Emitter(module, layout, target().vector_width).define(PREPARE, prepare.stores, None)
        for name, routine in routines.items():
            stores = [(slot, next(roots)) for slot, _ in routine.stores]
            Emitter(module, layout, target().vector_width).define(
                name, stores, next(roots) if routine.checked else None
            )
        self._externals = [node.attr for node in g.walk(hoisted + prepare.roots) if node.op == "call"]  # Kept alive.
        super().__init__(module)


def _joined(routine: Routine) -> Routine:
    """Many small stores that lie end to end, as one. That can then be rolled into a loop."""
    if len(routine.stores) <= SMALL:
        return routine
    runs: list[tuple[Slot, list[Node]]] = []
    following = None
    for slot, node in sorted(routine.stores, key=lambda store: store[0]):
        if slot != following or node.size > SMALL:
            runs.append((slot, []))
        runs[-1][1].append(node)
        following = Slot(slot.buffer, slot.offset + node.size) if node.size <= SMALL else None
    return routine._replace(stores=tuple((slot, g.concat(nodes)) for slot, nodes in runs))


def _lower(routine: Routine, lanes: int) -> list[Node]:
    roots = [node for _, node in routine.stores]
    if routine.checked:
        groups = [[node] for node in routine.checked] if lanes > 1 else [routine.checked]
        roots.append(sum((g.reduce("sum", g.concat(group)) for group in groups), g.ZERO))
    scalars = call_solvers(split(roots, lanes))
    scalars = fuse(scalars) if routine.may_fuse else scalars
    return roll(scalars) if lanes == 1 else scalars


def fits_lanes(routine: Routine) -> bool:
    """Whether a routine is all small arrays and tables, as runs side by side must be."""
    return not any(
        node.op in ("call", "solve")
        or (node.size > SMALL and node.op not in ("input", "const", "concat", "view", "label"))
        or (node.op in g.REDUCTIONS and node.args[0].size > SMALL)
        for node in g.walk(routine.roots)
    )
