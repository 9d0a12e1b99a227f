"""Why a run failed. The last step is repeated with NumPy, which shows where the first bad value arose."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from loopwright.compiler import graph as g
from loopwright.compiler.externals import PythonCall
from loopwright.compiler.graph import Floats, Node
from loopwright.diagrams.linking import LOOP
from loopwright.diagrams.system import Label
from loopwright.solver.kernels.timeline import BAD_STEP, BAD_TASK, CRAWLED, NO_ROOM, PILED_UP, STALLED
from loopwright.solver.names import element_names
from loopwright.solver.running.run import Run

Values = dict[Node, Floats]

_SYMBOLS = {"add": "+", "subtract": "-", "multiply": "*", "divide": "/", "power": "**", "remainder": "%"}
_CRAWLING = (
    "It may chatter on a jump that it cannot slide along, such as that of s / norm(s), of time-optimal control at "
    "the origin, or of Python code. Give the jump a wider boundary layer, or a sample time."
)


class Fault(NamedTuple):
    block: str | None
    message: str


def find_fault(run: Run) -> Fault:
    with np.errstate(all="ignore"):
        if run.status == NO_ROOM and run.raised:
            return Fault(None, str(run.raised.error))
        if run.status == PILED_UP:
            return _pile_up(run)
        if run.raised:
            return _exception(run, *run.raised)
        return (run.status not in (STALLED, CRAWLED) and _bad_value(run.twin())) or _stall(run)


def _pile_up(run: Run) -> Fault:
    routines, guard = run.program.routines, run.kernel.culprit
    block = routines.guard_blocks[guard]
    if guard >= routines.first_event:
        cure = "Stop the run earlier, or model the state that they lead to, such as a ball at rest."
        return Fault(block, f"the events of '{block}' pile up: ever more of them come in ever less time. {cure}")
    cure = "Give it hysteresis, a boundary layer or a sample time."
    return Fault(block, f"a switch in '{block}' chatters ever faster, and cannot slide along its surface. {cure}")


def _exception(run: Run, error: BaseException, source: object) -> Fault:
    owners = run.program.equations.owners.items()
    calls = [(node.attr, label.block) for node, label in owners if isinstance(node.attr, PythonCall)]
    # A call inside an algebraic loop is also there outside it, where the loop's other signals are computed.
    block = next((block for call, block in calls if call == source), None)
    return Fault(block, f"the Python code of '{block}' raised {type(error).__name__}: {error}")


def _stall(run: Run) -> Fault:
    """The state that set the last step, or else the largest."""
    states = [(end, state) for end, state in run.launch.system.states.items() if state.derivative]
    states = states or list(run.launch.system.states.items())
    names = [(end.block, name) for end, state in states for name in element_names(str(end), state.leaf.shape)]
    values = np.concatenate([[], *(run.value(state.leaf).ravel() for _, state in states)])
    if not names:
        return Fault(None, "the signals are too large for floating-point numbers. Scale them down.")
    at = run.kernel.culprit if run.status in (STALLED, CRAWLED) else int(np.argmax(abs(values)))
    block, name = names[at]
    if run.status == CRAWLED:
        cure = " If it is stiff, use the solver 'auto'." * (run.launch.settings.solver in ("rk45", "dop853"))
        return Fault(block, f"'{name}' keeps the steps so short that the run would not end. {_CRAWLING}{cure}")
    cure = "Look for an unstable loop or a singular point, or loosen the tolerances."
    return Fault(block, f"'{name}' is at {values[at]:.6g} and changes too fast for any step to follow. {cure}")


def _bad_value(run: Run) -> Fault | None:
    layout, instant = run.program.engine.layout, run.program.routines.instant
    for expressions in _suspects(run):
        roots = list(map(instant, expressions))
        values = layout.evaluate(roots, run.memory)
        for root in roots:
            if not np.isfinite(values[root]).all():
                return _explain(run, _trail(root, values), values)
    return None


def _suspects(run: Run) -> Iterator[Iterable[Node]]:
    """What the failed routine computed, a group at a time. After each, the memory is as the next one saw it."""
    kernel, equations = run.kernel, run.program.equations
    if run.status == BAD_TASK:
        new = {hold.leaf.attr: value for hold, value in equations.sampled.items()}
        stores = run.program.thorough_tasks[kernel.culprit].stores
        for slot, node in stores:
            if slot in new:
                yield [new[slot]]
                run.value(slot.read(node.shape))[...] = run.evaluate(new[slot])
        stored = {slot for slot, _ in stores}
        yield [update for leaf, update in equations.updates.items() if leaf.attr in stored]
    elif run.status == BAD_STEP:
        run.view("origin")[:] = run.view("stage")
        rates = g.concat(equations.derivatives.values())
        for stage in range(kernel.last + 1):
            kernel.move_to_stage(kernel.stage, stage)
            if run.program.routines.jumps.avoids_ends:
                kernel.time = kernel.late
            yield [*equations.derivatives.values(), *equations.emitted, *equations.lags]
            kernel.slopes[stage * kernel.stride :][: rates.size] = run.evaluate(rates)
    else:
        yield [*run.program.columns, *equations.dynamics, *(new for news in equations.resets for new in news.values())]


def _trail(node: Node, values: Values) -> list[Node]:
    """The way from a bad value back to the operation that made it from good ones."""
    trail = [node]
    while True:
        args = [values[arg] for arg in node.args]
        if node.op == "where":
            args = [np.zeros(()), np.where(args[0], args[1], 0), np.where(args[0], 0, args[2])]
        causes = [arg for arg, value in zip(node.args, args, strict=True) if np.isnan(value).any()]
        causes += [arg for arg, value in zip(node.args, args, strict=True) if np.isinf(value).any()]
        if not causes:
            return trail
        trail.append(node := causes[0])


def _explain(run: Run, trail: list[Node], values: Values) -> Fault | None:
    instants = run.program.routines.instant.new
    owners: dict[Node, Label] = {}
    for node, label in run.program.equations.owners.items():
        owners.setdefault(instants.get(node, node), label)
    source = trail[-1]
    found = next((owners[node] for node in reversed(trail) if node in owners), None)
    if found is None or (source.op == "input" and source.attr.buffer == "stage"):
        return None
    if found.what == LOOP:
        return Fault(found.block, _unsolved(run, found.block))
    is_nan = np.isnan(values[source]).any()
    cure = "Keep its argument in range, as with maximum() or where()." if is_nan else "Look for an unstable loop."
    what = "NaN" if is_nan else "an infinite value"
    return Fault(
        found.block, f"'{found.block}' produced {what} in its {found.what}{_operation(source, values)}. {cure}"
    )


def _operation(node: Node, values: Values) -> str:
    if node.op not in g.OPS:
        return ", from a singular matrix" if node.op == "solve" else ""
    at: Any = np.argmin(np.isfinite(values[node]))
    args = [f"{np.broadcast_to(values[arg], node.shape).flat[at]:.6g}" for arg in node.args]
    return ", from " + (f" {_SYMBOLS[node.op]} ".join(args) if node.op in _SYMBOLS else f"{node.op}({', '.join(args)})")


def _unsolved(run: Run, block: str) -> str:
    system = run.launch.system
    loop = next(loop for loop in system.loops if loop[0].block == block)
    members = {end.block for end in loop}
    wires = [
        f"\n  {source} -> {end}"
        for source in loop
        for end, sources in system.flat.drivers.items()
        if source in sources and end.block in members
    ]
    cure = "Check its signs, or put a lag or a delay in it."
    return f"no solution was found for this algebraic loop:{''.join(wires)}\n{cure}"
