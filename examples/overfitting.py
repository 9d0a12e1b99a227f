"""44 parameters learn the noise in 30 samples, unless a validation set stops them. Draws overfitting.png."""

import numpy as np
from matplotlib.figure import Figure

from loopwright import library
from loopwright.library.examples.learning import theme_function

random = np.random.default_rng(0)


def measure(count):
    x = np.linspace(-6, 6, count)
    return x, theme_function(x) + random.uniform(-0.15, 0.15, count)


train, validation, test = measure(30), measure(47), measure(500)
structure = library.TakagiSugeno.grid(-5, 5, 11)
fits = {
    "Fitted to the end": library.fit(structure, *train, test=test),
    "Stopped by validation": library.fit(structure, *train, test=test, validation=validation),
}

figure = Figure(figsize=(10, 4), layout="constrained")
for axes, (name, model) in zip(figure.subplots(1, 2, sharey=True), fits.items(), strict=True):
    print(name, model.report, sep="\n  ")
    model.plot(data=train, axes=axes).set_title(f"{name}: test error {model.report.test.mse:.3f}")
figure.savefig("overfitting.png")
