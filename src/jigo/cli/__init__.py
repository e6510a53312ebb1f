"""The `jigo` command. It imports nothing heavy until its arguments are understood."""

import gc
import os
import sys
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext

from jigo.cli.arguments import parser
from jigo.errors import ConvergenceError, JigoError, JigoWarning

# Shells report 128 plus the signal's number for the last two.
BAD_INPUT, FAILED_FIT, INTERRUPTED, CLOSED_PIPE = 2, 3, 130, 141


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command line, and return its exit code."""
    try:
        try:
            return _run(argv)
        finally:
            sys.stdout.flush()
    except KeyboardInterrupt:
        return INTERRUPTED
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # Python flushes once more as it exits
        return CLOSED_PIPE
    except (JigoError, OSError) as error:
        _tell(str(error))
        return FAILED_FIT if isinstance(error, ConvergenceError) else BAD_INPUT


def _run(argv: Sequence[str] | None) -> int:
    try:
        options = vars(parser().parse_args(argv))
    except SystemExit as stop:
        return int(stop.code or 0)
    with _lasting_imports() if argv is None else nullcontext():
        from jigo.cli.commands import run

    told: list[str] = []

    def show(message: Warning | str, *_: object, **__: object) -> None:
        if str(message) not in told:
            told.append(str(message))
            _tell(str(message))

    with warnings.catch_warnings():
        warnings.simplefilter("always", JigoWarning)
        warnings.showwarning = show  # type: ignore[assignment]
        run(options, told)
    return 0


@contextmanager
def _lasting_imports() -> Iterator[None]:
    """Where the process is the command's own, no collection need look at its modules, not even those at exit."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


def _tell(message: str) -> None:
    from jigo.display.text import visible

    print("jigo:", "\n".join(map(visible, message.split("\n"))), file=sys.stderr)
