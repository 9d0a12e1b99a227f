"""Random diagrams that mix rates, vectors, switches, noise, delays and events, and a way to shrink one that fails."""

from fractions import Fraction
from typing import NamedTuple

import numpy as np

import loopwright as lw
from loopwright import blocks

PERIODS = [Fraction(1, 10), Fraction(1, 4), Fraction(1, 7), Fraction(3, 50), Fraction(1, 20)]
OFFSETS = [0, 0, Fraction(1, 10), Fraction(3, 100), Fraction(1, 3)]
NOISES = (blocks.GaussianNoise, blocks.UniformNoise, blocks.WhiteNoise)


class Part(NamedTuple):
    """A block with one output, `y`."""

    block: lw.Block
    shape: tuple
    sources: dict
    """The name of the part that drives each input."""


class Palette:
    """Blocks whose inputs and output have one shape. Their numbers are never round, so that no switch meets a tie."""

    def __init__(self, rng, shape):
        self.rng, self.shape = rng, shape

    def pick(self, *choices):
        return choices[self.rng.integers(len(choices))]

    def number(self, low=-1.0, high=1.0):
        return float(self.rng.uniform(low, high))

    def array(self, low=-1.0, high=1.0):
        return self.rng.uniform(low, high, self.shape)

    def rate(self, chance=1.0):
        is_sampled = self.rng.random() < chance
        return {"sample_time": self.pick(*PERIODS), "offset": self.pick(*OFFSETS)} if is_sampled else {}

    def source(self):
        number, array, rate = self.number, self.array, self.rate
        return self.pick(
            blocks.Constant(value=array()),
            blocks.Sine(omega=array(1, 9), phase=number(), **rate(0.2)),
            blocks.Step(at=array(0, 1), before=number(), after=number()),
            blocks.Step(at=self.pick(0.25, 0.3, 0.5), before=array(), after=number(), **rate(0.2)),
            blocks.Ramp(slope=array(), at=number(0, 1), before=number()),
            blocks.Pulse(height=array(), at=number(0, 0.5), width=number(0.01, 0.2), period=number(0.3, 0.6)),
            blocks.Sawtooth(period=number(0.2, 0.7), amplitude=array()),
            blocks.Samples(times=[0, number(0.1, 0.4), number(0.5, 0.9)], values=[array(), array(), array()]),
            blocks.GaussianNoise(mean=array(), **rate()),
            blocks.UniformNoise(lower=array(-1, 0), **rate()),
            blocks.PRBS(order=3, amplitude=array(), **rate()),
        )

    def state(self):
        """A block without feedthrough, which may close a loop."""
        number, array, rate = self.number, self.array, self.rate
        return self.pick(
            blocks.Integrator(initial=array(), **rate(0.3)),
            blocks.Integrator(initial=array(-0.1, 0.1), lower=number(-0.3, -0.1), upper=number(0.1, 0.3), **rate(0.2)),
            blocks.Integrator(initial=array(), reset=self.pick("rising", "falling", "either"), **rate(0.2)),
            blocks.TransferFunction(
                num=[number(1, 5)], den=[1, number(1, 3), number(2, 9)], initial=[array(), array()]
            ),
            blocks.UnitDelay(initial=array(), **rate()),
            blocks.TransportDelay(delay=self.pick(0.25, number(0.11, 0.4)), initial=array()),
            blocks.Equations(
                inputs=["u"],
                states={"y": array(0, 0.3)},
                parameters={"level": number(0.4, 0.6)},
                derivatives={"y": "2 + tanh(u)"},
                events=[{"when": "y - level", "direction": "rising", "set": {"y": "y / 4"}}],
            ),
        )

    def direct(self):
        number, array, rate = self.number, self.array, self.rate
        return self.pick(
            blocks.Gain(k=array(-2, 2), **rate(0.2)),
            blocks.Sum(signs=self.pick("+-", "++", "-++"), **rate(0.2)),
            blocks.Equations(inputs=["a", "b"], parameters={"k": number()}, outputs={"y": "k * a * cos(b + t)"}),
            blocks.Math(function=self.pick("tanh", "sin", "arctan")),
            blocks.Saturation(lower=number(-0.5, 0), upper=array(0, 0.5), **rate(0.2)),
            blocks.DeadZone(lower=number(-0.3, 0), upper=number(0, 0.3)),
            blocks.Abs(),
            blocks.Equations(inputs=["u"], parameters={"at": number(-0.3, 0.3)}, outputs={"y": "sign(u - at)"}),
            blocks.Switch(threshold=number(-0.3, 0.3), **rate(0.2)),
            blocks.MinMax(function=self.pick("min", "max")),
            blocks.Quantizer(interval=number(0.2, 0.6), **rate(0.5)),
            blocks.Lookup1D(points=[-1, number(-0.5, 0.5), 1], values=[number(), number(), number()]),
            blocks.Relay(on_above=number(0, 0.3), off_below=number(-0.3, 0), on=number(), off=number(), **rate(0.3)),
            blocks.Backlash(width=number(0.1, 0.5), **rate(0.5)),
            blocks.RateLimiter(rising=number(0.5, 3), **rate(0.5)),
            blocks.ZeroOrderHold(**rate()),
            blocks.MovingAverage(samples=3, **rate()),
            blocks.PID(kp=number(), ki=number(), kd=number(0, 0.1), n=4, upper=number(0.3, 1), **rate(0.5)),
            self.gated(),
        )

    def gated(self):
        inside = lw.Diagram()
        gate, core = self.pick(
            (blocks.Enable(reset=self.pick(True, False)), blocks.Integrator(initial=self.array(), **self.rate(0.5))),
            (blocks.Trigger(edge=self.pick("rising", "either")), blocks.UnitDelay(initial=self.array())),
        )
        inside.add("gate", gate)
        inside.add("u", blocks.Inport()) >> inside.add("core", core) >> inside.add("y", blocks.Outport())
        return inside.as_subsystem()


def random_parts(seed):
    """Parts by name. Loops are closed only through blocks without feedthrough."""
    rng = np.random.default_rng(seed)
    size = int(rng.choice([2, 3, 3, 11, 37]))
    scalars, vectors = Palette(rng, ()), Palette(rng, (size,))
    parts = {}

    def add(block, shape, wanted=None):
        earlier = {
            port: any_of(() if port == "gate" else shape if wanted is None else wanted) for port in block.input_ports()
        }
        parts[f"b{len(parts)}"] = Part(block, shape, earlier)

    def any_of(shape):
        return scalars.pick(*(name for name, part in parts.items() if part.shape == shape))

    palettes = scalars.pick([scalars], [scalars, vectors])
    for palette in palettes:
        add(palette.source(), palette.shape)
    feedback = []
    for _ in range(rng.integers(3, 11)):
        palette, draw = scalars.pick(*palettes), rng.random()
        if draw < 0.15:
            add(palette.source(), palette.shape)
        elif draw < 0.5:
            feedback.append(f"b{len(parts)}")
            add(palette.state(), palette.shape)
        elif draw < 0.85 or len(palettes) == 1:
            add(palette.direct(), palette.shape)
        elif palette is scalars:
            add(scalars.pick(blocks.Select(index=size - 1), blocks.Gain(k=[vectors.array() / size])), (), vectors.shape)
        else:
            add(blocks.Gain(k=vectors.array()), vectors.shape, ())
    for name in feedback:
        parts[name].sources["u"] = any_of(parts[name].shape)
    return parts


def build(parts, shuffle=None):
    """A flat diagram. With a random generator, its blocks and wires are declared in another order."""
    names = list(parts)
    wires = [(f"{source}.y", f"{name}.{port}") for name, part in parts.items() for port, source in part.sources.items()]
    if shuffle:
        shuffle.shuffle(names)
        shuffle.shuffle(wires)
    diagram = lw.Diagram()
    for name in names:
        diagram.add(name, parts[name].block)
    for wire in wires:
        diagram.connect(*wire)
    return diagram


def nest(diagram, members, name):
    """The same diagram with some blocks moved into a subsystem, which has a port for each wire that is cut."""
    outer, inner = diagram.copy(), diagram.copy()
    for block in diagram:
        (outer if block in members else inner).remove(block)
    crossing = []
    for number, (start, end) in enumerate(diagram.wires):
        port = f"{name}_port{number}"
        if start.block in members and end.block not in members:
            inner.connect(str(start), inner.add(port, blocks.Outport()))
            crossing.append((f"{name}.{port}", str(end)))
        elif end.block in members and start.block not in members:
            inner.connect(inner.add(port, blocks.Inport()), str(end))
            crossing.append((str(start), f"{name}.{port}"))
    outer.add(name, inner)
    for wire in crossing:
        outer.connect(*wire)
    return outer


def nested(parts, rng):
    """A diagram with up to three levels of subsystems, and the path of each part in it."""
    diagram, paths = build(parts), {name: name for name in parts}
    for level in range(3):
        # Noise depends on its path, so it stays where it is.
        members = {name for name in diagram if rng.random() < 0.5 and not isinstance(diagram[name], NOISES)}
        diagram = nest(diagram, members, f"s{level}")
        paths = {name: f"s{level}/{path}" if path.split("/")[0] in members else path for name, path in paths.items()}
    return diagram, paths


def shrunk(parts, still_fails):
    """Fewer and plainer parts that fail too."""
    for smaller in _simplifications(parts):
        if still_fails(smaller):
            return shrunk(smaller, still_fails)
    return parts


def _simplifications(parts):
    for name, part in reversed(parts.items()):
        rest = {other: each for other, each in parts.items() if other != name}
        if all(name not in each.sources.values() for each in rest.values()):
            yield from [rest] if rest else []
            continue
        for source in set(part.sources.values()) - {name}:
            if parts[source].shape == part.shape:
                yield {other: _rewired(each, name, source) for other, each in rest.items()}
        if not isinstance(part.block, blocks.Constant):
            yield parts | {name: Part(blocks.Constant(value=np.full(part.shape, 0.7321)), part.shape, {})}


def _rewired(part, old, new):
    return part._replace(sources={port: new if source == old else source for port, source in part.sources.items()})
