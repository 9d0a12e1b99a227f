"""Loops and measures that the tests of the schemes share."""

import numpy as np
from scipy.integrate import solve_ivp

import loopwright as lw
from loopwright.library.examples.schemes import closed_loop

TIGHT = {"rtol": 1e-10, "atol": 1e-12}


def loop(controller, plant, reference):
    return closed_loop("loop", reference, controller, plant)


def solved(rates, start, times):
    """SciPy's solution, with time first."""
    return solve_ivp(rates, (0, times[-1]), start, "DOP853", times, rtol=1e-11, atol=1e-13).y.T


def rms(values):
    return np.sqrt(np.mean(np.square(values)))


def late_errors(diagram, signal, wanted, since, **options):
    """The RMS error from a time on, with adaptation and without."""
    times = np.linspace(since, float(diagram.simulation.stop), 501)
    runs = (
        lw.simulate(diagram, times=times, parameters={"controller.frozen": off}, **options) for off in (False, True)
    )
    return [rms(run[signal] - (run[wanted] if isinstance(wanted, str) else wanted)) for run in runs]
