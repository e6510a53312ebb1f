"""Progress, when a wait is long: a bar if someone is watching, and lines in the log "jigo" if that is at INFO."""

import shutil
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from time import monotonic

from jigo.display.text import visible

_FIRST_DRAW_SECONDS = 1.0
_REDRAW_SECONDS = 0.1
_LOG_SECONDS = 10.0
_BAR_CELLS = 24


@contextmanager
def progress() -> Iterator[Callable[[str, int, int], None]]:
    """Yield `report(phase, done, total)`, which any thread may call. The bar is erased on leaving."""
    bar = _Bar()
    try:
        yield bar.report
    finally:
        bar.close()


class _Bar:
    """One line of stderr, redrawn after a carriage return, which terminals and notebooks both obey."""

    def __init__(self) -> None:
        self._stream = sys.stderr
        self._due = monotonic() + _FIRST_DRAW_SECONDS
        self._started, self._log_due = monotonic(), self._due
        self._cells = 0
        self._lock = threading.Lock()

    def report(self, phase: str, done: int, total: int) -> None:
        if monotonic() < self._due:
            return
        with self._lock:
            if (now := monotonic()) < self._due:
                return
            self._due = now + _REDRAW_SECONDS
            if self._is_logged(phase, done, total, now) or not self._is_watched():
                return
            line = visible(phase)
            if total > 0:
                share = min(done / total, 1)
                line += f" [{'#' * int(share * _BAR_CELLS):<{_BAR_CELLS}}] {share:.0%}"
            # A line that wrapped could not be redrawn.
            line = line[: shutil.get_terminal_size().columns - 1].ljust(self._cells)
            self._cells = len(line)
            print(f"\r{line}", end="", file=self._stream, flush=True)

    def close(self) -> None:
        with self._lock:
            self._due = float("inf")
            if self._cells:
                print(f"\r{' ' * self._cells}\r", end="", file=self._stream, flush=True)

    def _is_logged(self, phase: str, done: int, total: int, now: float) -> bool:
        import logging

        if (log := logging.getLogger("jigo")).isEnabledFor(logging.INFO) and now >= self._log_due:
            self._log_due = now + _LOG_SECONDS
            share = f", {min(done / total, 1):.0%}" if total > 0 else ""
            log.info("%s%s, after %.0f s", visible(phase), share, now - self._started)
        return log.isEnabledFor(logging.INFO)

    def _is_watched(self) -> bool:
        in_notebook = type(self._stream).__module__.startswith("ipykernel.")
        return in_notebook or (self._stream is not None and self._stream.isatty())
