"""Where the reader sends files while a viewer's Workflow dock is open."""

from collections.abc import Callable
from typing import Any

_receivers: dict[int, Callable[..., None]] = {}


def receive(viewer: Any, add: Callable[..., None] | None) -> None:
    """Have ``add(paths)`` called with what is opened in a viewer; None ends that."""
    if add is None:
        _receivers.pop(id(viewer), None)
    else:
        _receivers[id(viewer)] = add


def receiver() -> Callable[..., None] | None:
    """Return what takes files for the current viewer, if its dock is open."""
    if not _receivers:
        return None
    import napari

    viewer = napari.current_viewer()
    return _receivers.get(id(getattr(viewer, "__wrapped__", viewer)))
