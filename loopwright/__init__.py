"""A block-diagram simulator for adaptive and learning control, compiled to machine code."""

from importlib import import_module
from typing import Any

from loopwright import blocks
from loopwright.blocks import registry, run
from loopwright.blocks.block import Block
from loopwright.blocks.ports import Event, Input, Output, State
from loopwright.blocks.types import Array, Bound, Matrix, Vector
from loopwright.compiler import derivative, gradient, jacobian, stop_gradient
from loopwright.diagrams import Composite, Diagram, Subsystem, load
from loopwright.errors import DiagramError, LoopwrightError, SimulationError
from loopwright.solver import Result, Snapshot, Stepper, Sweep, designs, simulate, sweep
from loopwright.solver.analysis import linearize, loop_gain, trim

# A subsystem holds a diagram, so it is defined a layer up, but users look for it among the blocks.
vars(blocks)["Subsystem"] = Subsystem
registry.providers.append("loopwright.library")


def example(name: str) -> Diagram:
    """A new copy of one of the bundled examples."""
    from loopwright.library.examples import example

    return example(name)


_SLOW_TO_IMPORT = {
    "Environment": "loopwright.solver.environment",
    "compare": "loopwright.solver.reporting.plots",
    "phase": "loopwright.solver.reporting.plots",
}


def __getattr__(name: str) -> Any:
    if name == "library":
        return import_module("loopwright.library")
    if name in _SLOW_TO_IMPORT:
        return getattr(import_module(_SLOW_TO_IMPORT[name]), name)
    raise AttributeError(f"module 'loopwright' has no attribute '{name}'")


__all__ = [
    "Array",
    "Block",
    "Bound",
    "Composite",
    "Diagram",
    "DiagramError",
    "Event",
    "Input",
    "LoopwrightError",
    "Matrix",
    "Output",
    "Result",
    "SimulationError",
    "Snapshot",
    "State",
    "Stepper",
    "Subsystem",
    "Sweep",
    "Vector",
    "blocks",
    "derivative",
    "designs",
    "example",
    "gradient",
    "jacobian",
    "linearize",
    "load",
    "loop_gain",
    "run",
    "simulate",
    "stop_gradient",
    "sweep",
    "trim",
]
