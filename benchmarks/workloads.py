"""The benchmark workloads, as diagrams of separate library blocks, run through the public interface.

Each entry of WORKLOADS builds a diagram and returns a function that runs it and gives the answer.
`python benchmarks/workloads.py pid ball` times them in this process, which suits a profiler.
"""

import sys
from functools import partial
from itertools import pairwise
from time import process_time

import numpy as np
import problems

import loopwright as lw
from loopwright import blocks

RK4 = {"solver": "rk4", "step": problems.STEP}


def pid_loop():
    loop = lw.Diagram("pid")
    r = loop.add("r", blocks.Step(at=0))
    error = loop.add("error", blocks.Sum(signs="+-"))
    pid = loop.add("pid", blocks.PID(kp=2, ki=1, kd=0.1, n=100))
    limit = loop.add("limit", blocks.Saturation(lower=-2, upper=2))
    plant = loop.add("plant", blocks.TransferFunction(num=[1], den=[1, 0.6, 1]))
    (r, plant) >> error >> pid >> limit >> plant
    return loop


def scored_pid_loop():
    loop = pid_loop()
    loop.handle("error") >> loop.add("cost", blocks.ISE())
    return loop


def multirate_loop():
    loop = lw.Diagram("multirate")
    one = loop.add("one", blocks.Constant(value=1))
    outer = loop.add("outer", blocks.Gain(k=0.5, sample_time=0.01))
    inner = loop.add("inner", blocks.PID(kp=2, ki=1, sample_time=0.001))
    plant = loop.add("plant", blocks.TransferFunction(num=[1], den=[1, 0.6, 1]))
    one + (one - plant >> outer) - plant >> inner >> plant
    return loop


def lag_chain(lags, stirred=False):
    """A constant, then `lags` pairs of a lag and a tanh."""
    chain = lw.Diagram("chain")
    stages = [chain.add("one", blocks.Constant(value=1))]
    for i, initial in enumerate(problems.chain_start(lags, stirred), 1):
        stages.append(chain.add(f"lag{i}", blocks.TransferFunction(num=[1], den=[0.1, 1], initial=initial)))
        stages.append(chain.add(f"tanh{i}", blocks.Math(function="tanh")))
    for source, target in pairwise(stages):
        source >> target
    return chain


def bouncing_ball():
    world = lw.Diagram("ball")
    gravity = world.add("gravity", blocks.Constant(value=-9.81))
    bounce = {"when": "h", "direction": "falling", "set": {"v": "-0.8 * v"}}
    motion = blocks.Equations(
        inputs=["g"], states={"h": 10, "v": 0}, derivatives={"h": "v", "v": "g"}, outputs={"y": "h"}, events=[bounce]
    )
    gravity >> world.add("ball", motion)
    return world


def assorted(size):
    """About `size` blocks, as control loops of ten with seeded random parts. Each loop drives the next."""
    diagram, random = lw.Diagram("assorted"), np.random.default_rng(0)
    parts = [
        lambda a: blocks.Gain(k=a),
        lambda a: blocks.Saturation(lower=-a, upper=a),
        lambda a: blocks.DeadZone(lower=-a / 10, upper=a / 10),
        lambda a: blocks.Math(function="tanh"),
        lambda a: blocks.Lookup1D(points=[-2, 0, 1], values=[-a, 0, a]),
        lambda a: blocks.TransferFunction(num=[1], den=[a / 20, 1]),
        lambda a: blocks.TransferFunction(num=[a, 100], den=[1, 15, 100]),
        lambda a: blocks.ZeroOrderHold(sample_time=0.01),
    ]
    reference = diagram.add("r", blocks.Sine(omega=3))
    for i in range(size // 10):
        plant = diagram.add(f"plant{i}", blocks.TransferFunction(num=[1], den=[1, 2, 1], initial=random.normal()))
        signal = reference - plant >> diagram.add(f"pid{i}", blocks.PID(kp=random.uniform(1, 2), ki=0.5))
        for kind in random.integers(len(parts), size=7):
            signal = signal >> parts[kind](random.uniform(0.5, 1.5))
        reference = signal >> plant
    return diagram


def last(diagram, signal, stop, **options):
    """Record a signal at every step, and answer with its last value."""
    return lambda: lw.simulate(diagram, stop, record=[signal], **options)[signal][-1]


def batch(runs=problems.RUNS, workers=1):
    loop, gains = scored_pid_loop(), {"pid.kp": problems.gains(runs)}
    return lambda: lw.sweep(loop, gains, 5, times=[5], record=["cost.y"], workers=workers, **RK4)["cost.y"].mean()


def chain(lags, stirred=False):
    diagram, ends = lag_chain(lags, stirred), ["tanh10.y", f"tanh{lags}.y"]

    def run():
        result = lw.simulate(diagram, 1, record=ends, **RK4)
        return [result[end][-1] for end in ends]

    return run


def ball():
    world = bouncing_ball()
    return lambda: [event.time for event in lw.simulate(world, 10, solver="rk45", rtol=1e-8, record=["ball.y"]).events]


def dhp(steps=problems.DHP_STEPS):
    design = lw.example("dhp_tracking")
    return lambda: lw.simulate(design, steps, times=[min(1000, steps), steps], record=["plant.x"])["plant.x"][0]


WORKLOADS = {
    "pid": lambda: last(pid_loop(), "plant.y", 20, **RK4),
    "multirate": lambda: last(multirate_loop(), "plant.y", 20, **RK4),
    "wingrock": lambda: last(lw.example("wing_rock_indirect"), "plant.x", 10, **RK4),
    "wingrock_rk45": lambda: last(lw.example("wing_rock_indirect"), "plant.x", 10, solver="rk45", rtol=1e-6, atol=1e-9),
    "chain100": partial(chain, 100),
    "chain100_stirred": partial(chain, 100, stirred=True),
    "chain1000": partial(chain, 1000),
    "chain1000_stirred": partial(chain, 1000, stirred=True),
    "batch": batch,
    "batch_two_cores": partial(batch, workers=2),
    "ball": ball,
    "dhp": dhp,
}


def main(names):
    for name in names:
        start = process_time()
        run = WORKLOADS[name]()
        answer = run()
        cold, warm = process_time() - start, []
        while sum(warm) < 0.3:
            start = process_time()
            run()
            warm.append(process_time() - start)
        verdict = "right" if problems.is_right(name, answer) else f"WRONG: {np.asarray(answer).tolist()}"
        print(f"{name:18} cold {cold:6.3f} s   warm {min(warm) * 1e3:8.3f} ms   {verdict}", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:] or WORKLOADS)
