import subprocess
import sys
import threading
import time
import weakref

import numpy as np
import pytest
from dask.system import CPU_COUNT

from napari_hsi.core.threads import cancellable, in_parallel


def test_results_keep_their_order_when_calls_nest():
    def row(first):
        return in_parallel(lambda second: first * second, range(9))

    assert in_parallel(row, range(9)) == [[a * b for b in range(9)] for a in range(9)]


@pytest.mark.parametrize("failing", [0, 1, 5])
def test_an_error_reaches_the_caller_and_stops_the_rest(failing):
    begun = []

    def work(item):
        begun.append(item)
        if item == failing:
            raise KeyError(item)
        time.sleep(0.001)  # lets go of the GIL

    with pytest.raises(KeyError):
        in_parallel(work, range(10_000))
    assert len(begun) < 10_000


@pytest.fixture
def long_job():
    """A job that holds every thread of the pool."""
    release, begun = threading.Event(), threading.Semaphore(0)

    def hold(_):
        begun.release()
        release.wait(60)

    jobs = [threading.Thread(target=in_parallel, args=(hold, range(500))) for _ in range(3)]
    for job in jobs:
        job.start()
    try:
        assert all(begun.acquire(timeout=60) for _ in range(3 + CPU_COUNT * (CPU_COUNT > 1)))
        yield jobs
    finally:
        release.set()
        for job in jobs:
            job.join()


def test_a_short_job_does_not_wait_for_a_long_one(long_job):
    assert in_parallel(abs, [-1, -2, -3]) == [1, 2, 3]
    assert all(job.is_alive() for job in long_job)


def test_a_long_job_keeps_no_results_of_short_ones_alive(long_job):
    results = [weakref.ref(array) for array in in_parallel(np.zeros, [1, 2, 3])]
    assert all(result() is None for result in results)


def test_a_library_call_can_be_cancelled_and_passes_on_its_errors():
    def cancel():
        raise KeyboardInterrupt

    release = threading.Event()
    with pytest.raises(KeyboardInterrupt):
        cancellable(release.wait, cancel)
    release.set()
    assert cancellable(lambda: 3, lambda: None) == 3
    with pytest.raises(ZeroDivisionError):
        cancellable(lambda: 1 / 0, lambda: None)


def test_a_blas_that_is_loaded_late_is_held_too_and_then_set_free():
    script = """
import numpy, threadpoolctl
from napari_hsi.core.threads import one_blas_thread
def threads():
    return {one["num_threads"] for one in threadpoolctl.threadpool_info()}
before = threads()
with one_blas_thread():
    import scipy.linalg
    with one_blas_thread():
        assert threads() == {1}
assert threads() == before
"""
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0
