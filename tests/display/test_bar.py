import io
import sys

import pytest

from jigo.display import bar, progress


class Terminal(io.StringIO):
    def isatty(self):
        return True


class Notebook(io.StringIO):
    __module__ = "ipykernel.iostream"


def written(monkeypatch, stream, times):
    now = 0.0
    monkeypatch.setattr(sys, "stderr", stream)
    monkeypatch.setattr(bar, "monotonic", lambda: now)
    monkeypatch.setenv("COLUMNS", "80")
    with pytest.raises(KeyboardInterrupt), progress() as report:
        for time in times:
            now = time
            report("sampling", 1, 4)
        raise KeyboardInterrupt
    now += 10
    report("too late", 4, 4)
    return stream.getvalue()


@pytest.mark.parametrize("stream", [Terminal, Notebook])
def test_a_long_wait_draws_a_bar_and_erases_it(monkeypatch, stream):
    line = "sampling [######                  ] 25%"
    assert written(monkeypatch, stream(), [0.5, 1.5, 1.51, 2]) == f"\r{line}\r{line}\r{' ' * len(line)}\r"


def test_a_short_wait_is_silent(monkeypatch):
    assert written(monkeypatch, Terminal(), [0.1, 0.9]) == ""


def test_a_pipe_is_silent(monkeypatch):
    assert written(monkeypatch, io.StringIO(), [2, 3]) == ""


def test_a_log_gets_a_line_now_and_then(monkeypatch, caplog):
    caplog.set_level("INFO", "jigo")
    assert written(monkeypatch, Terminal(), [0.5, 2, 3, 12.5]) == ""
    assert caplog.messages == ["sampling, 25%, after 2 s", "sampling, 25%, after 12 s"]
