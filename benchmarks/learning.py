"""Time learning in the loop against padasip, and a Takagi-Sugeno fit against anfis-toolbox.

Run `python benchmarks/learning.py`. A peer that is not installed is left out. Times are CPU times, best of several.
"""

import os

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # Idle threads would count as CPU time.

from importlib.util import find_spec
from time import process_time

import numpy as np

import loopwright as lw
from loopwright import library
from loopwright.library.examples.learning import theme_function

SAMPLES = {
    "RLS": {10: 20_000, 100: 5_000, 1000: 50},
    "LMS": {10: 20_000, 100: 20_000, 1000: 5_000},
    "NLMS": {10: 20_000, 100: 20_000, 1000: 5_000},
}


class Rows(lw.Block):
    """One row of a table at each hit."""

    rows: lw.Array
    y = lw.Output()

    def outputs(self, t, x, u):
        return {"y": self.rows[lw.run.hit_number()]}


def timed(work, repeats=5):
    """What `work` returns, the time of its first call, and that of its best."""
    times = []
    for _ in range(repeats):
        start = process_time()
        answer = work()
        times.append(process_time() - start)
    return answer, times[0], min(times)


def learn_with_loopwright(rule, x, y):
    update = {
        "RLS": library.RecursiveLeastSquares(forgetting=0.999, covariance=100),
        "LMS": library.GradientDescent(gain=0.2 / x.shape[1]),
        "NLMS": library.GradientDescent(gain=0.5, normalised=True, regulariser=1e-3),
    }[rule]
    diagram = lw.Diagram()
    data = diagram.add("x", Rows(rows=x, sample_time=1)), diagram.add("y", Rows(rows=y, sample_time=1))
    model = library.Linear(inputs=x.shape[1], bias=False)
    data >> diagram.add("learner", library.Learner(approximator=model, update=update))
    # The same three records that padasip keeps.
    record = ["learner.y", "learner.error", "learner.theta"]
    return lw.simulate(diagram, stop=len(x), record=record)["learner.theta"][-1]


def learn_with_padasip(rule, x, y):
    import padasip

    options = {"RLS": {"mu": 0.999, "eps": 0.01}, "LMS": {"mu": 0.2 / x.shape[1]}, "NLMS": {"mu": 0.5, "eps": 1e-3}}
    peer = padasip.filters.AdaptiveFilter(model=rule, n=x.shape[1], w="zeros", **options[rule])
    peer.run(y, x)
    return peer.w


def compare_learning(rule, size, samples):
    random = np.random.default_rng(0)
    x = random.normal(size=(samples, size))
    y = x @ random.normal(size=size) + 0.1 * random.normal(size=samples)
    theta, first, ours = timed(lambda: learn_with_loopwright(rule, x, y))
    line = f"{rule:<5}{size:>5} parameters, {samples:>6} samples: {ours * 1e3:7.1f} ms (first {first * 1e3:4.0f})"
    if find_spec("padasip"):
        expected, _, theirs = timed(lambda: learn_with_padasip(rule, x, y), repeats=3)
        np.testing.assert_allclose(theta, expected, atol=1e-6)
        line += f", padasip {theirs * 1e3:7.1f} ms: {theirs / ours:4.1f} times as fast"
    print(line)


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
        model, first, ours = timed(lambda n=iterations: library.fit(structure, x, y, iterations=n), repeats=3)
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
    for rule, sizes in SAMPLES.items():
        for size, samples in sizes.items():
            compare_learning(rule, size, samples)
    if find_spec("anfis_toolbox"):
        compare_fitting("Theme function", lambda x: theme_function(x[:, 0]), 1, 11, 500)
        compare_fitting("Sinc surface", lambda x: np.prod(np.sinc(x / np.pi), axis=1), 2, 4, 1000)
