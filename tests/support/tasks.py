"""Running the viewer's state without a window."""

import time


def finish(tasks):
    """Deliver results until no task is left."""
    deadline = time.monotonic() + 60
    while tasks.is_busy():
        assert time.monotonic() < deadline
        tasks.deliver()
        time.sleep(0.001)
