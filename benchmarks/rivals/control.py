"""python-control. It cannot mix rates or reset a state, and has no quick way to run a batch."""

from functools import partial

import control
import numpy as np
import problems

from rivals import wing_rock
from rivals.fixed_step import RK4


def static(function, inputs, outputs):
    return control.nlsys(None, lambda t, x, u, p: function(u), inputs=inputs, outputs=outputs)


def runner(system, stop, start=0, adaptive=False):
    # Each recorded time costs one more evaluation of the diagram, so an adaptive run asks for fewer.
    times = np.linspace(0, stop, round(stop / (0.01 if adaptive else problems.STEP)) + 1)
    solver = {"solve_ivp_method": "RK45", "solve_ivp_kwargs": {"rtol": 1e-6, "atol": 1e-9}}
    options = {"t_eval": times, "squeeze": False} | (solver if adaptive else {"solve_ivp_method": RK4})
    return lambda: np.squeeze(control.input_output_response(system, [0, stop], 1, start, **options).outputs[:, -1])


def pid():
    controller = control.ss(np.diag([0, -100]), [[1], [100]], [[1, -10]], 12, inputs="e", outputs="v")
    plant = control.ss(control.tf(1, [1, 0.6, 1]), inputs="u", outputs="y")
    limit = static(lambda v: min(max(v[0], -2.0), 2.0), "v", "u")
    members = [control.summing_junction(["r", "-y"], "e"), controller, limit, plant]
    return runner(control.interconnect(members, inputs="r", outputs="y"), 20)


def wingrock(adaptive=False):
    parts, members = wing_rock.parts(), []
    names = {name: [f"{name}{i}" for i in range(part.size)] for name, part in parts.items()}
    for name, part in parts.items():
        function, _ = wing_rock.on_one_vector(part, parts)
        inputs = [element for source in part.inputs for element in names[source]]
        if part.initial is None:
            members.append(static(function, inputs, names[name]))
        else:
            ports = {"inputs": inputs, "outputs": names[name], "states": part.size}
            members.append(control.nlsys(lambda t, x, u, p, rate=function: rate(u), None, **ports))
    system = control.interconnect(members, inplist=[], outlist=names["x"], check_unused=False)
    return runner(system, 10, np.hstack([p.initial for p in parts.values() if p.initial is not None]), adaptive)


def chain(lags):
    members = []
    for i in range(lags):
        lag = control.ss(-10, 10, 1, 0, inputs=f"y{i}", outputs=f"x{i}")
        members += [lag, static(np.tanh, f"x{i}", f"y{i + 1}")]
    return runner(control.interconnect(members, inplist=["y0"], outlist=["y10", f"y{lags}"]), 1)


WORKLOADS = {
    "pid": pid,
    "wingrock": wingrock,
    "wingrock_rk45": partial(wingrock, adaptive=True),
    "chain100": partial(chain, 100),
    "chain1000": partial(chain, 1000),
}
