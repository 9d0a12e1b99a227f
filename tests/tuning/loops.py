"""Small diagrams whose costs have closed forms."""

import loopwright as lw
from loopwright import blocks, library


def formula(text, **parameters):
    """A diagram whose `cost.y` is an expression of its parameters and of one Gaussian `noise`."""
    diagram = lw.Diagram("formula", parameters, {"stop": 0})
    cost = blocks.Equations(inputs=["noise"], parameters={name: f"${name}" for name in parameters}, outputs={"y": text})
    diagram.add("noise", blocks.GaussianNoise(sample_time=1)) >> diagram.add("cost", cost)
    return diagram


def bowl(**changes):
    """A tuner whose lowest cost is 1, at a = centre and b = -2."""
    diagram = formula("1 + (a - centre) ** 2 + (b + 2) ** 2 + spread * noise", a=0, b=0, centre=1, spread=0)
    method = {"type": "GeneticAlgorithm", "members": 8, "iterations": 6}
    settings = {"diagram": diagram, "bounds": {"a": (-5, 5), "b": (-5, 5)}, "cost": "cost", "method": method}
    return library.Tuner(**settings | changes)


def explosive():
    """x' = k x^2 from 1 blows up within the run for k > 1/2. Otherwise x(2) = 1 / (1 - 2 k), and `cost.y` is -x."""
    diagram = lw.Diagram("explosive", simulation={"stop": 2, "solver": "rk4", "step": 0.01})
    equations = {"derivatives": {"x": "k * x * x"}, "outputs": {"y": "-x"}}
    diagram.add("cost", blocks.Equations(states={"x": 1}, parameters={"k": 0}, **equations))
    return diagram
