"""What a block is, and the standard blocks by family."""

from loopwright.blocks.arithmetic import Dot, Gain, Product, Sum
from loopwright.blocks.boundary import Enable, Inport, Outport, Trigger
from loopwright.blocks.delays import TransportDelay, UnitDelay, ZeroOrderHold
from loopwright.blocks.equations import Equations
from loopwright.blocks.functions import Function, PythonFunction
from loopwright.blocks.gradients import Gradient, StopGradient
from loopwright.blocks.linear import Integrator, TransferFunction
from loopwright.blocks.measures import IAE, ISE, ITAE, Stop
from loopwright.blocks.nonlinear import Abs, DeadZone, Math, Quantizer, Saturation, Sign
from loopwright.blocks.pid import PID, Derivative
from loopwright.blocks.routing import Demux, Mux, Select
from loopwright.blocks.sources import Clock, Constant, Pulse, Sine, Step

__all__ = [
    "IAE",
    "ISE",
    "ITAE",
    "PID",
    "Abs",
    "Clock",
    "Constant",
    "DeadZone",
    "Demux",
    "Derivative",
    "Dot",
    "Enable",
    "Equations",
    "Function",
    "Gain",
    "Gradient",
    "Inport",
    "Integrator",
    "Math",
    "Mux",
    "Outport",
    "Product",
    "Pulse",
    "PythonFunction",
    "Quantizer",
    "Saturation",
    "Select",
    "Sign",
    "Sine",
    "Step",
    "Stop",
    "StopGradient",
    "Sum",
    "TransferFunction",
    "TransportDelay",
    "Trigger",
    "UnitDelay",
    "ZeroOrderHold",
]
