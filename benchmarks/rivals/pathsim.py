"""PathSim."""

from functools import partial
from itertools import pairwise

import numpy as np
import problems
from pathsim import Connection, Simulation, blocks
from pathsim.events import ZeroCrossingDown
from pathsim.optim.operator import Operator
from pathsim.solvers import RK4, RKDP54

from rivals import wing_rock


def rk45(rtol):
    return {"Solver": RKDP54, "tolerance_lte_rel": rtol, "tolerance_lte_abs": 1e-9}


def runner(members, wires, stop, watched, **options):
    """A function that returns the last value of the outputs `watched`, which are recorded at every step."""
    scope = blocks.Scope()
    wires = [*wires, *((port, scope[i]) for i, port in enumerate(watched))]
    options = {"Solver": RK4, "dt": problems.STEP, "log": False} | options
    simulation = Simulation([*members, scope], [Connection(*wire) for wire in wires], **options)

    def run():
        simulation.run(stop, reset=True)
        t, record = scope.read()
        # A run may end with a step beyond the stop time.
        return np.squeeze([np.interp(stop, t, signal) for signal in record])

    return run


def array_block(function):
    """Unlike Function, it does not unpack its input into single numbers."""
    block = blocks.Math()
    block.op_alg = Operator(func=function)
    return block


def pid():
    one, error, controller = blocks.Constant(1.0), blocks.Adder("+-"), blocks.PID(2, 1, 0.1, f_max=100)
    path = [one, error, controller, blocks.Clip(-2, 2), plant := blocks.TransferFunctionNumDen([1], [1, 0.6, 1])]
    return runner(path, [*pairwise(path), (plant, error[1])], 20, [plant])


def multirate():
    one, outer_error, error = blocks.Constant(1.0), blocks.Adder("+-"), blocks.Adder("++-")
    outer, inner = blocks.Wrapper(lambda e: 0.5 * e, T=0.01), blocks.DiscreteStateSpace(1.0, 0.001, 1.0, 2.0, T=0.001)
    path = [one, outer_error, outer, error, inner, plant := blocks.TransferFunctionNumDen([1], [1, 0.6, 1])]
    return runner(path, [*pairwise(path), (one, error[1]), (plant, error[2], outer_error[1])], 20, [plant])


def wingrock(**options):
    parts, members, wires = wing_rock.parts(), {}, []
    functions = {name: wing_rock.on_one_vector(part, parts) for name, part in parts.items()}
    for name, (function, _) in functions.items():
        if parts[name].initial is None:
            members[name] = array_block(function)
        else:
            members[name] = blocks.ODE(lambda x, u, t, rate=function: rate(u), parts[name].initial)
    for name, (_, places) in functions.items():
        for source, place in zip(parts[name].inputs, places, strict=True):
            wires.append((members[source][: parts[source].size], members[name][place]))
    return runner(members.values(), wires, 10, [members["x"][i] for i in range(3)], **options)


def chain(lags):
    path = [blocks.Constant(1.0), *(block for _ in range(lags) for block in (blocks.PT1(1, 0.1), blocks.Tanh()))]
    return runner(path, pairwise(path), 1, [path[20], path[-1]])


def batch():
    """Rewritten with a signal element for each run, which is some hundreds of times faster than a loop of runs."""
    kp, n = problems.gains(), problems.RUNS
    error = array_block(lambda y: 1 - y)
    controller = blocks.DynamicalSystem(
        lambda x, e, t: np.concatenate([e + np.zeros(n), 100 * (e - x[n:])]),
        lambda x, e, t: kp * e + x[:n] + 10 * (e - x[n:]),
        np.zeros(2 * n),
    )
    plant = blocks.ODE(lambda x, u, t: np.concatenate([x[n:], u - 0.6 * x[n:] - x[:n]]), np.zeros(2 * n))
    cost = blocks.ODE(lambda x, e, t: e * e, np.zeros(n))
    path = [error, controller, blocks.Clip(-2, 2), plant]
    wires = [Connection(a[:n], b[:n]) for a, b in [*pairwise(path), (plant, error), (error, cost)]]
    simulation = Simulation([*path, cost], wires, dt=problems.STEP, Solver=RK4, log=False)

    def run():
        simulation.run(5, reset=True)
        return np.mean(cost.engine.state)

    return run


def ball():
    path = [blocks.Constant(-9.81), speed := blocks.Integrator(0.0), height := blocks.Integrator(10.0)]

    def bounce(t):
        height.engine.set(abs(height.engine.get()))
        speed.engine.set(-0.8 * speed.engine.get())

    impacts = ZeroCrossingDown(func_evt=lambda t: height.outputs[0], func_act=bounce, tolerance=1e-8)
    fly = runner(path, pairwise(path), 10, [height], events=[impacts], **rk45(1e-8))

    def run():
        fly()
        return [t for t in impacts if t < 10]

    return run


WORKLOADS = {
    "pid": pid,
    "multirate": multirate,
    "wingrock": wingrock,
    "wingrock_rk45": partial(wingrock, **rk45(1e-6)),
    "chain100": partial(chain, 100),
    "chain1000": partial(chain, 1000),
    "batch": batch,
    "ball": ball,
}
