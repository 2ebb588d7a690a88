"""The same work on many cubes: on this machine's cores, or on a dask cluster."""

import signal
import socket
import sys
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from typing import Any, Protocol, TypeVar
from urllib.parse import urlsplit

from dask.system import CPU_COUNT

from napari_hsi.core.errors import HsiError, require
from napari_hsi.core.progress import Progress, silent
from napari_hsi.core.threads import on_one_core

T = TypeVar("T")
R = TypeVar("R")

CONNECT_SECONDS = 15
MANY = 200
"""From this many items, processes repay the second that they take to start: they share no GIL."""
IDLE_SECONDS = 20
"""A local process that has no work for this long ends, so that a killed run leaves none behind."""

_REMEDY = "Give the address that the scheduler printed, or none to use this computer."

Submit = Callable[[Any], tuple[Callable[[], Any], Callable[[], Any]]]
"""Starts work on an item. Returns the functions that wait for its result and that cancel it."""


class Client(Protocol):
    """A client of dask's ``distributed``."""

    def submit(self, function: Any, /) -> Any:
        """Run a function on the cluster."""


def run_each(
    work: Callable[[T, Progress], R],
    items: Sequence[T],
    *,
    scheduler: Any = None,
    workers: int | None = None,
    ahead: int = 16,
    in_memory: bool = False,
    progress: Progress = silent,
    what: str = "Working",
) -> Generator[R | HsiError, None, None]:
    """Yield ``work(item, progress)`` for each item in order, or an error if it kills its workers.

    ``scheduler`` is a dask client or a scheduler's address. By default an active client is used,
    else ``workers`` local cores. Each runs at most ``ahead`` items in front of the caller.
    Items that hold their data ``in_memory`` are not sent to other local processes.
    """
    if workers is not None and workers < 1:
        raise HsiError(f"workers must be at least 1, not {workers}.")
    done = 0

    def inner(*step: Any) -> None:
        progress(*(step if len(items) == 1 else (done, len(items), what)))

    scheduler = _active_client() if scheduler is None else scheduler
    if scheduler is not None and items:
        executor = _cluster(work, scheduler)
    elif workers is None and len(items) < 2 * CPU_COUNT:
        executor = _one_by_one(work, inner)
    elif len(items) >= MANY and not in_memory and (workers or CPU_COUNT) > 1:
        executor = _processes(work, workers or CPU_COUNT)
    else:
        executor = _threads(work, inner, workers or CPU_COUNT)
    with executor as (submit, slots):
        pending: deque[Any] = deque()
        try:
            for done in range(len(items)):
                progress(done, len(items), what)
                pending.extend(map(submit, items[done + len(pending) : done + ahead * slots]))
                wait, _ = pending.popleft()
                yield wait()
        finally:
            for _, cancel in pending:
                cancel()
    progress(len(items), len(items), what)


@contextmanager
def _one_by_one(work: Any, progress: Progress) -> Iterator[tuple[Submit, int]]:
    """A few cubes are quickest one after another, each on all cores."""
    yield lambda item: (partial(work, item, progress), lambda: None), 1


@contextmanager
def _threads(work: Any, progress: Progress, count: int) -> Iterator[tuple[Submit, int]]:
    def submit(item: Any) -> Any:
        future = pool.submit(_on_one_core, work, _Opaque(item), progress)
        return future.result, future.cancel

    with ThreadPoolExecutor(count) as pool:
        yield submit, count


@contextmanager
def _processes(work: Any, count: int) -> Iterator[tuple[Submit, int]]:
    # Unlike multiprocessing, loky never runs the user's script again in its processes.
    import loky

    def wait(future: Any) -> Any:
        try:
            return future.result()
        except loky.BrokenProcessPool as error:
            raise HsiError(
                "A worker died, perhaps for lack of memory. Run the job again with fewer workers."
            ) from error

    def submit(item: Any) -> Any:
        future = pool.submit(_in_a_process, item)
        return partial(wait, future), future.cancel

    with loky.ProcessPoolExecutor(
        count, timeout=IDLE_SECONDS, initializer=_receive, initargs=(work,)
    ) as pool:
        yield submit, count


@contextmanager
def _cluster(work: Any, scheduler: Any) -> Iterator[tuple[Submit, int]]:
    distributed = require("distributed", extra="cluster")

    def wait(future: Any) -> Any:
        try:
            return future.result().value
        except distributed.KilledWorker:
            return HsiError("Each worker that took this cube died. Do they have enough memory?")
        except distributed.client.FutureCancelledError as error:
            raise HsiError(
                f"The cluster dropped the job ({error.reason}). Run it again to resume."
            ) from error

    def submit(item: Any) -> Any:
        future = client.submit(_on_a_worker, shared, _Opaque(item), pure=False)
        return partial(wait, future), future.cancel

    client = scheduler
    if isinstance(scheduler, str):
        _check_address(scheduler)
        try:
            client = distributed.Client(scheduler, timeout=CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError) as error:
            raise HsiError(
                f"What answers at {scheduler} is no dask scheduler. {_REMEDY}"
            ) from error
    try:
        # As a task of its own, the work is sent once and outlives any worker that holds it.
        shared = client.submit(_Opaque.same, _Opaque(work), pure=False)
        yield submit, max(sum(client.nthreads().values()), 8)
    finally:
        if client is not scheduler:
            client.close()


def _check_address(address: str) -> None:
    """Refuse at once an address at which nothing listens. dask would keep trying."""
    try:
        parts = urlsplit(address if "://" in address else f"//{address}")
        host, port = parts.hostname, parts.port
    except ValueError:
        host = port = None
    if not host or not port:
        raise HsiError(f"{address!r:.80} is not written as tcp://HOST:PORT. {_REMEDY}")
    try:
        socket.create_connection((host, port), CONNECT_SECONDS).close()
    except (OSError, UnicodeError) as error:
        raise HsiError(f"No scheduler answers at {address:.80}. {_REMEDY}") from error


def _active_client() -> Any:
    if "distributed" not in sys.modules:
        return None
    try:
        return sys.modules["distributed"].default_client()
    except ValueError:
        return None


class _Opaque:
    """Hides a value from dask, which would search it for tasks and take it apart."""

    def __init__(self, value: Any) -> None:
        self.value = value

    def same(self) -> "_Opaque":
        return self


def _on_one_core(work: Any, item: _Opaque, progress: Progress) -> Any:
    with on_one_core():
        return work(item.value, progress)


def _on_a_worker(work: _Opaque, item: _Opaque) -> _Opaque:
    return _Opaque(_on_one_core(work.value, item, silent))


_received: list[Any] = []


def _receive(work: Any) -> None:
    """Keep the work in a local process, so that the model is sent to it once."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the caller answers Ctrl+C
    _received.append(work)


def _in_a_process(item: Any) -> Any:
    return _on_one_core(_received[0], _Opaque(item), silent)
