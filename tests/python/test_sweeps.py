import multiprocessing
import os
import signal
from concurrent.futures import Executor, Future, ProcessPoolExecutor, ThreadPoolExecutor

import distributed
import numpy as np
import pandas as pd
import pytest

import rackcast

VARY = {
    "cluster.gpus": [512, 1000, 1024],
    "gpu.power_limit": [f"{w} W" for w in range(400, 720, 40)],
}

pytestmark = pytest.mark.filterwarnings("error:the executor failed")


def test_a_sweep_is_a_table_with_a_row_and_a_reason_for_a_point_that_cannot_work(flagship):
    table = rackcast.sweep(flagship, {"cluster.gpus": np.array([512, 1000, 1024])})
    assert list(table.columns[:3]) == ["cluster.gpus", "works", "reason"]
    assert list(table["cluster.gpus"]) == [512, 1000, 1024]
    assert list(table["works"]) == [True, False, True]
    assert "1000" in table["reason"][1]
    assert pd.isna(table["step.time_s"][1])
    assert table["step.time_s"][2] == rackcast.run(flagship).step.time_s
    assert table["bottlenecks.gpu_flops"][2] == rackcast.run(flagship).bottlenecks[0].speedup
    study = rackcast.sweep_study(flagship, {"cluster.gpus": [512, 1000, 1024]})
    pd.testing.assert_frame_equal(table, study.to_frame())


def test_no_two_rows_share_a_list_and_none_holds_a_table_of_its_own(flagship):
    table = rackcast.sweep(flagship, {"cluster.seed": [1, 2]})
    table["warnings"][0].append("mine")
    assert table["warnings"][1] == []
    assert not {"power.curve", "power.swings", "cost.cash_flow", "racks.list"} & set(table.columns)


def test_the_table_is_the_same_in_whatever_batches_its_rows_come(flagship, monkeypatch):
    vary = {"cluster.gpus": [1000, 512, 1024], "gpu.power_limit": ["500 W", "700 W"]}
    whole = rackcast.sweep_study(flagship, vary).to_frame()
    monkeypatch.setattr("rackcast._sweeps.LOCAL_BATCH", 4)
    pd.testing.assert_frame_equal(rackcast.sweep(flagship, vary), whole)
    with ThreadPoolExecutor(3) as executor:
        pd.testing.assert_frame_equal(rackcast.sweep(flagship, vary, executor, batch_size=1), whole)


@pytest.mark.parametrize(
    ("vary", "says"),
    [
        ({}, "needs a key"),
        ({"cluster.gpu": [8]}, "did you mean cluster.gpus"),
        ({"cluster.gpus": []}, "no values"),
        ({"gpu.power_limit": "500 W"}, "needs a list"),
        ({"gpu.power_limit": ["500 W", 600]}, "needs a unit"),
    ],
)
def test_a_slip_is_refused_before_anything_is_sent(flagship, vary, says):
    with pytest.raises(rackcast.ScenarioError, match=says):
        rackcast.sweep(flagship, vary, Executor())


class Flaky(Executor):
    """Works in this thread, and fails each batch that many times first."""

    def __init__(self, failures):
        self.failures = failures
        self.sent = []

    def submit(self, function, *arguments):
        first = arguments[1]
        future = Future()
        if self.sent.count(first) < self.failures:
            future.set_exception(OSError("the worker is gone"))
        else:
            future.set_result(function(*arguments))
        self.sent.append(first)
        return future


def test_points_go_in_batches_and_one_that_fails_is_sent_again(flagship):
    executor = Flaky(failures=2)
    study = rackcast.sweep_study(flagship, VARY, executor, batch_size=10)
    assert sorted(executor.sent) == [0, 0, 0, 10, 10, 10, 20, 20, 20]
    assert study.to_json() == rackcast.sweep_study(flagship, VARY).to_json()


def test_batches_that_an_executor_cannot_do_are_done_here_with_a_warning(flagship):
    closed = ThreadPoolExecutor()
    closed.shutdown()
    for executor in (Flaky(failures=99), closed):
        with pytest.warns(RuntimeWarning, match="failed 3 of 3 batches"):
            table = rackcast.sweep(flagship, VARY, executor, batch_size=10)
        pd.testing.assert_frame_equal(table, rackcast.sweep(flagship, VARY))


def test_threads_and_processes_give_the_same_bytes(flagship):
    here = rackcast.sweep_study(flagship, VARY, jobs=1).to_json()
    for executor in (
        ThreadPoolExecutor(2),
        ProcessPoolExecutor(2, multiprocessing.get_context("spawn")),
    ):
        with executor:
            assert rackcast.sweep_study(flagship, VARY, executor).to_json() == here


def test_no_row_is_lost_when_a_dask_worker_is_stopped_midway(flagship, tmp_path):
    stopped = tmp_path / "stopped"

    class StopsItself(distributed.WorkerPlugin):
        """The first worker to take up a third batch dies with it in hand."""

        begun = 0

        def transition(self, key, start, finish, **_):
            self.begun += finish == "executing"
            if self.begun == 3:
                try:
                    os.symlink(str(os.getpid()), stopped)
                except FileExistsError:
                    return
                os.kill(os.getpid(), signal.SIGKILL)

    with (
        distributed.LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address="127.0.0.1:0",
            scheduler_kwargs={"dashboard": False},
            local_directory=tmp_path,
        ) as cluster,
        distributed.Client(cluster) as client,
    ):
        client.register_plugin(StopsItself())
        before = set(client.run(os.getpid).values())
        table = rackcast.sweep(flagship, VARY, client.get_executor(), batch_size=2)
        victim = int(os.readlink(stopped))
        assert victim in before
        assert victim not in client.run(os.getpid).values()
        # The client itself serves too.
        again = rackcast.sweep(flagship, VARY, client)

    assert len(table) == 24
    for farmed in (table, again):
        pd.testing.assert_frame_equal(farmed, rackcast.sweep(flagship, VARY))
