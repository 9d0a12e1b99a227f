"""jaxonomy, compiled by XLA."""

import os

# Without this flag, XLA runs a loop's body one operation at a time, several times slower.
os.environ["XLA_FLAGS"] = "--xla_backend_extra_options=xla_cpu_small_while_loop_byte_threshold=100000000"
os.environ.update(JAX_ENABLE_X64="true", JAX_PLATFORMS="cpu", LOG_LEVEL="ERROR")

from functools import partial

import jax
import jax.numpy as jnp
import jaxonomy
import numpy as np
import problems
from jaxonomy import library

from rivals import wing_rock


class Builder(jaxonomy.DiagramBuilder):
    def put(self, block, *sources):
        self.add(block)
        return self.feed(block, *sources)

    def feed(self, block, *sources):
        for source, port in zip(sources, block.input_ports, strict=False):
            self.connect(source.output_ports[0], port)
        return block

    def runner(self, stop, options, *watched):
        """A function that returns the times and the record of each block. It compiles on its first call."""
        diagram = self.build()
        context, signals = diagram.create_context(), {str(i): b.output_ports[0] for i, b in enumerate(watched)}

        def run():
            found = jaxonomy.simulate(diagram, context, (0.0, stop), options=options, recorded_signals=signals)
            return [np.asarray(found.time), *(np.asarray(found.outputs[name]) for name in signals)]

        return run


def rk4(**options):
    return jaxonomy.SimulatorOptions(ode_solver_method="rk4", max_minor_step_size=problems.STEP, **options)


def rk45(rtol):
    return jaxonomy.SimulatorOptions(ode_solver_method="dopri5", rtol=rtol, atol=1e-9, buffer_length=4000)


def function_block(function, inputs):
    return library.ReduceBlock(inputs, lambda values: function(*values))


def pid_loop(b):
    plant = b.put(library.TransferFunction([1.0], [1, 0.6, 1]))
    error = b.put(library.Adder(2, operators="+-"), b.put(library.Constant(1.0)), plant)
    controller = b.put(library.PID(2.0, 1.0, 0.1, 100.0), error)
    # Saturate would locate its corners, which is slower and which no other fixed-step run here does.
    b.feed(plant, b.put(library.FeedthroughBlock(lambda v: jnp.clip(v, -2.0, 2.0)), controller))
    return error, controller, plant


def pid():
    b = Builder()
    run = b.runner(20.0, rk4(buffer_length=20_100), pid_loop(b)[-1])
    return lambda: run()[1][-1].item()


def multirate():
    b = Builder()
    plant, one = b.put(library.TransferFunction([1.0], [1, 0.6, 1])), b.put(library.Constant(1.0))
    outer = b.put(library.Gain(0.5), b.put(library.Adder(2, operators="+-"), one, plant))
    error = b.put(library.Adder(3, operators="++-"), one, b.put(library.ZeroOrderHold(0.01), outer), plant)
    terms = b.put(library.Gain(2.0), error), b.put(library.IntegratorDiscrete(0.001, 0.0), error)
    b.feed(plant, b.put(library.ZeroOrderHold(0.001), b.put(library.Adder(2), *terms)))
    run = b.runner(20.0, rk4(buffer_length=61_000), plant)
    return lambda: run()[1][-1].item()


def wingrock(options):
    b, parts = Builder(), wing_rock.parts(jnp)
    functions = {name: b.put(function_block(part.function, len(part.inputs))) for name, part in parts.items()}
    signals = {
        name: functions[name] if part.initial is None else b.put(library.Integrator(part.initial), functions[name])
        for name, part in parts.items()
    }
    for name, part in parts.items():
        b.feed(functions[name], *(signals[source] for source in part.inputs))
    run = b.runner(10.0, options, signals["x"])
    return lambda: run()[1][-1]


def chain(lags):
    b = Builder()
    stages = [b.put(library.Constant(1.0))]
    for _ in range(lags):
        lag = b.put(library.TransferFunction([1.0], [0.1, 1]), stages[-1])
        stages.append(b.put(library.FeedthroughBlock(jnp.tanh), lag))
    run = b.runner(1.0, rk4(buffer_length=1100), stages[10], stages[-1])
    return lambda: [record[-1].item() for record in run()[1:]]


def batch():
    b = Builder()
    error, controller, _ = pid_loop(b)
    cost = b.put(library.Integrator(0.0), b.put(function_block(lambda e: jnp.sum(e * e), 1), error))
    diagram, options = b.build(), rk4(max_major_steps=10)
    start, solver = diagram.create_context(), jaxonomy.ODESolver(diagram, options=options.ode_options)
    simulator = jaxonomy.Simulator(diagram, ode_solver=solver, options=options)

    @jax.jit
    @jax.vmap
    def costs(kp):
        context = start.with_subcontext(controller.system_id, start[controller.system_id].with_parameter("kp", kp))
        return simulator.advance_to(5.0, context).context[cost.system_id].continuous_state

    diagram.cache_enabled = True  # As jaxonomy.simulate does.
    return lambda: np.mean(np.asarray(costs(problems.gains())))


class Ball(jaxonomy.LeafSystem):
    def __init__(self):
        super().__init__()
        self.declare_input_port()
        self.declare_continuous_state(default_value=jnp.array([10.0, 0.0]), ode=self.fall)
        self.declare_continuous_state_output()
        self.declare_zero_crossing(guard=self.height, reset_map=self.bounce, direction="positive_then_non_positive")

    def fall(self, t, state, gravity):
        return jnp.array([state.continuous_state[1], gravity])

    def height(self, t, state, gravity):
        return state.continuous_state[0]

    def bounce(self, t, state, gravity):
        return state.with_continuous_state(jnp.array([1e-300, -0.8 * state.continuous_state[1]]))


def ball():
    b = Builder()
    run = b.runner(10.0, rk45(1e-8), b.put(Ball(), b.put(library.Constant(-9.81))))

    def bounces():
        t, x = run()
        return t[1:][np.diff(np.sign(x[:, 1])) == 2]

    return bounces


WORKLOADS = {
    "pid": pid,
    "multirate": multirate,
    "wingrock": partial(wingrock, rk4(buffer_length=10_100)),
    "wingrock_rk45": partial(wingrock, rk45(1e-6)),
    "chain100": partial(chain, 100),
    "chain1000": partial(chain, 1000),
    "batch": batch,
    "ball": ball,
}
