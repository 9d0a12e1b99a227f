"""What a block is, and the standard blocks by family."""

from loopwright.blocks.arithmetic import Gain, Product, Sum
from loopwright.blocks.boundary import Enable, Inport, Outport, Trigger
from loopwright.blocks.equations import Equations
from loopwright.blocks.functions import Function, PythonFunction
from loopwright.blocks.routing import Select
from loopwright.blocks.sources import Clock, Constant, Pulse, Step

__all__ = [
    "Clock",
    "Constant",
    "Enable",
    "Equations",
    "Function",
    "Gain",
    "Inport",
    "Outport",
    "Product",
    "Pulse",
    "PythonFunction",
    "Select",
    "Step",
    "Sum",
    "Trigger",
]
