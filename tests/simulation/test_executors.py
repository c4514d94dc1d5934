import itertools
import multiprocessing
import os
import signal
import threading
import time
from concurrent.futures import ProcessPoolExecutor

import pytest
from distributed import Client, LocalCluster

import credo
from credo.simulation.nuts import Sampler
from tests.simulation.studies import NORMAL

pytestmark = pytest.mark.slow
STUDY = NORMAL | {"n": [200, 800], "sims": 1000}


@pytest.fixture(scope="module")
def alone():
    return credo.simulate(**STUDY).curve


def test_a_process_pool_gives_the_same_answer(alone):
    with ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as pool:
        assert credo.simulate(**STUDY, executor=pool).curve == alone


def test_dask_loses_nothing_when_a_worker_is_killed(alone):
    def progress(dask_worker):
        return os.getpid(), dask_worker.state.executed_count, dask_worker.state.executing_count

    killed = []

    def kill_a_busy_worker(client):
        deadline = time.monotonic() + 300
        while not killed and time.monotonic() < deadline:
            for pid, done, running in client.run(progress).values():
                if done and running and not killed:
                    os.kill(pid, signal.SIGKILL)
                    killed.append(pid)
            time.sleep(0.05)

    with (
        LocalCluster(
            n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0"
        ) as cluster,
        Client(cluster) as client,
    ):
        threading.Thread(target=kill_a_busy_worker, args=[client], daemon=True).start()
        result = credo.simulate(**STUDY, executor=client.get_executor())
    assert killed and result.complete and result.curve == alone


def test_ctrl_c_during_nuts_keeps_the_finished_work(monkeypatch):
    fit, calls = Sampler.fit, itertools.count()

    def interrupted_soon(*arguments):
        if next(calls) == 30:
            threading.Timer(0.03, os.kill, [os.getpid(), signal.SIGINT]).start()
        return fit(*arguments)

    monkeypatch.setattr(Sampler, "fit", interrupted_soon)
    before = signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
    try:
        result = credo.simulate(**NORMAL, n=400, sims=200, method="nuts")
    finally:
        signal.signal(signal.SIGINT, before)
    assert (result.complete, result.curve[0].sims) == (False, 25)
