"""The names that users' files and programs rely on."""

import re
from pathlib import Path

import pytest

import loopwright as lw
from loopwright import blocks

STANDARD = """
    Constant Clock Step Ramp Sine Chirp Pulse Square Sawtooth PRBS GaussianNoise UniformNoise WhiteNoise Samples
    Integrator TransferFunction ZeroPoleGain StateSpace Derivative PID UnitDelay TappedDelay MovingAverage
    ZeroOrderHold TransportDelay KalmanFilter ExtendedKalmanFilter
    Saturation DeadZone Relay RateLimiter Backlash Quantizer Sign Abs MinMax Switch Compare Logic Lookup1D Lookup2D
    Sum Gain Product Dot Mux Demux Select IAE ISE ITAE
    Equations PythonFunction Gradient StopGradient Stop Subsystem Inport Outport Enable Trigger
"""
PARAMETERS = {
    "Sine": "omega amplitude",
    "Pulse": "height at width period",
    "Relay": "on_above off_below on off",
    "StateSpace": "A B C D initial",
    "PID": "kp ki kd n lower upper",
    "Samples": "times values interpolation",
    "TransferFunction": "num den",
    "Integrator": "lower upper",
    "Saturation": "lower upper",
    "Equations": "inputs states parameters derivatives outputs",
    "Subsystem": "blocks wires parameters",
}


@pytest.mark.parametrize("name", STANDARD.split())
def test_a_block_has_one_name_in_python_and_in_files(name):
    kind = getattr(blocks, name)
    assert lw.registry.lookup(name) is kind
    assert {"initial", "sample_time", "offset", *PARAMETERS.get(name, "").split()} <= kind.parameter_names().keys()


def test_fixed_defaults():
    assert (blocks.Sine().amplitude, blocks.Pulse().period) == (1, None)


def test_every_block_is_tested_beyond_the_sweep_of_all():
    tests = Path(__file__).parents[1]
    files = {*tests.glob("blocks/test_*.py"), *tests.glob("diagrams/*.py")} - {tests / "blocks/test_every_block.py"}
    used = {name for file in files for name in re.findall(r"blocks\.(\w+)", file.read_text(encoding="utf-8"))}
    assert set(blocks.__all__) - {"from_system"} - used == set()
