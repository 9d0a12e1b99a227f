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
lazy from loopwright import library
lazy from loopwright.library.examples import example
lazy from loopwright.solver.reporting.plots import compare, phase

# A subsystem holds a diagram, so it is defined a layer up, but users look for it among the blocks.
vars(blocks)["Subsystem"] = Subsystem
registry.providers.append("loopwright.library")


def __getattr__(name: str) -> Any:
    # It needs Gymnasium, which is optional. As a lazy import, it would fail whatever lists this module's contents.
    if name == "Environment":
        return import_module("loopwright.solver.environment").Environment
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
    "compare",
    "derivative",
    "designs",
    "example",
    "gradient",
    "jacobian",
    "library",
    "linearize",
    "load",
    "loop_gain",
    "phase",
    "run",
    "simulate",
    "stop_gradient",
    "sweep",
    "trim",
]
