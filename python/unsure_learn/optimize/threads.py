"""Threads that give the same bits at any count: fixed chunks of rows, summed in order."""

import os
import threading
from collections.abc import Callable, Iterable
from concurrent.futures import CancelledError, Executor, ThreadPoolExecutor
from functools import cache
from numbers import Integral
from typing import Any, TypeVar

from joblib import cpu_count
from threadpoolctl import ThreadpoolController

T = TypeVar("T")
U = TypeVar("U")

#: Values in a chunk: enough work to repay handing it to a thread.
CHUNK = 1_000_000
MAX_CHUNKS = 64


def chunks(n_rows: int, size: int, width: int = 1) -> list[tuple[int, int]]:
    """Row ranges for a pass over `size` values in which each range sums `width` numbers."""
    count = max(1, min(size // max(CHUNK, 16 * width), MAX_CHUNKS, n_rows))
    if count > 1:
        count -= count % 2
    return [(n_rows * i // count, n_rows * (i + 1) // count) for i in range(count)]


def thread_count(n_jobs: int | None) -> int:
    """None follows OMP_NUM_THREADS, else the cores available; -1 is all, -2 all but one."""
    if n_jobs is None:
        limit = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0]
        return int(limit) if limit.isdigit() and int(limit) else cpu_count()
    return n_jobs if n_jobs > 0 else max(1, cpu_count() + 1 + n_jobs)


@cache
def _blas_libraries() -> list[Any]:
    import scipy.linalg  # noqa: F401  (only a loaded library can be found)

    return ThreadpoolController().select(user_api="blas").lib_controllers


class _SerialBlas:
    """Holds BLAS, whose thread count is global, to one thread while any fit is running."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.users = 0
        self.before: list[tuple[Any, int]] = []

    def hold(self) -> None:
        with self.lock:
            if not self.users:
                counts = [(library, library.get_num_threads()) for library in _blas_libraries()]
                self.before = [(library, count) for library, count in counts if count != 1]
                for library, _ in self.before:
                    library.set_num_threads(1)
            self.users += 1

    def release(self) -> None:
        with self.lock:
            self.users -= 1
            if not self.users:
                for library, count in self.before:
                    library.set_num_threads(count)

    def after_fork(self) -> None:
        self.lock = threading.Lock()  # its holder, if any, did not come along


_serial_blas = _SerialBlas()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_serial_blas.after_fork)


class Workers:
    """Up to `n_jobs` threads, and no BLAS threads beside them, for the length of a `with` block.

    Threads start on first need and end with the block, so nothing is left to hang a forked child.
    Outside a block, and inside one of its own tasks, `map` runs in the calling thread.
    """

    def __init__(self, n_jobs: int | None = 1) -> None:
        if n_jobs is not None and (not isinstance(n_jobs, int | Integral) or n_jobs == 0):
            raise ValueError(f"n_jobs must be None or an integer other than 0, not {n_jobs!r}.")
        self._n_jobs = n_jobs
        self._owner: int | None = None
        self._pool: ThreadPoolExecutor | None = None
        self._helpers, self._closing = 0, False

    def __enter__(self) -> "Workers":
        _serial_blas.hold()
        self._owner = threading.get_ident()
        return self

    def __exit__(self, *_: object) -> None:
        self._owner, self._closing = None, True
        try:
            if self._pool:
                self._pool.shutdown(cancel_futures=True)
        finally:
            self._pool, self._closing = None, False
            _serial_blas.release()

    def map(self, task: Callable[[T], U], inputs: Iterable[T]) -> list[U]:
        """The task's results, in the order of the inputs."""
        if self._closing:
            raise CancelledError  # ends a task that is still running after Ctrl-C
        inputs = list(inputs)
        if len(inputs) > 1 and self._owner == threading.get_ident():
            if not self._pool and (count := thread_count(self._n_jobs)) > 1:
                self._pool, self._helpers = ThreadPoolExecutor(count - 1), count - 1
            self._owner = None
            if self._pool:
                try:
                    return _share(task, inputs, self._pool, min(self._helpers, len(inputs) - 1))
                finally:
                    self._owner = threading.get_ident()
        return [task(value) for value in inputs]


def _share(task: Callable[[T], U], inputs: list[T], pool: Executor, helpers: int) -> list[U]:
    """This thread and the helpers each take the next input in turn, so few threads are woken."""
    results: dict[int, U] = {}
    waiting = list(range(len(inputs)))

    def work() -> None:
        try:
            for i in order:
                results[i] = task(inputs[i])
        finally:
            waiting.clear()  # after an error, the others stop too

    order = iter(waiting)
    futures = [pool.submit(work) for _ in range(helpers)]
    work()
    for future in futures:
        future.result()
    return [results[i] for i in range(len(inputs))]


SERIAL = Workers()
