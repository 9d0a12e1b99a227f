"""Running one block on its own."""

import numpy as np

import loopwright as lw
from loopwright import blocks

TIGHT = {"rtol": 1e-10, "atol": 1e-12}


def wired(block, *sources, **named):
    """A diagram with the block "it". A source is a block, a function of `t`, or a constant."""
    diagram = lw.Diagram()
    it = diagram.add("it", block)
    for port, source in (dict(zip(block.input_ports(), sources, strict=False)) | named).items():
        is_signal = isinstance(source, lw.Block) or callable(source)
        diagram.add(f"to_{port}", source if is_signal else blocks.Constant(value=source)) >> it[port]
    return diagram


def response(times, block, *sources, port="y", **options):
    """An output at the given times, with tight tolerances."""
    times = np.asarray(times, dtype=float)
    return lw.simulate(wired(block, *sources), stop=times[-1], times=times, **(TIGHT | options))[f"it.{port}"]


def value(block, *sources, port="y"):
    """An output at time zero."""
    return response([0, 1], block, *sources, port=port)[0]


def sequence(values, period=1):
    """A source that gives one value at each hit."""
    return blocks.Samples(times=period * np.arange(len(values)), values=values, interpolation="hold")
