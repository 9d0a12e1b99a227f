"""What a block is, and the standard blocks by family."""

from loopwright.blocks.arithmetic import Dot, Gain, Product, Sum
from loopwright.blocks.boundary import Enable, Inport, Outport, Trigger
from loopwright.blocks.delays import MovingAverage, TappedDelay, TransportDelay, UnitDelay, ZeroOrderHold
from loopwright.blocks.equations import Equations
from loopwright.blocks.estimators import ExtendedKalmanFilter, KalmanFilter
from loopwright.blocks.foreign import from_system
from loopwright.blocks.functions import Function, PythonFunction
from loopwright.blocks.gradients import Gradient, StopGradient
from loopwright.blocks.hysteresis import Backlash, RateLimiter, Relay
from loopwright.blocks.linear import Integrator, StateSpace, TransferFunction, ZeroPoleGain
from loopwright.blocks.logic import Compare, Logic, MinMax, Switch
from loopwright.blocks.lookup import Lookup1D, Lookup2D
from loopwright.blocks.measures import IAE, ISE, ITAE, Stop
from loopwright.blocks.noise import PRBS, GaussianNoise, UniformNoise, WhiteNoise
from loopwright.blocks.nonlinear import Abs, DeadZone, Math, Quantizer, Saturation, Sign
from loopwright.blocks.pid import PID, Derivative
from loopwright.blocks.routing import Demux, Mux, Select
from loopwright.blocks.samples import Samples
from loopwright.blocks.sources import Chirp, Clock, Constant, Pulse, Ramp, Sawtooth, Sine, Square, Step

__all__ = [
    "IAE",
    "ISE",
    "ITAE",
    "PID",
    "PRBS",
    "Abs",
    "Backlash",
    "Chirp",
    "Clock",
    "Compare",
    "Constant",
    "DeadZone",
    "Demux",
    "Derivative",
    "Dot",
    "Enable",
    "Equations",
    "ExtendedKalmanFilter",
    "Function",
    "Gain",
    "GaussianNoise",
    "Gradient",
    "Inport",
    "Integrator",
    "KalmanFilter",
    "Logic",
    "Lookup1D",
    "Lookup2D",
    "Math",
    "MinMax",
    "MovingAverage",
    "Mux",
    "Outport",
    "Product",
    "Pulse",
    "PythonFunction",
    "Quantizer",
    "Ramp",
    "RateLimiter",
    "Relay",
    "Samples",
    "Saturation",
    "Sawtooth",
    "Select",
    "Sign",
    "Sine",
    "Square",
    "StateSpace",
    "Step",
    "Stop",
    "StopGradient",
    "Sum",
    "Switch",
    "TappedDelay",
    "TransferFunction",
    "TransportDelay",
    "Trigger",
    "UniformNoise",
    "UnitDelay",
    "WhiteNoise",
    "ZeroOrderHold",
    "ZeroPoleGain",
    "from_system",
]
