"""Fit one noisy curve with each kind of approximator, and draw the fits in theme_function.png."""

import numpy as np
from matplotlib.figure import Figure

from loopwright import library
from loopwright.library.examples.learning import theme_function

x = np.linspace(-6, 6, 121)
y = theme_function(x) + np.random.default_rng(0).uniform(-0.15, 0.15, len(x))
between = x[1:] - 0.05

candidates = [
    (library.Linear(), "least_squares"),
    (library.Polynomial(degree=12), "least_squares"),
    (library.RadialBasis.grid(-6, 6, 30, spreads=0.35, biases=0), "least_squares"),
    (library.FuzzySystem.grid(-6, 6, 31), "least_squares"),
    (library.TakagiSugeno.grid(-5, 5, 11), "levenberg_marquardt"),
    (library.Perceptron(hidden=[10]), "levenberg_marquardt"),
]

figure = Figure(figsize=(12, 6.5), layout="constrained")
for axes, (structure, method) in zip(figure.subplots(2, 3).flat, candidates, strict=True):
    model = library.fit(structure, x, y, method, scale=True, test=(between, theme_function(between)))
    print(model.caption(), model.report, sep="\n  ")
    model.plot(data=(x, y), axes=axes)
figure.savefig("theme_function.png")
