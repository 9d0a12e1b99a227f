"""How many fuzzy rules are worth their price? A surface over every size, and a search. Draws approximator_size.png."""

from functools import cache

import numpy as np
from matplotlib.figure import Figure

from loopwright import library
from loopwright.library import search
from loopwright.library.examples.learning import theme_function

TRIALS = 100
PRICE = 0.002  # For each parameter. A rule has two.
RULES = np.arange(2, 21)

random = np.random.default_rng(0)


def measure(count):
    """Evenly spaced inputs, and a row of noisy outputs for each trial."""
    x = np.linspace(-6, 6, count)
    return x, theme_function(x) + random.uniform(-0.15, 0.15, (TRIALS, count))


(x, y), (x_test, y_test) = measure(100), measure(200)


@cache
def mean_error(rules):
    """The mean squared error on the test set, over all the trials."""
    spacing = 12 / (rules - 1)
    structure = library.TakagiSugeno(centres=[np.linspace(-6, 6, rules)], spreads=spacing / 2)
    # The trials share their inputs, so one least-squares solve fits them all.
    basis = [structure.with_theta(unit) for unit in np.eye(structure.size)]
    terms, test_terms = (np.column_stack([each.predict(inputs) for each in basis]) for inputs in (x, x_test))
    return np.mean((test_terms @ np.linalg.lstsq(terms, y.T)[0] - y_test.T) ** 2)


def cost(point):
    return mean_error(int(point[0])) + PRICE * 2 * point[0]


space = search.Space(RULES[0], RULES[-1], integer=True, names=["rules"])
best = search.minimize(cost, space, search.SetBasedSearch(members=4, iterations=20), start=[RULES[-1]])
print(f"The search chose {best.point[0]:.0f} rules, at a cost of {best.cost:.4f}.")

figure = Figure(layout="constrained")
axes = figure.subplots()
axes.plot(2 * RULES, [mean_error(int(rules)) for rules in RULES], ".-", label="test error")
axes.plot(2 * RULES, [cost([rules]) for rules in RULES], ".-", label="with the price of the parameters")
axes.plot(2 * best.point, best.cost, "*", ms=14, mfc="gold", mec="black", label="found by the search")
axes.set(xlabel="parameters", ylabel="mean squared error", ylim=0)
axes.legend(loc="upper center")
figure.savefig("approximator_size.png")
