"""A run that another program advances, one period at a time."""

from collections.abc import Mapping
from fractions import Fraction
from typing import Any

import numpy as np

from loopwright.blocks.boundary import Outport
from loopwright.blocks.types import as_array, exact_time
from loopwright.compiler.graph import Floats
from loopwright.diagrams.diagram import Diagram
from loopwright.diagrams.settings import SolverName
from loopwright.errors import LoopwrightError, suggest
from loopwright.solver import snapshots
from loopwright.solver.kernels.timeline import BAD_VALUE, BEFORE, DONE, PAUSED
from loopwright.solver.names import Names, full_name, listed
from loopwright.solver.results import present, stopper
from loopwright.solver.running.launch import launch_for
from loopwright.solver.running.linked import Linked, linked
from loopwright.solver.running.program import EngineName
from loopwright.solver.running.run import Numbers, Run
from loopwright.solver.simulation import begin, failure, request_for

_NO_TIMES = np.zeros(0)


class Stepper:
    """Holds values on a diagram's Inports for one period at a time, and reads its Outports.

    `period` is by default the shortest sample time, or else the `step`. `record` names signals to return besides the
    Outports. The other options are those of `simulate`.
    """

    def __init__(
        self,
        diagram: Diagram,
        period: Any = None,
        *,
        solver: SolverName | None = None,
        step: Any = None,
        rtol: float | None = None,
        atol: float | None = None,
        record: Names = None,
        parameters: Mapping[str, Any] | None = None,
        seed: int | None = None,
        resume: snapshots.Snapshot | None = None,
        engine: EngineName = "native",
    ) -> None:
        self._model, self._resume = linked(diagram, parameters), resume
        names = [name for name, block in diagram.blocks.items() if isinstance(block, Outport)] + listed(record)
        self._ends = {name: self._model.structure.names[self._full(name)] for name in names}
        given = {"solver": solver, "step": step, "rtol": rtol, "atol": atol, "seed": seed}
        request = request_for(diagram, given, _NO_TIMES, names, resume, engine)
        self.period = _period(period, self._model, request.settings.step)
        self._launch = launch_for(self._model.structure, request._replace(period=self.period, thorough=True))
        self.reset()

    def reset(self, seed: int | None = None) -> None:
        """Go back to the start, with another seed if one is given."""
        self._seed = self._launch.settings.updated({} if seed is None else {"seed": seed}).seed
        self._run = begin(self._launch, Numbers(self._model.numbers, self._seed), _NO_TIMES, self._resume)
        self._inputs = {name: self._run.value(leaf).copy() for name, leaf in self._launch.system.inputs.items()}
        self._steps = 0
        self._trial: Run | None = None

    def step(self, inputs: Mapping[str, Any] | None = None, /, **named: Any) -> dict[str, Any]:
        """Set some inputs, do what is due now, and advance by one period. The other inputs stay as they were.

        Returns the outputs at the end of the period, before the hits there. So a sampled controller returns its
        answer to these inputs, and a continuous plant the point that they have brought it to.
        """
        run, kernel = self._run, self._run.kernel
        if run.status == DONE:
            raise LoopwrightError(
                f"'{self.stopped_by}' stopped the run at t = {self.t:g}. Call reset() to start again."
            )
        if not run.has_failed:
            self._set({**(inputs or {}), **named})
            self._steps, self._trial, kernel.disturbed = self._steps + 1, None, True
            if run.go_to(float(self._launch.request.start + self._steps * self.period)) == PAUSED:
                self._observe_before_hits()
        if run.has_failed:
            raise failure(self._model, run)
        return {name: present(run, end)[()] for name, end in self._ends.items()}

    @property
    def t(self) -> float:
        return float(self._run.kernel.now)

    @property
    def outputs(self) -> dict[str, Any]:
        """The outputs after the hits at `t`, were the inputs to stay as they are: what `simulate` would record."""
        return {name: self[name] for name in self._ends}

    def __getitem__(self, name: object) -> Any:
        """Any signal, at the same moment as `outputs`."""
        return present(self._after_hits(), self._model.structure.names[self._full(name)])[()]

    @property
    def stopped_by(self) -> str | None:
        """The block that has ended the run, or that ends it at `t` with the inputs as they are."""
        return stopper(self._after_hits())

    @property
    def snapshot(self) -> snapshots.Snapshot:
        return snapshots.take(self._run, self._seed, after_hits=self._run.status == DONE)

    def _full(self, name: object) -> str:
        return full_name(str(name), self._model.structure.names)

    def _set(self, inputs: dict[str, Any]) -> None:
        leaves = self._launch.system.inputs
        values = {name: _checked_input(name, value, self._inputs) for name, value in inputs.items()}
        for name, value in values.items():
            self._run.value(leaves[name])[...] = value

    def _observe_before_hits(self) -> None:
        kernel = self._run.kernel
        kernel.look(kernel.now, BEFORE)
        if not kernel.perform(kernel.observe, kernel.observed, kernel.width):
            self._run.status = BAD_VALUE

    def _after_hits(self) -> Run:
        if self._run.status == DONE:
            return self._run
        if self._trial is None:
            trial = self._run.twin()
            trial.kernel.stop = trial.kernel.now
            trial.go_to(np.inf)
            if trial.has_failed:
                raise failure(self._model, trial)
            self._trial = trial
        return self._trial


def _period(given: Any, model: Linked, step: Fraction | None) -> Fraction:
    try:
        period = min((rate.period for rate in model.system.rates), default=step) if given is None else exact_time(given)
    except ValueError:
        period = None
    if not period:
        raise LoopwrightError(f"The stepper's period is {given!r:.60}. Give a positive time, as in period=0.01.")
    return period


def _checked_input(name: str, value: Any, inports: Mapping[str, Floats]) -> Any:
    if name not in inports:
        raise LoopwrightError(f"There is no Inport '{name:.60}'. {suggest(name, inports)}")
    try:
        array = as_array(value)
    except ValueError as error:
        raise LoopwrightError(f"The input '{name}' is {value!r:.60}: {error}.") from None
    if np.shape(array) != inports[name].shape:
        raise LoopwrightError(
            f"The Inport '{name}' takes the shape {inports[name].shape}, not {np.shape(array)}. Set its 'shape'."
        )
    return array
