import threading

import pytest

from napari_hsi.core.threads import in_parallel


def test_results_keep_their_order_when_calls_nest():
    def row(first):
        return in_parallel(lambda second: first * second, range(9))

    assert in_parallel(row, range(9)) == [[a * b for b in range(9)] for a in range(9)]


def test_an_error_reaches_the_caller_and_stops_the_rest():
    begun = []

    def fail(item):
        begun.append(item)
        raise KeyError(item)

    with pytest.raises(KeyError):
        in_parallel(fail, range(10_000))
    assert len(begun) < 1000


def test_a_short_job_does_not_wait_for_a_long_one():
    release = threading.Event()
    long_jobs = [
        threading.Thread(target=in_parallel, args=(lambda _: release.wait(60), range(500)))
        for _ in range(3)
    ]
    for job in long_jobs:
        job.start()
    assert in_parallel(abs, [-1, -2, -3]) == [1, 2, 3]
    assert all(job.is_alive() for job in long_jobs)
    release.set()
    for job in long_jobs:
        job.join()
