"""Stopping a job as a user would."""

from napari_hsi.core.errors import CancelledError


def cancel_at(step):
    """Return a progress callback that cancels once this many steps are done."""

    def cancel(done, _total, what):
        if done >= step:
            raise CancelledError(what)

    return cancel
