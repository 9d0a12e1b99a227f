"""The multilayer perceptron."""

from collections.abc import Callable
from itertools import pairwise
from typing import Literal, Self

import numpy as np
from pydantic import Field, NonNegativeInt, PositiveInt

from loopwright.blocks.block import Signal, Values
from loopwright.blocks.types import Array
from loopwright.compiler.indexing import Shape
from loopwright.library.approximators.base import Approximator, Groups

Activation = Literal["tanh", "logistic", "relu", "linear"]

_ACTIVATIONS: dict[Activation, Callable[[Signal], Signal]] = {
    "tanh": np.tanh,
    "logistic": lambda a: 0.5 + 0.5 * np.tanh(a / 2),  # Equal to 1 / (1 + exp(-a)), but cannot overflow.
    "relu": lambda a: np.maximum(a, 0.0),
    "linear": lambda a: a,
}


class Perceptron(Approximator):
    """Layers of neurons. The groups are `weights1`, `biases1` and so on, and `weights`, `biases` for the outputs.

    h1 = activation(weights1 @ u + biases1),  h2 = activation(weights2 @ h1 + biases2), ...
    y = output_activation(weights @ h + biases)
    """

    hidden: tuple[PositiveInt, ...] = Field((10,), max_length=100, description="The neurons in each hidden layer.")
    activation: Activation = Field("tanh", description="The function in the hidden neurons.")
    output_activation: Activation = Field("linear", description="The function in the output neurons.")
    parameters: dict[str, Array] = Field({}, description="The groups by name. Weights have a row for each neuron.")
    seed: NonNegativeInt = Field(0, description="Seeds the hidden layers that are not given. The output layer is 0.")

    def shapes(self) -> dict[str, Shape]:
        shapes: dict[str, Shape] = {}
        sizes = pairwise([self.input_count, *self.hidden, self.output_count])
        for layer, (before, after) in zip([*range(1, len(self.hidden) + 1), ""], sizes, strict=True):
            shapes |= {f"weights{layer}": (after, before), f"biases{layer}": (after,)}
        return shapes

    def linear_groups(self) -> tuple[str, ...]:
        return ("weights", "biases")

    def is_linear(self) -> bool:
        return self.output_activation == "linear" and super().is_linear()

    def stored(self) -> Values:
        return {name: self.parameters[name] if name in self.parameters else self._drawn(name) for name in self.shapes()}

    def _drawn(self, name: str) -> Signal:
        """Weights of variance 1 / fan-in keep a layer's sums near unit size. Biases spread out where neurons turn."""
        if name in self.linear_groups():
            return 0.0
        shape = self.shapes()[name]
        limit = np.sqrt(3 / shape[1]) if len(shape) == 2 else 1.0
        return np.random.default_rng([self.seed, list(self.shapes()).index(name)]).uniform(-limit, limit, shape)

    def with_groups(self, groups: Groups) -> Self:
        return self.replace(parameters={**self.parameters, **groups})

    def function(self, z: Signal, groups: Groups) -> Signal:
        for layer in range(1, len(self.hidden) + 1):
            z = _ACTIVATIONS[self.activation](groups[f"weights{layer}"] @ z + groups[f"biases{layer}"])
        return _ACTIVATIONS[self.output_activation](groups["weights"] @ z + groups["biases"])

    def requirements(self) -> Values:
        self.check_names(self.parameters)
        return super().requirements()

    def caption(self) -> str:
        return f"Perceptron {'-'.join(map(str, [self.input_count, *self.hidden, self.output_count]))}"
