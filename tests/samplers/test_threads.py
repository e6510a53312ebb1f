"""Threads change neither the draws nor how the process behaves."""

import _thread
import ctypes
import multiprocessing
import threading

import numpy as np
import pytest

from jigo.samplers import Target, threads


def test_draws_depend_on_the_seed_and_not_on_the_cores(targets, fit, monkeypatch):
    target = targets.gaussian(np.ones(50), np.eye(50) - 0.9 / 50)
    runs = []
    for cores, worth_threads in [(1, np.inf), (1, 0), (2, 0), (4, 0)]:
        monkeypatch.setattr(threads, "usable_cores", lambda cores=cores: cores)
        monkeypatch.setattr(threads, "WORTH_THREADS", worth_threads)
        runs.append(fit(target, 50)[1].position)
    assert all(np.array_equal(run, runs[0]) for run in runs)
    assert len(np.unique(runs[0][:, -1, 0])) == 4
    assert not np.any(fit(target, 50, seed=1)[1].position == runs[0])


def test_each_chain_has_its_own_aligned_zeroed_scratch(fit):
    first_seen = {}
    doubles = ctypes.POINTER(ctypes.c_double)

    @ctypes.CFUNCTYPE(ctypes.c_double, doubles, doubles, ctypes.c_void_p, doubles)
    def kernel(x, g, data, scratch):
        first_seen.setdefault(ctypes.addressof(scratch.contents), scratch[:5])
        scratch[4] += 1
        g[0] = -x[0]
        return -0.5 * x[0] ** 2

    fit(Target(ctypes.cast(kernel, ctypes.c_void_p).value, 0, 1, 5), 5)
    assert len(first_seen) == 4
    assert all(address % 64 == 0 and values == [0] * 5 for address, values in first_seen.items())


def test_an_interrupt_stops_a_long_run_and_its_threads(targets, fit):
    reports = []

    def progress(phase, done, total):
        assert threading.current_thread() is threading.main_thread()
        reports.append((phase, done, total))
        if phase == "sampling" and total > 4:
            _thread.interrupt_main()

    before = threading.active_count()
    # A flat density never turns, so each of these draws takes a thousand steps.
    sampler, _ = fit(targets.independent("flat", 20, 20), 1, progress=progress)
    with pytest.raises(KeyboardInterrupt):
        sampler.sample(100_000)
    assert threading.active_count() == before
    assert sampler.gradients < 100_000 * 1000 / 4
    assert reports[0][0] == "warm-up"
    assert 0 < reports[-1][1] < reports[-1][2] == 400_000


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="needs fork")
def test_a_forked_process_can_sample(targets, fit):
    target = targets.independent("normal", 50, 1.0)
    expected = fit(target)[1].position

    def child():
        assert np.array_equal(fit(target)[1].position, expected)

    process = multiprocessing.get_context("fork").Process(target=child, daemon=True)
    process.start()
    process.join(60)
    assert process.exitcode == 0
