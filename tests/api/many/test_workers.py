"""Executors give the same answers, though workers die."""

import os
import threading
from concurrent.futures import ThreadPoolExecutor
from unittest.mock import Mock

import numpy as np
import pytest

import jigo as jg
from jigo.api.many import fits as fits_module, workers


@jg.model
def centred(y):
    jg.observe(y, jg.Normal(jg.prior("a", jg.Normal(y.mean(), 1)), 1))


@jg.model
def logistic(X, y):
    jg.observe(y, jg.Bernoulli(logit=X @ jg.prior("b", jg.Normal(0, 1), per=X.columns)))


RNG = np.random.default_rng(0)
DATA = {"g": np.arange(240) % 12, "X": RNG.normal(size=(240, 3)), "y": RNG.integers(0, 2, 240)}


@pytest.fixture(scope="module")
def here():
    return jg.fit_each(logistic, DATA, by="g", seed=1)


def test_threads(here):
    with ThreadPoolExecutor(3) as pool:
        assert jg.fit_each(logistic, DATA, by="g", seed=1, executor=pool).to_dict() == here.to_dict()


def test_many_quick_groups_keep_no_draws_and_make_the_same_again(here, monkeypatch):
    monkeypatch.setattr(workers, "MANY_GROUPS", 5)
    monkeypatch.setattr(workers, "WORTH_KEEPING", np.inf)
    monkeypatch.setattr(workers, "WORTH_PROCESSES", np.inf)
    fits = jg.fit_each(logistic, DATA, by="g", seed=1)
    monkeypatch.setattr(fits_module, "fitted", again := Mock(wraps=fits_module.fitted))
    assert fits.to_dict() == here.to_dict()
    assert all(np.array_equal(fits[g]["b"].draws, here[g]["b"].draws) for g in here)
    assert again.call_count == len(here)


@pytest.mark.long
def test_a_dask_worker_is_killed_midway(here):
    from distributed import Client, LocalCluster, SchedulerPlugin

    class Killer(SchedulerPlugin):
        killed = threading.Event()

        def transition(self, key, start, finish, *args, worker=None, **options):
            if finish == "memory" and not self.killed.is_set():
                self.killed.set()
                self.busy = sum(len(each.processing) for each in cluster.scheduler.workers.values())
                os.kill(pids[worker], 9)

    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "silence_logs": 50}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, processes=True, **options) as cluster,
        Client(cluster) as client,
    ):
        pids = {each.worker_address: each.pid for each in cluster.workers.values()}
        cluster.scheduler.add_plugin(killer := Killer())
        fits = jg.fit_each(logistic, DATA, by="g", seed=1, executor=client)
        there = client.submit(lambda post: post.update({"X": [[1, 0, 0]], "y": 1}, seed=0), here[0]).result()
    assert killer.killed.is_set() and killer.busy and os.getpid() not in pids.values()
    assert fits.to_dict() == here.to_dict() and np.array_equal(fits[7]["b"].draws, here[7]["b"].draws)
    assert [batch.rows for batch in there.history] == [20, 1]


@pytest.mark.long
def test_a_group_that_kills_its_process_loses_no_other(monkeypatch):
    class Fatal:
        def __reduce__(self):
            return os._exit, (1,)

    monkeypatch.setattr(workers, "WORTH_PROCESSES", 0)
    monkeypatch.setattr(workers, "_cores", lambda: 2)
    with pytest.warns(jg.JigoWarning, match="worker died"):
        fits = jg.fit_each(centred, {"g": range(6), "y": [0, 1, 2, Fatal(), 4, 5]}, by="g")
    assert list(fits.failures) == [3] and [round(each["a"].mean(), 9) for each in fits.values()] == [0, 1, 2, 4, 5]
