"""What `test_every_block.py` needs to know of a block beyond its defaults and its declared ports.

A block with no row here is tried with its default numbers nudged, and a sine wave of the declared shape on each input.
"""

from dataclasses import dataclass, field

import numpy as np

from loopwright import blocks, library


@dataclass
class Sample:
    parameters: dict = field(default_factory=dict)
    inputs: dict = field(default_factory=dict)
    """By port: a shape, as a tuple, or the block that drives it. An optional input is wired only if it is here."""
    sizes: dict = field(default_factory=dict)
    """The value of each named size in the ports' shapes. Others are 3."""


OSCILLATOR = {"A": [[0, 1], [-2, -0.5]], "B": [0, 1], "C": [1, 0]}
PENDULUM = blocks.Equations(
    inputs=["u"], states={"a": 0.3, "w": 0}, derivatives={"a": "w", "w": "u - sin(a)"}, outputs={"y": "a"}
)
INSIDE = {"u": blocks.Inport(), "lag": blocks.TransferFunction(), "y": blocks.Outport()}

PLANE = library.Linear(inputs=2, weights=[0.1, 0.2, 0.3])
CONTROLLER = {"approximator": PLANE, "gain_bounds": (-3, -1), "error_bound": "1 + abs(x[0])"}
TRACKED = {"reference": (3,), "measured": (2,), "x": (2,)}
ROBUST = {"gain": [[2, 1], [1, 2]], "normalisation": 1, "sigma": 0.1, "dead_zone": 0.4, "radius": 0.7}
MODEL_FOLLOWING = {"Am": [[0, 1], [-2, -3]], "Bm": [0, 2], "B": [0, 1], "approximator": PLANE, "upper": 0.2}
RULES = library.FuzzySystem.grid(-1, 1, [3, 3], table=np.arange(9).reshape(3, 3))
SCORED = blocks.Subsystem(blocks=INSIDE | {"ise": blocks.ISE()}, wires=[("u", "lag"), ("lag", "y"), ("lag", "ise")])
TUNED = {"diagram": SCORED, "bounds": {"lag.initial": (-1, 1)}, "cost": "ise"}

SAMPLES = {
    "DirectMRAC": [Sample(MODEL_FOLLOWING), Sample(MODEL_FOLLOWING | {"B": np.eye(2), "sample_time": 0.1})],
    "IndirectMRAC": [Sample(MODEL_FOLLOWING | {"B": np.eye(2), "adaptation": library.LeastSquaresLaw()})],
    "L1Adaptive": [Sample(MODEL_FOLLOWING | {"adaptation": 10})],
    "FMRLC": [Sample({"rules": RULES, "inverse": PLANE, "sample_time": 0.05})],
    "ReinforcementController": [Sample({"network": PLANE, "horizon": 1, "sample_time": 0.05})],
    "PolePlacement": [Sample({"order": 2, "integral": True, "sample_time": 0.05})],
    "SelfTuningRegulator": [Sample({"den": [1, -1, 0.3], "poles": [0.3j, -0.3j], "sample_time": 0.05})],
    "AdaptiveTerm": [Sample({"approximator": PLANE, "upper": 0.4}, {"u": (2,)})],
    "Learner": [
        Sample({"approximator": PLANE, "upper": 0.4, "sample_time": 0.05}, {"u": (2,)}),
        Sample({"approximator": RULES.replace(tuned="all"), "update": library.GradientDescent()}, {"u": (2,)}),
    ],
    "Regressor": [Sample({"approximator": RULES.replace(tuned="all")})],
    "AffinePlant": [Sample({"f": ["x2", "-k * sin(x1)"], "g": [0, "2 + cos(t)"], "parameters": {"k": 3}})],
    "DirectController": [Sample(CONTROLLER | {"gain_rate_bound": 1, "adaptation": library.LeastSquaresLaw()}, TRACKED)],
    "GainLimit": [Sample({"lower": 0.2, "upper": 0.7})],
    "GradientLaw": [Sample(ROBUST, {"phi": (2,), "theta": (2,)})],
    "IndirectController": [Sample(CONTROLLER | {"gain_approximator": PLANE, "sample_time": 0.1}, TRACKED)],
    "LeastSquaresLaw": [Sample(ROBUST | {"forgetting": 1, "sample_time": 0.1}, {"phi": (2,), "theta": (2,)})],
    "TrackingSurface": [Sample({"polynomial": [1, 3]}, {"reference": (3,), "measured": (2,)})],
    "Compare": [Sample({"op": "<="}), Sample({"to": [0.5, 0.7]}, {"u": (2,)})],
    "Demux": [Sample({"outputs": [1, 2]}), Sample({"outputs": 3})],
    "Actor": [Sample({"approximator": PLANE, "lends": ["weights"]}, {"x": (2,), "cost": ()})],
    "Critic": [
        Sample({"approximator": PLANE, "method": "gdhp"}, {"x": (2,), "next_x": (2,)}),
        Sample({"approximator": PLANE, "method": "adhdp", "discount": 0.9}),
        Sample({"approximator": library.Linear(inputs=2), "tracking": True}),
    ],
    "Episodes": [Sample({"plant": PENDULUM, "hits": 3, "limit": 0.9, "initial": [0.3, 0]})],
    "PlantModel": [Sample({"plant": PENDULUM, "substeps": 2}), Sample({"plant": PLANE})],
    "QuadraticUtility": [Sample({"Q": [1, 2], "R": 0.1}, {"x": (2,), "u": (), "reference": ()})],
    "Equations": [Sample(PENDULUM.given())],
    "ExtendedKalmanFilter": [
        Sample({"model": PENDULUM, "Q": [0.1, 0.2], "initial": [0.1, 0]}),
        Sample({"model": PENDULUM, "measures": ["y", "w"], "sample_time": 0.05}, {"measured": (2,)}),
    ],
    "Function": [Sample({"function": np.tanh})],
    "Gain": [Sample({"k": 2}), Sample({"k": [[1, 2], [3, 4], [5, 6]]}, {"u": (2,)})],
    "Gradient": [Sample({"sample_time": 0.1})],
    "Integrator": [Sample({"lower": -np.inf, "upper": 0.1}), Sample({"reset": "either"}, {"to": ()})],
    "KalmanFilter": [Sample(OSCILLATOR | {"R": 0.1}), Sample(OSCILLATOR | {"P0": np.eye(2), "sample_time": 0.1})],
    "Logic": [Sample({"op": "xor", "inputs": 3}), Sample({"op": "not"})],
    "Lookup1D": [Sample({"points": [0, 0.6, 1], "values": [1, -1, 3]}, {"u": (60,)})],
    "Lookup2D": [Sample({"rows": [0, 0.6, 1], "columns": [0, 1], "values": [[1, 2], [0, 5], [3, 3]]})],
    "Math": [Sample({"function": "tanh"}, {"u": (60,)})],
    "MovingAverage": [Sample({"samples": 3, "sample_time": 0.05}, {"u": (2,)}), Sample({"duration": 0.1})],
    "PID": [
        Sample({"kp": [1, 2], "ki": 3, "kd": 0.1, "n": 10, "upper": 1.5}, {"u": (2,)}),
        Sample({"ki": 1, "b": 0.5, "c": 0, "lower": 0, "anti_windup": "back-calculation", "initial": 1}),
    ],
    "PythonFunction": [Sample({"function": np.tanh})],
    "Samples": [Sample({"times": [0, 0.1, 0.25], "values": np.arange(12).reshape(3, 2, 2)})],
    "Saturation": [Sample({"lower": [0.6, 0], "upper": 0.7}, {"u": (2,)})],
    "Select": [Sample({"index": "1:, 0"}, {"u": (3, 2)}), Sample({"index": [2, 0]}, {"u": (3,)})],
    "StateSpace": [Sample(OSCILLATOR | {"D": 2, "initial": [1, 0]}), Sample(OSCILLATOR | {"sample_time": "1/30"})],
    "Subsystem": [Sample({"blocks": INSIDE, "wires": [("u", "lag"), ("lag", "y")]})],
    "TransferFunction": [Sample({"num": [1, 2], "den": [2, 1, 3]}, {"u": (60,)})],
    "TransportDelay": [Sample({"delay": 0.1, "initial": 2}), Sample({"longest": 0.2})],
    "Tuner": [
        Sample(TUNED | {"window": 2, "sample_time": 0.1, "method": {"type": "SetBasedSearch", "members": 4}}),
    ],
    "ZeroPoleGain": [Sample({"zeros": [-3], "poles": [-1 + 2j, -1 - 2j, -4], "gain": 2})],
}
