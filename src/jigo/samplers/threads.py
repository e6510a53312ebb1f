"""Runs chains side by side, while the calling thread reports progress and waits for Ctrl-C."""

import os
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait

import numpy as np

REPORT_EVERY = 0.1  # seconds
WORTH_THREADS = 1e-3  # seconds of work, below which waking a thread costs more than it saves
OPERATIONS_A_SECOND = 3e9  # a guess, for work that has not been timed


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class Threads:
    """A context in which batches of jobs run. No thread outlives it, so a later fork is safe.

    A job must return soon after `stop[0]` is set. Time decides where a job runs, never what it does.
    """

    def __init__(self, report: Callable[[], None]) -> None:
        self.stop = np.zeros(1, np.int64)
        self._report = report
        self._due = time.perf_counter() + REPORT_EVERY
        self._pool = ThreadPoolExecutor(usable_cores(), "jigo-chain")

    def __enter__(self) -> "Threads":
        return self

    def __exit__(self, *error: object) -> None:
        self.stop[0] = 1
        self._pool.shutdown(cancel_futures=True)

    def run(self, jobs: Sequence[Callable[[], None]], expected_seconds: float) -> None:
        if expected_seconds < WORTH_THREADS:
            for job in jobs:
                job()
        else:
            futures = [self._pool.submit(job) for job in jobs]
            while wait(futures, self._due - time.perf_counter()).not_done:
                self._report_if_due()
            for future in futures:
                future.result()
        self._report_if_due()

    def _report_if_due(self) -> None:
        if time.perf_counter() >= self._due:
            self._report()
            self._due = time.perf_counter() + REPORT_EVERY
