"""Short ways to build the small diagrams of the solver's tests."""

import loopwright as lw
from loopwright import blocks


def wired(wires=(), **parts):
    """A diagram from blocks by name, and wires such as "a b.u2"."""
    diagram = lw.Diagram()
    for name, block in parts.items():
        diagram.add(name, block)
    for wire in wires:
        diagram.connect(*wire.split())
    return diagram


def ode(outputs=None, events=(), parameters=None, **states):
    """The block `p` alone. Each state is (initial, derivative), and is also an output."""
    block = blocks.Equations(
        states={name: initial for name, (initial, _) in states.items()},
        derivatives={name: rate for name, (_, rate) in states.items()},
        outputs={f"{name}_": name for name in states} | (outputs or {}),
        events=list(events),
        parameters=parameters or {},
    )
    return wired(p=block)


def ball(height=10, bounce=0.8):
    event = {"when": "h", "direction": "falling", "set": {"v": "-e * v"}}
    return ode(h=(height, "v"), v=(0, "-9.81"), events=[event], parameters={"e": bounce})


def pid_loop(**pid):
    return wired(
        ["r e.u1", "plant e.u2", "e pid", "pid limit", "limit plant"],
        r=blocks.Step(at=0.25),
        e=blocks.Sum(signs="+-"),
        pid=blocks.PID(kp=2, ki=1, kd=0.1, **pid),
        limit=blocks.Saturation(lower=-2, upper=2),
        plant=blocks.TransferFunction(num=[1], den=[1, 0.6, 1]),
    )
