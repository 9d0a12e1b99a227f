"""Machine code stays within its arrays, leaves other threads alone, and is freed."""

import gc
import sys
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sturdiness.random_diagrams import build, random_parts

import loopwright as lw
from loopwright import blocks
from loopwright.compiler.graph import Node
from loopwright.compiler.machine import MachineCode

WILD = np.array([-np.inf, -1e300, -(2.0**63), -(2.0**31) - 1, -1000, 1000, 2.0**31, 2.0**32, 2.0**63, 1e300, np.inf])
TABLE = 10.0 + np.arange(40)


def wild_source(values):
    """Parameters must be finite, so these come from a division, with NaN for 0 / 0."""
    finite = np.isfinite(values)
    parameters = {"top": np.where(finite, values, np.nan_to_num(np.sign(values))), "bottom": 1.0 * finite}
    return parameters, "(top / bottom)"


def at_start(block, **options):
    diagram = lw.Diagram()
    diagram.add("it", block)
    return lw.simulate(diagram, stop=0, **options).final["it.y"]


@pytest.mark.parametrize("size", [3, 40], ids=["registers", "memory"])
@pytest.mark.parametrize("copies", [1, 7], ids=["unrolled", "loop"])
@pytest.mark.parametrize("read", ["table[{}]", "(table + t)[{}]", "outer([1, 0], table)[0, {}]"])
def test_an_index_out_of_range_reads_the_nearest_end(size, copies, read):
    indices, table = np.tile(WILD, copies), TABLE[:size]
    parameters, index = wild_source(indices)
    block = blocks.Equations(parameters=parameters | {"table": table}, outputs={"y": read.format(index)})
    assert_array_equal(at_start(block), np.where(indices < 0, table[0], table[-1]))


@pytest.mark.parametrize("count", [1, 70])
@pytest.mark.parametrize("read", ["table[{}]", "interp({}, table, table)", "table[argmax(table * sum({}))] * sum({})"])
def test_a_nan_index_is_reported(count, read):
    parameters, index = wild_source(np.full(count, np.nan))
    with pytest.raises(lw.SimulationError, match="'it' produced NaN"):
        at_start(
            blocks.Equations(parameters=parameters | {"table": TABLE}, outputs={"y": read.format(index, index)}),
            record="it.y",
        )


@pytest.mark.parametrize("size", [3, 40])
def test_a_gradient_through_a_wild_index_lands_within_the_table(size):
    diagram, finite = lw.Diagram(), WILD[1:-1]
    table = diagram.add("table", blocks.Constant(value=TABLE[:size]))
    picked = (table, finite) >> diagram.add("pick", lambda table, index: table[index])
    (picked, table) >> diagram.add("it", blocks.Gradient())
    expected = np.bincount(np.where(finite < 0, 0, size - 1))
    assert_array_equal(lw.simulate(diagram, stop=0).final["it"], expected)


def test_each_run_of_a_sweep_indexes_its_own_table():
    diagram, indices = lw.Diagram(), np.tile(WILD[1:-1], 5)
    diagram.add("it", blocks.Equations(parameters={"table": TABLE, "i": 0}, outputs={"y": "table[i]"}))
    tables = TABLE + 100 * np.arange(len(indices))[:, None]
    runs = lw.sweep(diagram, {"it.i": indices, "it.table": tables}, times=[0, 1], solver="rk4", step=0.5)
    assert_array_equal(runs["it"][:, 1], np.where(indices < 0, tables[:, 0], tables[:, -1]))


def test_a_wild_delay_is_held_within_the_stored_past():
    diagram, lags = lw.Diagram(), WILD[1:-1]
    (blocks.Clock(), lags) >> diagram.add("it", blocks.TransportDelay(longest=0.25))
    assert_allclose(lw.simulate(diagram, stop=1).final["it"], np.where(lags < 0, 1, 0.75))


@pytest.mark.parametrize("count", [2, 5, 1000])
def test_an_override_may_change_a_tables_size(count):
    diagram, points = lw.Diagram(), np.linspace(0, 1, count)
    WILD[1:-1] >> diagram.add("it", blocks.Lookup1D(points=[0, 1, 2], values=[5, 6, 7], extrapolate=False))
    lw.simulate(diagram, stop=0)
    result = lw.simulate(diagram, stop=0, parameters={"it.points": points, "it.values": -points})
    assert_array_equal(result.final["it"], np.interp(WILD[1:-1], points, -points))
    with pytest.raises(lw.DiagramError, match=f"{count} points but 3 values"):
        lw.simulate(diagram, stop=0, parameters={"it.points": points})


@pytest.mark.parametrize("size", [1, 100])
def test_an_override_may_change_a_states_size(size):
    diagram = lw.Diagram()
    1 >> diagram.add("it", blocks.Integrator(initial=[0, 0, 0]))
    snapshot, overrides = lw.simulate(diagram, stop=1).snapshot, {"it.initial": np.arange(size)}
    assert_allclose(lw.simulate(diagram, stop=1, parameters=overrides).final["it"], np.arange(size) + 1)
    with pytest.raises(lw.LoopwrightError, match="The snapshot lacks"):
        lw.simulate(diagram, stop=2, parameters=overrides, resume=snapshot)


# Threads.


def together(jobs):
    """The jobs' results, from threads that start at once and are switched often."""
    barrier, interval = Barrier(len(jobs)), sys.getswitchinterval()

    def started(job):
        barrier.wait()
        return job()

    sys.setswitchinterval(1e-5)
    try:
        with ThreadPoolExecutor(len(jobs)) as pool:
            return list(pool.map(started, jobs))
    finally:
        sys.setswitchinterval(interval)


def test_threads_may_compile_and_run_at_once():
    def job(seed):
        result = lw.simulate(build(random_parts(seed)), stop=1, solver="rk4", step=1e-3)
        return {name: result[name].tobytes() for name in result}

    seeds = [900, 900, 901, 901, 902, 902]
    assert together([lambda seed=seed: job(seed) for seed in seeds]) == [job(seed) for seed in seeds]


@pytest.mark.parametrize("solver", ["auto", "stiff", "rk4"])
def test_threads_may_share_a_diagram(solver):
    diagram, rates = lw.Diagram(), [1, 2, 3, 4, 1e3, 2e3]
    diagram.add("it", blocks.Equations(states={"y": 0}, parameters={"a": 1}, derivatives={"y": "a * (cos(t) - y)"}))

    def job(a):
        options = {"solver": solver, "step": 1e-3 if solver == "rk4" else None, "parameters": {"it.a": a}}
        return [lw.simulate(diagram, stop=stop, **options)["it"].tobytes() for stop in range(5, 17)]

    assert together([lambda a=a: job(a) for a in rates]) == [job(a) for a in rates]


def test_a_failure_in_python_stays_in_its_thread():
    def checked(u):
        if u < 0:
            raise ValueError(f"got {u:g}")
        return u

    diagram = lw.Diagram()
    blocks.Step(at=0.5) >> diagram.add("it", blocks.PythonFunction(function=checked, sample_time=1e-3))

    def job(after):
        try:
            return lw.simulate(diagram, stop=1, parameters={"step1.after": after}).final["it"]
        except lw.SimulationError as error:
            return str(error.__cause__)

    assert together([lambda after=after: job(after) for after in (1, -1, 2, -2)]) == [1, "got -1", 2, "got -2"]


# Memory.


def test_old_code_and_graphs_are_freed():
    def alive_after_compiling(numbers):
        for number in numbers:
            at_start(blocks.Equations(outputs={"y": f"{number} * cos(t)"}, sample_time=1))
        gc.collect()
        return [sum(type(thing) is kind for thing in gc.get_objects()) for kind in (MachineCode, Node)]

    full = alive_after_compiling(range(1000, 1100))
    assert np.less_equal(alive_after_compiling(range(2000, 2050)), full).all()
