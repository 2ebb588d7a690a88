"""What a report shows of a batch's cubes: all in its counts, and some on cards with pictures."""

import heapq
import io
from collections.abc import Sequence
from dataclasses import replace

from PIL import Image

from napari_hsi.batch.results import CubeResult
from napari_hsi.batch.rows import Entry
from napari_hsi.core.wording import counted
from napari_hsi.predict.target import Target
from napari_hsi.qa.batch_page import MAX_CARDS, BatchEntry, contact_sheet
from napari_hsi.qa.numbering import numbering
from napari_hsi.qa.page import Section

LIVE_CARDS = 24
"""While watching, this many of the newest cubes have a card, and as many of the most suspicious."""


def without_pictures(entries: Sequence[Entry]) -> list[BatchEntry]:
    """Return what the counts and tables of a report need."""
    cubes = (entry.cube for entry in entries)
    return [BatchEntry(c.name, c.check, areas=c.areas or None, error=c.error) for c in cubes]


class ContactSheet:
    """The cards of a report. A watch reads the pictures of each only once."""

    def __init__(self, target: Target | None) -> None:
        self._target = target
        self._cards: dict[Entry, BatchEntry] = {}

    def whole(self, entries: Sequence[Entry]) -> list[Section]:
        """Return the sheet of a run that has ended."""
        shown = set(_most_suspicious(entries, MAX_CARDS))
        pairs = zip(entries, without_pictures(entries), strict=True)
        return contact_sheet(
            [_card(e.cube) if e in shown else bare for e, bare in pairs], self._target
        )

    def live(self, entries: Sequence[Entry], newest: Sequence[Entry]) -> list[Section]:
        """Return a sheet whose size does not depend on the number of cubes."""
        done = [entry for entry in entries if entry.cube.check is not None]
        if len(shown := done) > 2 * LIVE_CARDS:
            wanted = {*_most_suspicious(done, LIVE_CARDS), *newest[-LIVE_CARDS:]}
            shown = [entry for entry in done if entry in wanted]
        self._cards = {entry: self._cards.get(entry) or _card(entry.cube) for entry in shown}
        sections = contact_sheet(list(self._cards.values()), self._target)
        if len(shown) == len(done):
            return sections
        told = (
            f"Of {counted(len(done), 'cube')}, only the newest and the most suspicious are shown "
            "until the watch is stopped."
        )
        return [replace(section, text=[*section.text, told]) for section in sections]


def _most_suspicious(entries: Sequence[Entry], count: int) -> list[Entry]:
    return heapq.nlargest(count, entries, lambda e: e.cube.check.suspicion if e.cube.check else -1)


def _card(cube: CubeResult) -> BatchEntry:
    pictures = [path.read_bytes() for path in cube.pictures or ()]
    numbers = None
    if pictures and cube.shape and cube.objects:
        with Image.open(io.BytesIO(pictures[0])) as picture:
            aspect = picture.height / picture.width
        numbers = numbering(cube.objects, cube.lab_columns, cube.shape, aspect)
    parts = pictures or None, cube.areas or None, cube.error, numbers, cube.lab_columns
    return BatchEntry(cube.name, cube.check, *parts, cube.verdict)
