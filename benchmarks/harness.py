"""Side-by-side timing, shared by the benchmark scripts.

A script calls ``race`` for each job. With ``--quick`` it uses small inputs, only to show that
it runs.
"""

import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

QUICK, LARGE = "--quick" in sys.argv, "--large" in sys.argv
ENOUGH_SECONDS = 2.0


def best_time(job: Callable[[], Any], repeats: int = 3) -> tuple[float, Any]:
    """Return the best wall time and the result. A job that takes seconds is run only once."""
    times = []
    for _ in range(1 if QUICK else repeats):
        start = time.perf_counter()
        result = job()
        times.append(time.perf_counter() - start)
        if times[-1] > ENOUGH_SECONDS:
            break
    return min(times), result


def race(
    job: str,
    ours: Callable[[], Any],
    peers: Mapping[str, Callable[[], Any]],
    *,
    agree: Callable[[Any, Any], object],
    repeats: int = 3,
) -> None:
    """Time ours against each peer, and print a row of a Markdown table for each.

    ``agree(our_result, their_result)`` gives a truth value, or text that says how close they are.
    """
    our_time, our_result = best_time(ours, repeats)
    for name, peer in peers.items():
        their_time, their_result = best_time(peer, repeats)
        agreement = agree(our_result, their_result)
        if not isinstance(agreement, str):
            agreement = "equal" if agreement else "DIFFERENT"
        ratio = their_time / our_time
        times = f"{our_time:.3g} s | {their_time:.3g} s | {ratio:.{1 if ratio > 0.1 else 2}f}x"
        print(f"| {job} | {name} | {times} | {agreement} |", flush=True)


def figure(what: str, value: str) -> None:
    """Print a measurement that has no peer."""
    print(f"| {what} | | {value} | | | |", flush=True)


class Meter:
    """Follows this process's private memory, in MB."""

    def __init__(self):
        self.base = self.peak = self.now()
        threading.Thread(target=self._follow, daemon=True).start()

    @staticmethod
    def now():
        import psutil

        memory = psutil.Process().memory_info()
        return (memory.rss - getattr(memory, "shared", 0)) / 1e6

    def _follow(self):
        while True:
            self.peak = max(self.peak, self.now())
            time.sleep(0.01)


@contextmanager
def scratch() -> Iterator[Path]:
    """Yield a folder for inputs, removed afterwards."""
    with tempfile.TemporaryDirectory(prefix="napari-hsi-") as folder:
        yield Path(folder)


def training_data(rows: Any, codes: Any, n_classes: int, *more: Any, **options: Any) -> Any:
    """Return what a classifier is fitted to."""
    import numpy as np

    from napari_hsi.learn.fit.data import TrainingData
    from napari_hsi.predict.target import Classes

    return TrainingData(rows, codes, Classes.encode(np.arange(n_classes))[0], *more, **options)
