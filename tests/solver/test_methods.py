"""The integration methods: their orders, their tolerances, and stiffness."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.integrate import solve_ivp
from solver.systems import ode, wired

import loopwright as lw
from loopwright import blocks
from loopwright.solver.tableaus import tableau

ADAPTIVE = ["auto", "rk45", "dop853", "stiff"]


def forced():
    """Nonlinear and time-varying, with the solution x = 1 / (2 - sin t)."""
    return ode(x=(0.5, "x * x * cos(t)"))


@pytest.mark.parametrize(
    ("solver", "order", "longest"),
    [("euler", 1, 0.01), ("rk4", 4, 0.05), ("rk45", 5, 0.1), ("stiff", 4, 0.05), ("dop853", 8, 0.5)],
)
def test_order_of_convergence(solver, order, longest):
    # Loose tolerances leave the length of the steps to `step`. Hits at that period cut out the first short ones.
    steps, times = longest / np.array([1, 2, 4]), np.array([1.0, 2.0, 3.0])
    linear = ode(x=(1, "v"), v=(0, "-x + cos(2 * t)"))
    runs = [lw.simulate(linear, 3, solver=solver, step=step, rtol=0.5, atol=1, times=times) for step in steps]
    errors = [abs(run["p.x_"] - (4 * np.cos(times) - np.cos(2 * times)) / 3).max() for run in runs]
    assert np.polyfit(np.log(steps), np.log(errors), 1)[0] == pytest.approx(order, abs=0.45)


@pytest.mark.parametrize("solver", ["euler", "rk4", "rk45", "dop853", "stiff"])
def test_each_table_is_consistent(solver):
    method = tableau(solver)
    weights, powers = method.couplings[method.last], np.arange(method.order)
    assert_allclose([weights @ method.nodes**power for power in powers], 1 / (powers + 1), atol=1e-13)
    assert_allclose(method.interpolant.sum(axis=1), weights, atol=1e-11)


@pytest.mark.parametrize("solver", ADAPTIVE)
@pytest.mark.parametrize("rtol", [1e-4, 1e-7, 1e-10])
def test_the_error_follows_the_tolerance_between_steps_too(solver, rtol):
    result = lw.simulate(forced(), 100, solver=solver, rtol=rtol, atol=rtol / 100)
    assert_allclose(result["p.x_"], 1 / (2 - np.sin(result.t)), rtol=200 * rtol)


def test_a_fixed_step_records_every_step_and_other_times_as_accurately():
    assert (lw.simulate(forced(), 1, solver="rk4", step=0.01).t == np.arange(101) / 100).all()
    times = np.array([0.123, 0.5, 0.777])
    assert_allclose(
        lw.simulate(forced(), 1, solver="rk4", step=0.01, times=times)["p.x_"], 1 / (2 - np.sin(times)), 1e-9
    )


@pytest.mark.parametrize("solver", ["auto", "stiff"])
def test_van_der_pol(solver):
    times = [500, 1000, 2000, 3000]
    result = lw.simulate(ode(x=(2, "v"), v=(0, "1000 * (1 - x * x) * v - x")), 3000, times=times, solver=solver)
    reference = solve_ivp(
        lambda t, y: [y[1], 1000 * (1 - y[0] ** 2) * y[1] - y[0]],
        (0, 3000),
        [2, 0],
        "LSODA",
        times,
        rtol=1e-11,
        atol=1e-13,
    )
    assert_allclose(result["p.x_"], reference.y[0], rtol=2e-5)
    assert result.statistics["steps"] < 5000


@pytest.mark.parametrize("stop", [40, 1e5])
def test_robertson(stop):
    kinetics = ode(
        a=(1, "-0.04 * a + 1e4 * b * c"), b=(0, "0.04 * a - 1e4 * b * c - 3e7 * b * b"), c=(0, "3e7 * b * b")
    )

    def rates(t, y):
        a, b, c = y
        return [-0.04 * a + 1e4 * b * c, 0.04 * a - 1e4 * b * c - 3e7 * b * b, 3e7 * b * b]

    times = stop * np.array([0.01, 0.1, 1])
    result = lw.simulate(kinetics, stop, times=times)
    reference = solve_ivp(rates, (0, stop), [1, 0, 0], "LSODA", times, rtol=1e-11, atol=1e-15)
    assert_allclose([result[f"p.{name}_"] for name in "abc"], reference.y, rtol=2e-5, atol=1e-9)
    assert result.statistics["steps"] < 2000


def test_auto_stays_explicit_where_that_is_enough():
    assert not lw.simulate(forced(), 100).statistics["stiff"]


def test_a_stiff_chain_of_many_states():
    lags = {f"lag{i}": blocks.TransferFunction(num=[1], den=[10.0 ** (-6 * (i % 2)) / 40, 1]) for i in range(80)}
    chain = wired(["u lag0", *(f"lag{i} lag{i + 1}" for i in range(79))], u=blocks.Constant(), **lags)
    result = lw.simulate(chain, 2, times=[1.0])
    from scipy.stats import gamma

    assert result["lag79"][0] == pytest.approx(gamma.cdf(1 - 1e-6, 40, scale=1 / 40), abs=1e-5)
    assert result.statistics["steps"] < 1000


def test_a_sine_that_feeds_no_state_is_drawn_smoothly():
    result = lw.simulate(wired(wave=blocks.Sine(omega=300)), 10)
    middles = (result.t[1:] + result.t[:-1]) / 2
    assert abs(np.interp(middles, result.t, result["wave"]) - np.sin(300 * middles)).max() < 0.03
    assert (result.t[0], result.t[-1]) == (0, 10)


def test_a_fixed_solver_needs_a_step():
    with pytest.raises(lw.LoopwrightError, match="step="):
        lw.simulate(forced(), 1, solver="rk4")


def test_a_long_stiff_rod():
    size = 1000
    profile = np.sin(np.pi * np.arange(1, size + 1) / (size + 1))
    rod = ode(x=(profile, "1e6 * diff(diff(concatenate([[0], x, [0]])))"))
    decay = np.exp(-0.1 * 4e6 * np.sin(np.pi / (size + 1) / 2) ** 2)
    assert_allclose(lw.simulate(rod, 0.1).final["p.x_"], decay * profile, rtol=1e-5)
