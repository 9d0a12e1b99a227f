"""Sweeps: each row is the run that it would be alone."""

import pickle
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from multiprocessing import get_context

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from solver.systems import ball, ode, pid_loop, wired

import loopwright as lw
from loopwright import blocks
from loopwright.solver.sweeping.groups import overrides

RK4 = {"solver": "rk4", "step": 0.02}


def noisy_loop():
    loop = pid_loop(sample_time=0.015)
    loop.replace("r", blocks.GaussianNoise(mean=1, std=0.1, sample_time=0.1))
    return loop


@pytest.mark.parametrize("options", [RK4, {}])
@pytest.mark.parametrize(
    ("build", "rows"),
    [
        (pid_loop, {"pid.kp": np.linspace(0.5, 5, 70), "limit.upper": np.linspace(3, 1, 70)}),
        (pid_loop, {"r.at": [0.1, 0.33, 0.5, 0.77, 1]}),
        (pid_loop, {"plant.initial": np.arange(10).reshape(5, 2)}),
        (pid_loop, {"plant.den": [[1, 1], [1, 2, 1], [0, 2, 1], [1, 0.5, 1], [1, 3, 3, 1]]}),
        (noisy_loop, {"seed": range(5), "pid.ki": [0, 1, 2, 3, 4]}),
        (noisy_loop, {"pid.sample_time": [0.01, "1/75", 0.01, 0.005]}),
        (ball, {"p.e": [0.5, 0.6, 0.7, 0.8, 0.9]}),
    ],
)
def test_a_run_in_a_sweep_equals_the_run_alone(build, rows, options):
    diagram = build()
    runs = lw.sweep(diagram, rows, 2, **options)
    assert runs.ok.all() and runs.signals
    for row in (0, 1, 2, len(runs) - 1):
        changes = overrides(runs.rows, row)
        alone = lw.simulate(diagram, 2, seed=changes.pop("seed", None), parameters=changes, times=runs.t, **options)
        for name in runs.signals:
            assert_allclose(runs[name][row], alone[name], rtol=0, atol=1e-12)
            assert_allclose(runs.final[name][row], alone.final[name], rtol=0, atol=1e-12)


@pytest.mark.parametrize("build", [pid_loop, noisy_loop])
def test_a_fixed_step_sweep_has_the_times_of_one_run(build):
    assert_array_equal(lw.sweep(build(), {"pid.kp": [1, 2]}, 1.01, **RK4).t, lw.simulate(build(), 1.01, **RK4).t)


def test_a_parameter_that_a_block_computes_with_is_not_taken_for_a_copy():
    class Squared(lw.Composite, abstract=True):
        k: float = 1.0

        def build(self):
            return wired(["c y"], c=blocks.Constant(value=self.k**2), y=blocks.Outport())

    values = np.linspace(0, 1, 9)
    assert_allclose(lw.sweep(wired(s=Squared()), {"s.k": values}, 1).final["s.y"], values**2)


@pytest.mark.parametrize("options", [RK4, {}])
def test_a_failed_run_spoils_no_other(options):
    rates = np.array([-1, 1, -2, 0.1, 2, -3])
    runs = lw.sweep(ode(x=(1, "a * x * x"), parameters={"a": 0}), {"p.a": rates}, 2, **options)
    assert list(runs.failures) == [1, 4]
    assert (runs.failures[4].block, runs.failures[4].time) == ("p", pytest.approx(0.5, abs=0.1))
    assert_allclose(runs.final["p.x_"], np.where(runs.ok, 1 / (1 - 2 * rates), np.nan), rtol=1e-5)
    assert np.isnan(runs["p.x_"][1, -1]) and runs["p.x_"][1, 0] == 1


def test_a_row_that_makes_no_diagram_is_marked():
    runs = lw.sweep(pid_loop(), {"limit.upper": [1, 2, -5, 3, 4]}, 1, **RK4)
    assert runs.ok.tolist() == [True, True, False, True, True]
    assert "limit" in str(runs.failures[2])
    assert np.isnan(runs["plant"][2]).all()


def test_stopped_runs_end_where_they_would_alone():
    diagram = wired(
        ["c sum", "sum level", "level end"],
        c=blocks.Constant(),
        sum=blocks.Integrator(sample_time=1),
        level=lambda u: u - 10,
        end=blocks.Stop(),
    )
    runs = lw.sweep(diagram, {"c.value": [0, 1, 2, 6, 20]}, 8)
    assert runs.ok.all()
    assert (runs.stopped, runs.final["sum"].tolist()) == ({2: 6, 3: 2, 4: 1}, [0, 8, 12, 12, 20])


def test_a_sweep_can_be_pickled():
    runs = lw.sweep(pid_loop(), {"limit.upper": [1, -5]}, 1)
    copy = pickle.loads(pickle.dumps(runs))
    assert_array_equal(copy.final["plant"], runs.final["plant"])
    assert "limit" in str(copy.failures[1])


def test_the_workers_do_not_matter():
    rows = {"pid.kp": np.linspace(1, 3, 101), "seed": np.arange(101)}
    expected = lw.sweep(noisy_loop(), rows, 1, workers=1, **RK4)["plant"]
    assert_array_equal(lw.sweep(noisy_loop(), rows, 1, workers=3, **RK4)["plant"], expected)
    for pool in (ThreadPoolExecutor(2), ProcessPoolExecutor(1, get_context("spawn"))):
        with pool:
            assert_array_equal(lw.sweep(noisy_loop(), rows, 1, executor=pool, **RK4)["plant"], expected)


@pytest.mark.parametrize(
    ("rows", "words"),
    [
        ({}, "by their paths"),
        ({"pid.kp": 3}, "one for each run"),
        ({"pid.kp": []}, "one for each run"),
        ({"pid.kp": [1, 2], "pid.ki": [1]}, "designs.grid"),
        ({"pid.kpp": [1, 2]}, "Did you mean"),
        ({"seed": [0.5]}, "whole number"),
        ({"pid.kp": np.ones(10**6)}, "times="),
    ],
)
def test_refusals(rows, words):
    with pytest.raises(lw.LoopwrightError, match=words):
        lw.sweep(pid_loop(), rows, 20, **RK4)
