"""Small diagrams, and short ways to run them."""

import pytest

import loopwright as lw
from loopwright import blocks


def chain(parameters=None, **inside):
    """A diagram whose blocks lie in a row between the Inport `u` and the Outport `y`."""
    diagram = lw.Diagram(parameters=parameters)
    signal = diagram.add("u", blocks.Inport())
    for name, block in inside.items():
        signal = signal >> diagram.add(name, block)
    signal >> diagram.add("y", blocks.Outport())
    return diagram


def driven(block, source=1.0, **parameters):
    """A diagram in which a source drives the block `it`."""
    diagram = lw.Diagram(parameters=parameters)
    source >> diagram.add("it", block)
    return diagram


def first(diagram, signal="it", **options):
    """A signal at time zero."""
    return lw.simulate(diagram, stop=0, **options)[signal][0]


def problems(action):
    with pytest.raises(lw.DiagramError) as caught:
        action()
    return caught.value.problems
