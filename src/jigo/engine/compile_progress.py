"""Saying what the wait is for, while numba compiles the samplers after an install."""

from collections.abc import Iterator
from contextlib import contextmanager

from numba.core import event

from jigo.display import progress
from jigo.engine.retry import Progress


class _Announcer(event.Listener):
    def __init__(self, report: Progress) -> None:
        self._report = report

    def on_start(self, _: object) -> None:
        self._report("compiling the samplers, which is done once", 0, 0)

    on_end = on_start


@contextmanager
def sampling_progress() -> Iterator[Progress]:
    with progress() as report, event.install_listener("numba:compile", _Announcer(report)):
        yield report
