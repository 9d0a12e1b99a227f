"""bdsim."""

import math
from functools import partial
from itertools import pairwise

import bdsim
import numpy as np
import problems

from rivals import wing_rock
from rivals.fixed_step import RK4

SIMULATOR = bdsim.BDSim(
    sysargs=False, graphics=False, animation=False, progress=False, quiet=True, banner=False, toolboxes=False
)


def rk45(rtol):
    return {"method": "RK45", "rtol": rtol, "atol": 1e-9}


def runner(diagram, wires, stop, watched=(), solver=None, **options):
    for wire in wires:
        diagram.connect(*wire)
    diagram.compile(verbose=False)
    solver = (solver or {"method": RK4}) | {"max_step": np.inf}
    return lambda: SIMULATOR.run(diagram, stop, solver_args=dict(solver), watch=list(watched), check=False, **options)


def last_watched(run):
    return lambda: np.squeeze(np.asarray(run().y)[-1])


def pid():
    d = SIMULATOR.blockdiagram()
    error, direct, total, plant = d.SUM("+-"), d.GAIN(2 + 0.1 * 100), d.SUM("++"), d.LTI_SISO(1, [1, 0.6, 1])
    stored = d.LTI_SS(A=np.diag([0.0, -100.0]), B=np.array([[1.0], [100.0]]), C=np.array([[1.0, -10.0]]))
    limit = d.FUNCTION(lambda u: min(max(u, -2.0), 2.0))  # CLIP would locate its corners, which is slower.
    wires = [(d.CONSTANT(1.0), error[0]), (plant, error[1]), (error, direct, stored), (direct, total[0])]
    return last_watched(runner(d, [*wires, (stored, total[1]), (total, limit), (limit, plant)], 20, [plant]))


def multirate():
    d = SIMULATOR.blockdiagram()
    fast, slow = d.clock(0.001), d.clock(0.01)
    one, outer_error, half, error, twice = d.CONSTANT(1.0), d.SUM("+-"), d.GAIN(0.5), d.SUM("++-"), d.GAIN(2.0)
    # A clock first ticks after one period, so the samples of time zero are given as initial states.
    outer, integral, hold = d.ZOH(slow, x0=0.5), d.INTEGRATOR_S(fast, x0=0.0015), d.ZOH(fast, x0=3.0)
    total, plant = d.SUM("++"), d.LTI_SISO(1, [1, 0.6, 1])
    wires = [(one, outer_error[0], error[0]), (plant, outer_error[1], error[2]), (outer_error, half), (half, outer)]
    wires += [(outer, error[1]), (error, twice, integral), (twice, total[0]), (integral, total[1])]
    return last_watched(runner(d, [*wires, (total, hold), (hold, plant)], 20, [plant]))


def from_parts(parts, stop, **options):
    """The first parts' states come first in the result."""
    d = SIMULATOR.blockdiagram()
    states = {name: d.INTEGRATOR(part.initial) for name, part in parts.items() if part.initial is not None}
    functions = {name: d.FUNCTION(part.function, nin=len(part.inputs)) for name, part in parts.items()}
    signals, wires = functions | states, [(functions[name], state) for name, state in states.items()]
    for name, part in parts.items():
        wires += [(signals[source], functions[name][i]) for i, source in enumerate(part.inputs)]
    return runner(d, wires, stop, **options)


def wingrock(solver=None):
    run = from_parts(wing_rock.parts(), 10, solver=solver)
    return lambda: run().x[-1, :3]


def chain(lags):
    d = SIMULATOR.blockdiagram()
    path = [d.CONSTANT(1.0)]
    for _ in range(lags):
        path += [d.LTI_SISO(1, [0.1, 1]), d.FUNCTION(lambda u: math.tanh(u))]
    return last_watched(runner(d, pairwise(path), 1, [path[20], path[-1]]))


def batch():
    """Rewritten with a signal element for each run, which is some hundreds of times faster than a loop of runs."""
    kp, n, part = problems.gains(), problems.RUNS, wing_rock.Part
    parts = {
        "cost": part(lambda e: e * e, ("error",), n, np.zeros(n)),
        "integral": part(lambda e: e, ("error",), n, np.zeros(n)),
        "filter": part(lambda slope: slope, ("slope",), n, np.zeros(n)),
        "y": part(lambda v: v, ("v",), n, np.zeros(n)),
        "v": part(lambda u, v, y: u - 0.6 * v - y, ("u", "v", "y"), n, np.zeros(n)),
        "error": part(lambda y: 1 - y, ("y",), n),
        "slope": part(lambda e, f: 100 * (e - f), ("error", "filter"), n),
        "u": part(lambda e, i, d: np.clip(kp * e + i + 0.1 * d, -2, 2), ("error", "integral", "slope"), n),
    }
    run = from_parts(parts, 5, dt=5)
    return lambda: np.mean(run().x[-1, :n])


def ball():
    d, impacts = SIMULATOR.blockdiagram(), []
    speed, height = d.INTEGRATOR(0.0), d.INTEGRATOR(10.0)

    def bounce(block, states):
        states[speed][:] *= -0.8
        states[height][:] = 0
        impacts.append(SIMULATOR._get_context().simstate.t)

    fly = runner(d, pairwise([d.CONSTANT(-9.81), speed, height, d.EVENT("v", bounce)]), 10, [height], rk45(1e-8))

    def run():
        impacts.clear()
        fly()
        return list(impacts)

    return run


WORKLOADS = {
    "pid": pid,
    "multirate": multirate,
    "wingrock": wingrock,
    "wingrock_rk45": partial(wingrock, rk45(1e-6)),
    "chain100": partial(chain, 100),
    "chain1000": partial(chain, 1000),
    "batch": batch,
    "ball": ball,
}
