"""Blocks and tiles run on threads of their own, so BLAS is held to one meanwhile."""

import sys
import threading
import weakref
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import AbstractContextManager, ExitStack, contextmanager
from contextvars import ContextVar
from functools import cache
from typing import Any, TypeVar

import dask.threaded
from dask.system import CPU_COUNT
from threadpoolctl import ThreadpoolController

T = TypeVar("T")
R = TypeVar("R")
REPORT_SECONDS = 0.25


class SharedContext:
    """A global setting: the first thread in makes it, and the last one out restores the old one.

    It is made again if its ``scope`` has changed meanwhile.
    """

    def __init__(
        self,
        make: Callable[[], AbstractContextManager[object]],
        scope: Callable[[], object] = lambda: None,
    ) -> None:
        self._make, self._scope, self._lock = make, scope, threading.Lock()
        self._users = 0
        self._made_for: object = None
        self._restore = ExitStack()

    @contextmanager
    def __call__(self) -> Iterator[None]:
        with self._lock:
            if (scope := self._scope()) != self._made_for or not self._users:
                self._made_for = scope
                self._restore.enter_context(self._make())
            self._users += 1
        try:
            yield
        finally:
            with self._lock:
                self._users -= 1
                if not self._users:
                    self._restore.close()


def _has_scipy() -> bool:
    """SciPy is imported late, and brings a BLAS of its own."""
    return "scipy.linalg.cython_blas" in sys.modules


@cache
def _controller(_with_scipy: bool) -> ThreadpoolController:
    return ThreadpoolController()


one_blas_thread = SharedContext(
    lambda: _controller(_has_scipy()).limit(limits=1, user_api="blas"), _has_scipy
)
_alone = ContextVar("alone", default=False)
_pool = ThreadPoolExecutor(CPU_COUNT, "napari-hsi")


def local_scheduler() -> Callable[..., Any]:
    """Return the dask scheduler for results that are wanted in this process."""
    # Given a scheduler's name instead, dask would import all of ``distributed`` to look it up.
    return dask.get if _alone.get() else dask.threaded.get


@contextmanager
def on_one_core() -> Iterator[None]:
    """Keep this thread's work to itself, because the other cores have cubes of their own."""
    token = _alone.set(True)
    try:
        with one_blas_thread():
            yield
    finally:
        _alone.reset(token)


def cancellable(call: Callable[[], R], report: Callable[[], object]) -> R:
    """Wait for a library call that has no way to stop, and ``report`` meanwhile.

    If that raises, the call runs to its end unheeded.
    """
    future: Future[R] = Future()

    def work() -> None:
        try:
            future.set_result(call())
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=work, name="napari-hsi", daemon=True).start()
    while not wait([future], REPORT_SECONDS).done:
        report()
    return future.result()


def in_parallel(function: Callable[[T], R], items: Sequence[T]) -> list[R]:
    """Call a function that releases the GIL on each item, on all cores.

    The caller takes items too, so calls can nest, and none waits for another's long job.
    """
    if len(items) < 2 or _alone.get():
        return [function(item) for item in items]
    results: list[Any] = [None] * len(items)
    waiting = iter(range(len(items)))

    def work() -> None:
        try:
            for index in waiting:
                results[index] = function(items[index])
        finally:
            deque(waiting, maxlen=0)  # after an error, nothing more is begun

    # A cancelled offer stays in the pool's queue while that is busy, and must not hold the data.
    offer, helpers = weakref.proxy(work), min(CPU_COUNT, len(items)) - 1
    with one_blas_thread():
        offered = [_pool.submit(offer) for _ in range(helpers)]
        try:
            work()
        finally:
            wait(started := [future for future in offered if not future.cancel()])
    for future in started:
        future.result()
    return results
