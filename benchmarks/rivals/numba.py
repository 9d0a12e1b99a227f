"""The DHP training loop written by hand for Numba. Loopwright supplies only the reference and the first sets."""

import numpy as np
from dhp import train_by_hand
from problems import DHP_STEPS

import loopwright as lw

_DESIGN = lw.example("dhp_tracking")
_SETS = _DESIGN["controller"].approximator.groups()
_ROWS = lw.simulate(_DESIGN, DHP_STEPS, record=["reference.y"])["reference.y"]
_REFERENCE = np.vstack([_ROWS[:1, 0], _ROWS[:, 0]])


def train(steps):
    return train_by_hand(_REFERENCE, _SETS["centres"].copy(), _SETS["spreads"].copy(), steps)


def run():
    """Training is chaotic, so only an early state can be compared. Getting it adds 0.4% to the time."""
    train(DHP_STEPS)
    return train(1000)


WORKLOADS = {"dhp": lambda: run}
