"""The theme function's data, and the structures that Passino fits to it."""

import numpy as np

from loopwright import library
from loopwright.library.examples.learning import theme_function

X = np.linspace(-6, 6, 121)
Y = theme_function(X)


def neurons(slopes, biases):
    slopes, biases = np.broadcast_arrays(slopes, biases)
    layer = {"weights1": slopes[:, None], "biases1": biases}
    return library.Perceptron(hidden=[len(biases)], activation="logistic", parameters=layer)


TWO_NEURONS = neurons([1.5, 1.25], [0, -6])
MANY_NEURONS = neurons(1, np.linspace(-6, 6, 25))
TWENTY_RULES = library.TakagiSugeno.grid(-5.4, 6, 20, spreads=0.1)
ELEVEN_RULES = library.TakagiSugeno.grid(-5, 5, 11, spreads=0.5)
