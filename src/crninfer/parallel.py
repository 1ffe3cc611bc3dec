"""Ordered maps over threads. Kernels release the GIL, so threads use every core and copy nothing."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache

from threadpoolctl import ThreadpoolController

from crninfer.errors import InputError

Progress = Callable[[str, int, int | None], None]
"""Called with a stage's name, the work done, and the total where it is known."""


@dataclass(frozen=True)
class Workers:
    """A team of threads whose results never depend on its size."""

    count: int = 1
    executor: ThreadPoolExecutor | None = None
    progress: Progress | None = None

    def map[A, B](self, function: Callable[[A], B], items: Iterable[A], stage: str | None = None) -> list[B]:
        """Jobs can be as short as 50 µs, so each thread, the caller too, takes the next one for itself."""
        queue, results = deque(enumerate(items)), dict[int, B]()
        total = len(queue)

        def work() -> None:
            try:
                while True:
                    try:
                        index, job = queue.popleft()
                    except IndexError:
                        return
                    results[index] = function(job)
                    if stage:
                        self.report(stage, len(results), total)
            finally:
                queue.clear()  # after a failure or Ctrl-C, the others stop too

        others = (
            [self.executor.submit(work) for _ in range(min(self.count, total) - 1)] if self.executor else []
        )
        work()
        for other in others:
            if not other.cancel():
                other.result()
        return [results[index] for index in range(total)]

    def report(self, stage: str, done: int, total: int | None = None) -> None:
        if self.progress:
            self.progress(stage, done, total)


@cache
def _native_pools() -> ThreadpoolController:
    import scipy.linalg  # noqa: F401  (the controller sees only libraries that are already loaded)

    return ThreadpoolController()


@contextmanager
def team(workers: int | None = None, progress: Progress | None = None) -> Iterator[Workers]:
    """Start `workers` threads (default: every core), with BLAS on one so that sums keep their order."""
    if workers is None:
        workers = os.process_cpu_count() or 1
    if workers < 1:
        raise InputError(f"workers must be at least 1, not {workers}.")
    executor = ThreadPoolExecutor(workers - 1) if workers > 1 else None
    try:
        with _native_pools().limit(limits=1, user_api="blas"):
            yield Workers(workers, executor, progress)
    finally:
        if executor:
            executor.shutdown(wait=False, cancel_futures=True)
