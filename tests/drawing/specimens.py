"""Diagrams to draw: typical ones, and seeded random ones."""

import random

import numpy as np

import loopwright as lw
from loopwright import blocks


class _Ports(lw.Block):
    """A block with any ports and one state, which gives its outputs."""

    label: str = "f"
    takes: list[str] = ["u"]  # noqa: RUF012
    gives: list[str] = ["y"]  # noqa: RUF012
    size: int = 0
    kind: str | None = None
    summed: bool = False
    stateful: bool = False

    def ports(self):
        inputs = {name: lw.Input(summed=self.summed) for name in self.takes}
        state = {"memory": lw.State()} if self.stateful else {}
        return inputs | state | {name: lw.Output(kind=self.kind) for name in self.gives}

    def outputs(self, t, x, u):
        return dict.fromkeys(self.gives, t * np.ones(self.size) if self.size else t)

    def derivatives(self, t, x, u):
        return {"memory": -x.memory} if self.stateful else {}

    def caption(self):
        return self.label


def box(label, takes="u", gives="y", **options):
    return _Ports(label=label, takes=takes.split(), gives=gives.split(), **options)


def weights(size):
    return box("θ", "update", "theta", size=size, kind="parameters", summed=True, stateful=True)


def wired(name, parts, wires):
    """A diagram from its blocks, and wires written as "a>b c.y>d.u"."""
    diagram = lw.Diagram(name)
    for key, block in parts.items():
        diagram.add(key, block)
    for wire in wires.split():
        diagram.connect(*wire.split(">"))
    return diagram


def cruise():
    loop = lw.Diagram("cruise")
    r = loop.add("r", blocks.Step(at=1.0))
    pid = loop.add("pid", blocks.PID(kp=2, ki=1, sample_time=0.01))
    plant = loop.add("plant", blocks.TransferFunction(num=[1], den=[1, 0.6, 1]))
    r - plant >> pid >> plant
    return loop


def cascade():
    parts = {
        "r": blocks.Step(),
        "error": blocks.Sum(signs="+-"),
        "outer": blocks.TransferFunction(num=[2, -1.9], den=[1, -1], sample_time=0.1),
        "sum1": blocks.Sum(signs="+-"),
        "inner": blocks.Gain(k=12.5, sample_time=0.01),
        "limit": blocks.Saturation(lower=-1, upper=1),
        "load": blocks.Sine(),
        "sum2": blocks.Sum(signs="++"),
        "motor": blocks.TransferFunction(num=[3], den=[0.5, 1]),
        "plant": blocks.Integrator(),
        "tacho": blocks.Gain(k=0.2),
        "sensor": blocks.TransferFunction(num=[1], den=[0.01, 1]),
    }
    wires = """r>error.u1 error>outer outer>sum1.u1 sum1>inner inner>limit limit>sum2.u1 load>sum2.u2 sum2>motor
        motor>plant motor>tacho tacho>sum1.u2 plant>sensor sensor>error.u2"""
    return wired("cascade", parts, wires)


def oscillator():
    loop = lw.Diagram("oscillator")
    force = loop.add("force", blocks.Inport())
    total = loop.add("total", blocks.Sum(signs="+--"))
    speed, position = (loop.add(name, blocks.Integrator()) for name in ("speed", "position"))
    (force, 0.4 * speed, 9 * position) >> total >> speed >> position >> loop.add("x", blocks.Outport())
    return loop


def adaptive():
    learner = wired(
        "learner",
        {
            "x": blocks.Inport(),
            "e": blocks.Inport(),
            "basis": box("Radial basis", "x", "phi", size=25),
            "law": box("Gradient law", "phi e theta", "update", size=25),
            "theta": weights(25),
            "output": box("θᵀφ", "phi theta"),
            "y": blocks.Outport(),
        },
        """x>basis basis>law.phi e>law.e theta>law.theta law>theta basis>output.phi theta>output.theta output>y""",
    )
    controller = wired(
        "controller",
        {
            "r": blocks.Inport(),
            "x": blocks.Inport(),
            "model": box("Reference model", "r", "x", size=2, stateful=True),
            "error": blocks.Sum(signs="+-"),
            "filter": blocks.Gain(k=[[1, 2]]),
            "learner": learner,
            "feedback": blocks.Gain(k=[[3, 1]]),
            "robust": blocks.Sign(),
            "total": blocks.Sum(signs="+-++"),
            "limit": blocks.Saturation(lower=-5, upper=5),
            "u": blocks.Outport(),
            "e": blocks.Outport(),
        },
        """r>model model>error.u1 x>error.u2 error>filter filter>learner.e x>learner.x error>feedback filter>robust
        feedback>total.u1 learner>total.u2 robust>total.u3 r>total.u4 total>limit limit>u error>e""",
    )
    parts = {"r": blocks.Sine(), "controller": controller, "plant": box("Wing rock", "u", "x y", size=2, stateful=True)}
    return wired("adaptive", parts, "r>controller.r controller.u>plant plant.x>controller.x")


def critic():
    parts = {
        "r": blocks.Pulse(period=4, width=2),
        "actor": box("Actor", "x r theta", sample_time=0.05),
        "plant": box("Cart", "u", "x", size=4, stateful=True),
        "model": box("Model", "x u theta", size=4, sample_time=0.05),
        "now": box("Critic", "x theta", size=4, sample_time=0.05),
        "next": box("Critic", "x theta", size=4, sample_time=0.05),
        "utility": box("Utility", "x u r", sample_time=0.05),
        "target": box("DHP target", "utility costate next x", size=4, sample_time=0.05),
        "error": blocks.Sum(signs="+-"),
        "critic_law": box("Gradient", "error theta", size=30, sample_time=0.05),
        "actor_law": box("Gradient", "utility costate theta", size=12, sample_time=0.05),
        "model_law": box("Least squares", "predicted x theta", size=20, sample_time=0.05),
        "w_critic": weights(30),
        "w_actor": weights(12),
        "w_model": weights(20),
    }
    wires = """r>actor.r plant>actor.x w_actor>actor.theta actor>plant plant>model.x actor>model.u w_model>model.theta
        plant>now.x w_critic>now.theta model>next.x w_critic>next.theta plant>utility.x actor>utility.u r>utility.r
        utility>target.utility next>target.costate model>target.next plant>target.x target>error.u1 now>error.u2
        error>critic_law.error w_critic>critic_law.theta critic_law>w_critic utility>actor_law.utility
        next>actor_law.costate w_actor>actor_law.theta actor_law>w_actor model>model_law.predicted plant>model_law.x
        w_model>model_law.theta model_law>w_model"""
    return wired("critic", parts, wires)


TYPICAL = (cruise, cascade, oscillator, adaptive, critic)


def tangle(seed, count=12, depth=2, reach=6):
    """Random blocks and wires. With an odd seed, some inputs are open or doubly driven, so it fails its checks."""
    rng = random.Random(seed)
    faulty = seed % 2
    makers = [
        lambda: blocks.Gain(k=rng.choice([2, -0.125, 31250.5])),
        lambda: blocks.Sum(signs="".join(rng.choices("+-", k=rng.choice([1, 2, 2, 2, 3, 3, 4, 5, 6])))),
        lambda: blocks.Product(ops=rng.choice(["**", "*/"])),
        lambda: blocks.Integrator(),
        lambda: blocks.Step(),
        lambda: blocks.TransferFunction(num=[1, 2], den=[1, -0.5, 0.25], sample_time=rng.choice([None, 0.1])),
        lambda: box("a caption of several words", "a b third", "y other"),
        lambda: box("f", "u1 u2", "y1 y2 y3"),
        lambda: box("θ", summed=True, kind="parameters", stateful=True),
        blocks.Outport,
    ]
    if depth:
        makers.append(lambda: tangle(2 * rng.randrange(10**6) + faulty, rng.randint(1, 6), depth - 1))
    diagram = lw.Diagram(f"tangle {seed}")
    for i in range(rng.randint(1, 2)):
        diagram.add(f"in{i}", blocks.Inport())
    for i in range(count):
        diagram.add(rng.choice(["b", "sum", "a_rather_long_name_"]) + str(i), rng.choice(makers)())
    names = list(diagram)
    outputs = [[f"{name}.{port}" for port in diagram.ports(name, "output")] for name in names]
    for i, name in enumerate(names):
        behind, ahead = (
            [end for ends in part for end in ends] for part in (outputs[max(i - reach, 0) : i], outputs[i : i + reach])
        )
        for port, kind in diagram.ports(name, "input").items():
            for _ in range(rng.randint(1, 3) if kind.summed else rng.choice([0, 2, *[1] * 12]) if faulty else 1):
                sources = behind if rng.random() < 0.75 else ahead
                diagram.connect(rng.choice(sources or outputs[0]), f"{name}.{port}")
    return diagram
