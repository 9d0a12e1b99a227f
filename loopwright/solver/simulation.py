"""One run of a diagram."""

from collections.abc import Mapping
from contextlib import closing
from functools import lru_cache
from typing import Any

from numpy.typing import ArrayLike

from loopwright.blocks.types import exact_time
from loopwright.compiler.graph import Floats
from loopwright.diagrams.diagram import Diagram
from loopwright.diagrams.settings import Settings, SolverName
from loopwright.errors import LoopwrightError, SimulationError
from loopwright.solver.kernels.timeline import BAD_VALUE
from loopwright.solver.names import Names, listed
from loopwright.solver.progress import Progress
from loopwright.solver.results import Result
from loopwright.solver.running.blame import find_fault
from loopwright.solver.running.launch import Launch, Request, check_within, checked_times, launch_for
from loopwright.solver.running.linked import Linked, linked
from loopwright.solver.running.program import EngineName
from loopwright.solver.running.run import Numbers, Run, Watcher
from loopwright.solver.snapshots import Snapshot, restore


def simulate(
    diagram: Diagram,
    stop: Any = None,
    *,
    solver: SolverName | None = None,
    step: Any = None,
    rtol: float | None = None,
    atol: float | None = None,
    times: ArrayLike | None = None,
    record: Names = None,
    parameters: Mapping[str, Any] | None = None,
    seed: int | None = None,
    resume: Snapshot | None = None,
    engine: EngineName = "native",
) -> Result:
    """Run a diagram. Settings that are not given come from `diagram.simulation`.

    `times` are the times to record, and `record` the signals, in whose names `*` stands for any text. `parameters`
    overrides values for this run, as in `{"pid.kp": 3}`. `resume` goes on from a snapshot. The engine "numpy" runs
    the same equations and solver without machine code, about ten thousand times slower.
    """
    model = linked(diagram, parameters)
    wanted = None if times is None else checked_times(times)
    given = {"stop": stop, "solver": solver, "step": step, "rtol": rtol, "atol": atol, "seed": seed}
    launch = launch_for(model.structure, request_for(diagram, given, wanted, record, resume, engine))
    if wanted is not None:
        check_within(wanted, launch)
    with closing(Progress("Simulating", float(launch.stop))) as progress:
        run = complete(launch, Numbers(model.numbers, launch.settings.seed), wanted, resume, progress)
    if run.has_failed:
        raise failure(model, run)
    return Result(model, run)


def request_for(
    diagram: Diagram, given: dict[str, Any], times: Floats | None, record: Names, resume: Any, engine: EngineName
) -> Request:
    """`given` has the settings of the call, with None for those left out."""
    if not isinstance(resume, Snapshot | None):
        raise LoopwrightError(f"'resume' is {resume!r:.60}. Give result.snapshot, or lw.Snapshot.load(path).")
    changes = {name: value for name, value in given.items() if value is not None}
    if diagram.simulation.stop is None and times is not None and times.size:
        changes.setdefault("stop", float(times[-1]))
    if resume:
        changes.setdefault("seed", resume.seed)
    names = None if record is None else tuple(listed(record))
    request = Request(_updated(diagram.simulation, changes), names, times is None, engine)
    return request._replace(start=exact_time(resume.time), after_hits=resume.after_hits) if resume else request


def _updated(settings: Settings, changes: dict[str, Any]) -> Settings:
    if all(type(value) in (int, float, str) for value in changes.values()):
        return _remembered(settings, *changes.items())
    return settings.updated(changes)


@lru_cache(maxsize=64)
def _remembered(settings: Settings, *changes: tuple[str, Any]) -> Settings:
    """Checking the settings takes longer than a short run does."""
    return settings.updated(dict(changes))


def complete(
    launch: Launch, numbers: Numbers, times: Floats | None, resume: Snapshot | None, watcher: Watcher | None
) -> Run:
    """A run that has ended, well or not."""
    run = begin(launch, numbers, times, resume)
    run.finish(watcher)
    if run.program.cuts_corners and run.has_failed:
        return complete(launch.changed(thorough=True), numbers, times, resume, watcher)
    if run.program.unkept and run.was_stopped:
        # Only now is it known which hits were the last, whose outputs are the final values.
        end, run = float(run.kernel.now), begin(launch, numbers, times, resume)
        run.finish(watcher, end)
    return run


def begin(launch: Launch, numbers: Numbers, times: Floats | None, resume: Snapshot | None) -> Run:
    run = Run(launch, numbers, times)
    if resume:
        restore(run, resume)
    return run


def failure(model: Linked, run: Run) -> SimulationError:
    block, message = find_fault(run)
    time = float(run.kernel.time if run.status == BAD_VALUE else run.kernel.now)
    error = SimulationError(f"At t = {time:.9g}, {message}", time, block, Result(model, run))
    error.__cause__ = run.raised.error if run.raised else None
    return error
