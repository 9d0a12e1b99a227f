"""Sweeps and tuners give the same answers on other threads, and on the processes of a real Dask cluster."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from tuning.loops import explosive

import loopwright as lw
from loopwright.library import tune


class Counting:
    """Passes work on to an executor, and keeps its futures."""

    def __init__(self, executor):
        self.executor, self.futures = executor, []

    def submit(self, *work):
        self.futures.append(self.executor.submit(*work))
        return self.futures[-1]


@pytest.fixture(scope="module", params=["threads", "dask"])
def pool(request, tmp_path_factory):
    if request.param == "threads":
        with ThreadPoolExecutor(3) as threads:
            yield threads
        return
    distributed = pytest.importorskip("distributed")
    on_loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "scheduler_kwargs": {"dashboard": False}}
    folder = str(tmp_path_factory.mktemp("dask"))
    with (
        distributed.LocalCluster(n_workers=2, threads_per_worker=1, local_directory=folder, **on_loopback) as cluster,
        distributed.Client(cluster) as client,
    ):
        yield client.get_executor(pure=False)


def test_a_sweep_with_failures(pool):
    executor, rows = Counting(pool), {"cost.k": [0, 0.25, 3, -1, 0.1]}
    runs = lw.sweep(explosive(), rows, times=[1, 2], executor=executor)
    assert len(executor.futures) > 1 and runs.ok.tolist() == [True, True, False, True, True]
    assert_allclose(runs.final["cost.y"], [-1, -2, np.nan, -1 / 3, -1.25], rtol=1e-8)
    assert runs.failures[2].block == "cost"


def test_a_tuner_with_noise(pool):
    executor, tuner = Counting(pool), lw.example("tanker_spsa")["tuner"].with_parameters({"method.iterations": 3})
    there, here = tune(tuner, executor=executor), tune(tuner)
    assert len(executor.futures) == there.outcome.evaluations
    assert_allclose(there.history.path, here.history.path, rtol=1e-12)
    assert_allclose(there.history.cost, here.history.cost, rtol=1e-12)


def test_a_sweep_of_runs_that_tune_on_line(pool):
    diagram = lw.example("surge_tank_genetic").with_parameters({"tuner.window": 4})
    there, here = (lw.sweep(diagram, {"seed": [1, 2, 3]}, 1.5, executor=each)["tuner.a"] for each in (pool, None))
    assert_array_equal(there, here)
    assert len(np.unique(there, axis=0)) == 3
