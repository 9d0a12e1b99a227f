"""Time learning in the loop against padasip, and a Takagi-Sugeno fit against anfis-toolbox.

Run `python benchmarks/learning.py`. A peer that is not installed is left out. Times are CPU times, best of several.
The first run of a diagram, which compiles it, is shown apart.
"""

import os

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # Idle threads would count as CPU time.

from functools import partial
from importlib.util import find_spec
from time import process_time

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

import loopwright as lw
from loopwright import blocks, library
from loopwright.library.examples.learning import theme_function

SAMPLES = {
    "RLS": {10: 20_000, 100: 5_000, 1000: 50},
    "LMS": {10: 20_000, 100: 20_000, 1000: 5_000},
    "NLMS": {10: 20_000, 100: 20_000, 1000: 5_000},
}


def timed(work, repeats=5):
    """What `work` returns, the time of its first call, and that of its best."""
    times = []
    for _ in range(repeats):
        start = process_time()
        answer = work()
        times.append(process_time() - start)
    return answer, times[0], min(times)


def played(values):
    return blocks.Samples(times=np.arange(len(values)), values=values, interpolation="hold", sample_time=1)


def learning_diagram(rule, feed, x, y):
    """The rows of `x` come from a table, or from a delay line on the one signal that they are windows of."""
    samples, size = x.shape
    update = {
        "RLS": library.RecursiveLeastSquares(forgetting=0.999, covariance=100),
        "LMS": library.GradientDescent(gain=0.2 / size),
        "NLMS": library.GradientDescent(gain=0.5, normalised=True, regulariser=1e-3),
    }[rule]
    diagram = lw.Diagram(simulation={"stop": samples})
    rows = diagram.add("x", played(x if feed == "table" else x[:, -1]))
    if feed == "delay line":
        rows = rows >> diagram.add("taps", blocks.TappedDelay(taps=size - 1, include_current=True))
    learner = library.Learner(approximator=library.Linear(inputs=size, bias=False), update=update)
    (rows, diagram.add("y", played(y))) >> diagram.add("learner", learner)
    return diagram


def learn_with_loopwright(diagram):
    """Keeps the same three records as padasip."""
    return lw.simulate(diagram, record=["learner.y", "learner.error", "learner.theta"])["learner.theta"][-1].copy()


def learn_with_padasip(rule, x, y):
    import padasip

    options = {"RLS": {"mu": 0.999, "eps": 0.01}, "LMS": {"mu": 0.2 / x.shape[1]}, "NLMS": {"mu": 0.5, "eps": 1e-3}}
    peer = padasip.filters.AdaptiveFilter(model=rule, n=x.shape[1], w="zeros", **options[rule])
    peer.run(y, x)
    return peer.w


def compare_learning(rule, size, samples):
    """Both identify a filter with `size` taps. padasip is given the table of regressors ready made."""
    random = np.random.default_rng(0)
    x = sliding_window_view(np.append(np.zeros(size - 1), random.normal(size=samples)), size).copy()
    y = x @ random.normal(size=size) + 0.1 * random.normal(size=samples)
    expected, _, theirs = timed(partial(learn_with_padasip, rule, x, y), repeats=3)
    print(f"{rule}, {size} parameters, {samples} samples: padasip {theirs * 1e3:.1f} ms")
    for feed in ("delay line", "table"):
        theta, first, ours = timed(partial(learn_with_loopwright, learning_diagram(rule, feed, x, y)))
        np.testing.assert_allclose(theta, expected, atol=1e-6)
        print(f"  {feed:<10} {ours * 1e3:6.1f} ms (first {first * 1e3:4.0f}): {theirs / ours:4.1f} times as fast")


def compare_fitting(name, function, inputs, sets, samples):
    """anfis-toolbox runs with its defaults. Loopwright gets the fewest iterations that reach the same test error."""
    from anfis_toolbox import ANFISRegressor

    random = np.random.default_rng(0)
    x, x_test = random.uniform(-6, 6, (samples, inputs)), random.uniform(-6, 6, (2000, inputs))
    y, y_test = function(x) + random.uniform(-0.05, 0.05, samples), function(x_test)
    peer, _, theirs = timed(lambda: ANFISRegressor(n_mfs=sets, random_state=0).fit(x, y), repeats=3)
    goal = np.mean((np.ravel(peer.predict(x_test)) - y_test) ** 2)
    structure = library.TakagiSugeno.grid(-6, 6, [sets] * inputs)
    spent = 0.0
    for iterations in (5, 10, 20, 40, 80, 160):
        model, first, ours = timed(partial(library.fit, structure, x, y, iterations=iterations), repeats=3)
        spent += first - ours  # Compiling, which only the first fit does.
        if (error := model.errors(x_test, y_test).mse) <= goal:
            break
    print(
        f"{name}, {sets**inputs} rules: test error {error:.3g} after {iterations} iterations in {ours * 1e3:.0f} ms "
        f"and {spent * 1e3:.0f} ms of compiling; anfis-toolbox {goal:.3g} in {theirs * 1e3:.0f} ms: "
        + (f"{(ours + spent) / theirs:.2f} of its time" if error <= goal else "NOT REACHED")
    )


def time_compiling():
    network = library.Perceptron(inputs=4, hidden=[64, 64], tuned="all")
    diagram = lw.Diagram()
    learner = library.Learner(approximator=network, update=library.GradientDescent(gain=0.01), sample_time=1)
    (np.ones(4), 1) >> diagram.add("learner", learner)
    _, seconds, _ = timed(lambda: lw.simulate(diagram, stop=1), repeats=1)
    print(f"{network.caption()}, learning all {network.size} parameters: first step after {seconds:.2f} s")


if __name__ == "__main__":
    time_compiling()
    if find_spec("padasip"):
        for rule, sizes in SAMPLES.items():
            for size, samples in sizes.items():
                compare_learning(rule, size, samples)
    if find_spec("anfis_toolbox"):
        compare_fitting("Theme function", lambda x: theme_function(x[:, 0]), 1, 11, 500)
        compare_fitting("Sinc surface", lambda x: np.prod(np.sinc(x / np.pi), axis=1), 2, 4, 1000)
