"""All that a run needs to go on later, by name, so that it outlives the process and the release."""

import json
from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from loopwright.blocks.types import as_array, exact_time
from loopwright.blocks.values import plain
from loopwright.compiler.graph import Floats, Node
from loopwright.errors import LoopwrightError
from loopwright.files import FilePath, read_json, write_text
from loopwright.solver.kernels.history import ELEMENT_CELLS, HEAD, SMOOTH
from loopwright.solver.kernels.hybrid import Hybrid
from loopwright.solver.running.run import Run

FORMAT = "loopwright-snapshot/1"

_STRETCH = "(stretch)"
"""Among the events: how far apart they were being probed, which decides the last bits of their times."""


@dataclass(frozen=True, eq=False, repr=False)
class Snapshot:
    """The state of a run at one time. Pass it to `simulate` or `Stepper` as `resume`."""

    time: float
    seed: int
    after_hits: bool
    """Whether the hits at `time` have been done. If not, the resumed run starts with them."""
    states: dict[str, Floats]
    held: dict[str, Floats]
    """The outputs of sampled blocks."""
    events: dict[str, Floats]
    """For each event, the side of zero that it is on, and its distance from it if it has only just fired."""
    delays: list[str]
    past: Floats
    """What has gone into the delays: a row for each step."""
    onset: int
    """Whether that may jump at `time`, so that a step must end where it comes out."""

    def __repr__(self) -> str:
        return f"<Snapshot at t = {self.time:g}: {len(self.states)} states>"

    def save(self, path: FilePath) -> None:
        """Write the snapshot as JSON, which keeps every bit."""
        write_text(path, json.dumps({"format": FORMAT, **plain(vars(self))}, allow_nan=False) + "\n")

    @classmethod
    def load(cls, path: FilePath) -> Snapshot:
        data = read_json(path)
        if not isinstance(data, dict) or data.pop("format", None) != FORMAT:
            raise LoopwrightError(f"'{path}' is not a snapshot that this release can read: its format is not {FORMAT}.")
        try:
            exact_time(data["time"])
            values = {field.name: _READERS.get(field.name, _arrays)(data.pop(field.name)) for field in fields(cls)}
            if data:
                raise ValueError(f"unknown key {next(iter(data))!r:.60}")
        except (KeyError, TypeError, ValueError, AttributeError) as error:
            reason = f"{error} is missing" if isinstance(error, KeyError) else error
            raise LoopwrightError(f"The snapshot '{path}' is damaged: {reason}. Save it again.") from None
        return cls(**values)


def _arrays(entries: dict[str, Any]) -> dict[str, Floats]:
    return {name: np.asarray(as_array(value)) for name, value in entries.items()}


_READERS: dict[str, Any] = {
    "time": float,
    "seed": int,
    "onset": int,
    "after_hits": bool,
    "delays": list,
    "past": as_array,
}


def take(run: Run, seed: int, after_hits: bool) -> Snapshot:
    """A snapshot of a run as it stands, or as it stood before its last hits if it has kept that."""
    run.show_unkept()
    memory = run.memory if run.before_last_hits is None else run.before_last_hits
    kernel = run.program.kernel_type(memory)
    states, held = ({name: run.value(leaf, memory).copy() for name, leaf in group.items()} for group in _leaves(run))
    events = {}
    if isinstance(kernel, Hybrid) and kernel.is_armed:
        events = {name: np.stack([kernel.sides[at], kernel.slack[at]]) for name, at in _events(run).items()}
        events |= {_STRETCH: np.asarray(kernel.stretch)} if events else {}
    past = run.past().copy() if run.program.delay_count else np.zeros(0)
    after_hits = after_hits and run.before_last_hits is None
    onset = kernel.onset if isinstance(kernel, Hybrid) else SMOOTH
    return Snapshot(float(kernel.now), seed, after_hits, states, held, events, _delays(run), past, onset)


def restore(run: Run, snapshot: Snapshot) -> None:
    for saved, leaves in zip((snapshot.states, snapshot.held), _leaves(run), strict=True):
        for name, leaf in leaves.items():
            run.value(leaf)[...] = _fitting(saved, name, leaf.shape)
    kernel = run.kernel
    if not isinstance(kernel, Hybrid):
        return
    kernel.slack[: kernel.switch_count] = np.inf  # A switch within tolerance of its surface slides again at once.
    if snapshot.events:
        kernel.is_armed, kernel.stretch = True, float(_fitting(snapshot.events, _STRETCH, ()))
        for name, at in _events(run).items():
            kernel.sides[at], kernel.slack[at] = _fitting(snapshot.events, name, (2, at.stop - at.start))
    if run.program.delay_count:
        width = HEAD + ELEMENT_CELLS * run.program.delay_count
        if snapshot.delays != _delays(run) or np.shape(snapshot.past) not in ((0,), (len(snapshot.past), width)):
            raise _misfit("the past of its delays")
        run.set_past(np.reshape(snapshot.past, (-1, width)))
        if kernel.is_fixed:  # An extra end of a step would change the bits.
            kernel.onset = snapshot.onset


def _fitting(saved: dict[str, Floats], name: str, shape: tuple[int, ...]) -> Floats:
    if name not in saved or saved[name].shape != shape:
        raise _misfit(f"'{name}'" + (f" with the shape {shape}" if name in saved else ""))
    return saved[name]


def _misfit(lacking: str) -> LoopwrightError:
    return LoopwrightError(f"The snapshot lacks {lacking}. Resume it in a diagram with the blocks that it came from.")


def _leaves(run: Run) -> tuple[dict[str, Node], dict[str, Node]]:
    states = {str(end): state.leaf for end, state in run.launch.system.states.items()}
    return states, {f"{label.block}: {label.what}": hold.leaf for hold, label in run.program.equations.holds.items()}


def _events(run: Run) -> dict[str, slice]:
    guards: dict[str, slice] = {}
    first = run.program.routines.first_event
    for block, event in run.launch.system.events:
        name = next(name for number in range(len(guards) + 1) if (name := f"{block}: {number}") not in guards)
        guards[name], first = slice(first, first + event.when.size), first + event.when.size
    return guards


def _delays(run: Run) -> list[str]:
    return [block for block, _ in run.launch.system.delays]
