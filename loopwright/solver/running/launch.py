"""What a call asks for, checked, and the memory from which each of its runs starts."""

from collections.abc import Sequence
from fnmatch import fnmatchcase
from fractions import Fraction
from functools import cached_property
from math import ceil, floor, inf, lcm
from typing import Any, NamedTuple, get_args

import numpy as np

from loopwright.blocks.types import exact_time
from loopwright.compiler.graph import Floats
from loopwright.diagrams.flattening import Rate
from loopwright.diagrams.settings import Settings
from loopwright.errors import DiagramError, LoopwrightError
from loopwright.solver.kernels.grid import Grid
from loopwright.solver.kernels.hybrid import Hybrid
from loopwright.solver.kernels.timeline import CLOCK_CELLS, RECORD_MARGIN
from loopwright.solver.lowering.tasks import NARROW
from loopwright.solver.names import full_name
from loopwright.solver.running.linked import Structure
from loopwright.solver.running.program import MAX_IMPLICIT_STATES, EngineName, Options, program_for
from loopwright.solver.tableaus import tableau

MAX_RECORD_BYTES = 4_000_000_000
SMALLER_RECORD = "Name the signals with record=[...], or the times with times=[...]."

_FEWEST_STEPS = 50
"""Without a `step`, no step is longer than this share of the run, lest it pass over something brief."""
_FEWEST_ROWS = 400
_FIRST_ROWS = 1024
_MOST_TICKS = 1e14
"""Beyond that, neighbouring hits or steps would differ by little more than rounding."""


class Request(NamedTuple):
    settings: Settings
    names: tuple[str, ...] | None
    """The signals to record."""
    every_step: bool
    engine: EngineName = "native"
    start: Fraction = Fraction(0)
    after_hits: bool = False
    """Whether the hits at the start have been done already."""
    period: Fraction | None = None
    """A stepper's, which has no stop."""
    lanes: int = 1
    thorough: bool = False
    unchecked: bool = False


class Launch:
    def __init__(self, structure: Structure, request: Request) -> None:
        self.structure, self.request = structure, request
        self.system, self.settings = structure.system, request.settings
        self.start, self.stop = request.start, _stop(structure, request)
        """A stepper stops nowhere. For it, this is the end of the first period."""
        self.span = self.stop - self.start
        self._check()
        self.names = _recorded(structure, request.names)
        recorded = tuple(structure.names[name] for name in self.names)
        dense = request.every_step and not self.system.sizes["stage"]
        modes = request.engine, request.lanes, request.thorough, request.unchecked
        self.program = program_for(structure, Options(self.settings.solver, recorded, dense, *modes))

    def changed(self, **changes: Any) -> Launch:
        return Launch(self.structure, self.request._replace(**changes))

    def _check(self) -> None:
        system, settings, request = self.system, self.settings, self.request
        if request.engine not in get_args(EngineName):
            raise LoopwrightError(f'The engine is {request.engine!r:.60}. Choose "native" or "numpy".')
        if system.sizes["stage"] and not settings.step and not tableau(settings.solver).error_order:
            raise DiagramError(f"The solver '{settings.solver}' takes fixed steps. Give their length, as in step=0.01.")
        if settings.solver == "stiff" and system.sizes["stage"] > MAX_IMPLICIT_STATES:
            raise DiagramError(f"The solver 'stiff' is limited to {MAX_IMPLICIT_STATES:,} states. Choose another.")
        shortest = min([settings.step or inf, *(rate.period for rate in system.rates)])
        if self.stop / shortest > _MOST_TICKS:
            raise DiagramError(f"A period or step of {float(shortest):g} is too short for so long a run. Lengthen it.")

    @cached_property
    def fixed_step(self) -> Fraction | None:
        return None if self.program.method.error_order else self.settings.step

    @cached_property
    def grids(self) -> list[Rate]:
        """The rates at which steps are sure to end."""
        return [*([Rate(self.fixed_step, Fraction(0))] if self.fixed_step else []), *self.system.rates]

    @cached_property
    def rows(self) -> int:
        """About how many rows a record of every step needs, and no fewer than it is sure to."""
        return _FIRST_ROWS + max((ceil(self.span / grid.period) for grid in self.grids), default=0)

    def last_hits(self, end: float | None) -> list[float]:
        """The time of the last hit of each rate that has outputs which are not kept."""
        if not self.program.unkept:
            return []
        stop = self.stop if end is None else exact_time(end)
        rates = {self.system.rates[hold.clock] for hold in self.program.unkept}
        times = {offset + floor((stop - offset) / period) * period for period, offset in rates if offset <= stop}
        return sorted(float(time) for time in times if time >= self.start)

    @cached_property
    def image(self) -> Floats:
        kernel = self.program.kernel_type(self.program.image.copy())
        kernel.now, kernel.every_step, kernel.pause_at = float(self.start), self.request.every_step, inf
        kernel.stop = inf if self.request.period else float(self.stop)
        self._set_clocks(kernel)
        self._set_grid(kernel)
        if isinstance(kernel, Hybrid):
            self._set_control(kernel)
        return kernel.memory

    def _set_clocks(self, kernel: Grid | Hybrid) -> None:
        start, rates = self.start, self.system.rates
        kernel.next_hit = inf
        for clock, (period, offset) in enumerate(rates):
            passed = (start - offset) / period
            number = max(floor(passed) + 1 if self.request.after_hits else ceil(passed), 0)
            unit, time = lcm(period.denominator, offset.denominator), float(offset + number * period)
            kernel.clocks[clock * CLOCK_CELLS :][:CLOCK_CELLS] = offset * unit, period * unit, unit, time
            kernel.hits[clock], kernel.next_hit = number, min(kernel.next_hit, time)

    def _set_grid(self, kernel: Grid | Hybrid) -> None:
        kernel.next_tick = inf
        if step := self.fixed_step:
            kernel.tick = floor(self.start / step) + 1
            kernel.next_tick = float(int(kernel.tick) * step)
            kernel.step_numerator, kernel.step_denominator = step.numerator, step.denominator
            if isinstance(kernel, Grid):
                kernel.full_length, kernel.on_grid = float(step), not self.start % step

    def _set_control(self, kernel: Hybrid) -> None:
        span = float(self.span) or 1.0
        fewest = _FEWEST_ROWS if self.program.is_forced else _FEWEST_STEPS
        kernel.least_tolerance = self.settings.atol
        kernel.scales_tolerance = self.settings.atol == Settings.model_fields["atol"].default
        kernel.rtol, kernel.atol = self.settings.rtol, self.settings.atol
        kernel.longest = float(self.settings.step or self.request.period or span / fewest)
        kernel.proposal = kernel.stretch = kernel.longest * 1e-3
        kernel.row_gap = kernel.bend_gap = span / _FEWEST_ROWS


def launch_for(structure: Structure, request: Request) -> Launch:
    if (found := structure.launches.get(request)) is None:
        if len(structure.launches) > 8:
            structure.launches.clear()
        found = structure.launches[request] = Launch(structure, request)
    return found


def _stop(structure: Structure, request: Request) -> Fraction:
    if request.period:
        return request.start + request.period
    stop, start, flat = request.settings.stop, request.start, structure.system.flat
    if stop is None:
        raise DiagramError('The run has no end. Give stop=..., or "stop" in the diagram\'s simulation settings.')
    if stop < start:
        raise DiagramError(f"The snapshot is from t = {float(start):g}, after the stop. Give a later stop.")
    if open_ports := [name for name in flat.external if vars(flat.parts[name].block)["default"] is None]:
        cure = "Give it a default, put a source in its place, or drive it with a Stepper."
        raise DiagramError(*(f"Nothing drives the Inport '{name}'. {cure}" for name in open_ports))
    return Fraction(stop)


def _recorded(structure: Structure, names: Sequence[str] | None) -> list[str]:
    known, signals = structure.names, structure.system.signals
    if names is None:
        return [name for name, end in known.items() if signals[end].node.size <= NARROW]
    found = []
    for name in names:
        matches = [each for each in known if fnmatchcase(each, name)] if "*" in name else []
        found += matches or [full_name(name, known)]
    return list(dict.fromkeys(found))


def checked_times(times: Any) -> Floats:
    try:
        array = np.array(times, dtype=float, ndmin=1)
    except TypeError, ValueError:
        array = np.full(1, np.nan)
    if array.ndim > 1 or not np.isfinite(array).all() or (array[1:] < array[:-1]).any():
        raise LoopwrightError(f"'times' is {times!r:.60}. Give a list of finite times that never fall.")
    return array


def check_within(times: Floats, launch: Launch) -> None:
    start, stop = float(launch.start), float(launch.stop)
    if times.size and (times[0] < start * (1 - RECORD_MARGIN) or times[-1] > stop + RECORD_MARGIN * stop):
        raise LoopwrightError(
            f"'times' goes from {float(times[0])} to {float(times[-1])}, but the run goes from {start:g} to {stop:g}. "
            "Leave out the times outside it, or change stop."
        )


def check_size(cells: int) -> None:
    if 8 * cells > MAX_RECORD_BYTES:
        raise LoopwrightError(
            f"The record would take {8 * cells / 1e9:,.1f} GB, over the limit of {MAX_RECORD_BYTES / 1e9:g} GB. "
            + SMALLER_RECORD
        )


def allocate(cells: int) -> Any:
    try:
        return np.empty(cells)
    except MemoryError:
        raise LoopwrightError(
            f"There is no memory for a record of {8 * cells / 1e9:.2g} GB. {SMALLER_RECORD}"
        ) from None
