"""Groups fitted one by one: here, on this machine's cores, or by an executor."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, Executor
from contextlib import ExitStack
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from jigo.api.posterior import fitted
from jigo.errors import JigoError
from jigo.expr.sizes import any_small_table
from jigo.model import Model, bind
from jigo.posterior.model_fit import Settings
from jigo.storage.saving.results import plain_results

# Processes take a second or two to start, which pays once this many seconds of work are left.
WORTH_PROCESSES = 4.0
# A task holds at most this many groups, and fewer if there would be less than this many tasks.
MOST_IN_A_TASK, FEWEST_TASKS = 16, 64
# With over MANY_GROUPS, a group that took under WORTH_KEEPING seconds of CPU keeps no draws, and is refitted on demand.
MANY_GROUPS, WORTH_KEEPING = 200, 0.25


@dataclass(frozen=True)
class Outcome:
    """A group's summary and results, in plain values, or else its error."""

    summary: dict[str, list] | None = None
    results: dict[str, Any] | None = None
    error: JigoError | None = None


@dataclass(frozen=True)
class GroupTask:
    """Some groups, each as its number, its rows and its seed."""

    model: Model
    settings: Settings
    prob: float
    groups: Sequence[tuple[int, Any, int]]
    keeps_all: bool = True

    def run(self) -> dict[int, Outcome]:
        return {number: self._outcome(rows, seed) for number, rows, seed in self.groups}

    def fitted(self, rows: Any, seed: int) -> tuple[dict[str, list], Callable[[], dict[str, Any]]]:
        """A group's summary, and a way to its results."""
        posterior = fitted(bind(self.model, rows), self.settings, seed)
        return posterior.summary(prob=self.prob).to_dict(), lambda: plain_results(posterior.fit, lean=True)

    def _outcome(self, rows: Any, seed: int) -> Outcome:
        try:
            start = time.process_time()
            with any_small_table():
                summary, results = self.fitted(rows, seed)
                is_kept = self.keeps_all or time.process_time() - start > WORTH_KEEPING
                return Outcome(summary, results() if is_kept else None)
        except JigoError as error:
            return Outcome(error=error.with_traceback(None))
        except Exception as error:
            return Outcome(error=JigoError(f"The fit stopped with {error!r}."))

    def split(self, size: int) -> list[GroupTask]:
        return [replace(self, groups=self.groups[at : at + size]) for at in range(0, len(self.groups), size)]


def outcomes(task: GroupTask, executor: Any) -> dict[int, Outcome]:
    # Only this machine is sure to give the same draws again.
    task = replace(task, keeps_all=executor is not None or len(task.groups) <= MANY_GROUPS)
    done = dict(_while_quick(task)) if executor is None else {}
    rest = replace(task, groups=task.groups[len(done) :])
    tasks = rest.split(int(np.clip(len(rest.groups) // FEWEST_TASKS, 1, MOST_IN_A_TASK)))
    if hasattr(executor, "get_executor"):  # a Dask client
        executor = executor.get_executor(pure=False)
    return done | _by(executor, tasks) if tasks else done


def _while_quick(task: GroupTask) -> Iterator[tuple[int, Outcome]]:
    """Fits in this process. The first pays for imports, and leaves its machine code on the disk for any others."""
    start = time.perf_counter()
    for count, one in enumerate(task.split(1)):
        yield from one.run().items()
        left, spent = len(task.groups) - count - 1, time.perf_counter() - start
        if not count:
            start += spent
        elif left > 1 and spent > 0.05 * WORTH_PROCESSES and left * spent / count > WORTH_PROCESSES and _cores() > 1:
            return


def _cores() -> int:
    import loky

    return loky.cpu_count()


def _by(executor: Executor | None, tasks: list[GroupTask]) -> dict[int, Outcome]:
    """A worker that dies may take a whole pool with it. So the tasks that were running then go on alone, one group
    at a time, and a group is blamed only for what happens in such a task. A broken pool gives way to one of our own.
    """
    done: dict[int, Outcome] = {}
    with ExitStack() as cleanup:

        def lost_of(tasks: list[GroupTask]) -> list[tuple[GroupTask, Exception]]:
            nonlocal executor
            if executor is None:
                import loky  # unlike multiprocessing's, its workers do not run the user's script again

                executor = pool = loky.ProcessPoolExecutor(_cores())
                cleanup.callback(pool.shutdown, kill_workers=True)
            futures, lost = [], list[tuple[GroupTask, Exception]]()
            try:
                for task in tasks:
                    futures.append(executor.submit(task.run))
                    cleanup.callback(futures[-1].cancel)
            except BrokenExecutor as error:
                lost = [(task, error) for task in tasks[len(futures) :]]
            for task, future in reversed(list(zip(tasks, futures, strict=False))):
                try:
                    done.update(future.result())
                except Exception as error:
                    lost.insert(0, (task, error))
            if any(isinstance(error, BrokenExecutor) for _, error in lost):
                executor = None
            return lost

        while tasks:
            tasks = [task for task, _ in lost_of(tasks)]
            for one in (one for task in tasks[: _cores()] for one in task.split(1)):
                for _, error in lost_of([one]):
                    cause = " ".join(f"{type(error).__name__}: {error}".split())[:300]
                    done[one.groups[0][0]] = Outcome(error=JigoError(f"Its worker died or was lost ({cause})."))
            tasks = tasks[_cores() :]
    return done
