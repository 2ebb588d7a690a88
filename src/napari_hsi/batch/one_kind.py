"""Keeping counts and reflectance out of one table of traits."""

from collections import Counter
from collections.abc import Sequence

from napari_hsi.batch.results import CubeResult
from napari_hsi.batch.rows import Entry
from napari_hsi.traits.measuring import Traits


def of_one_kind(entries: Sequence[Entry], traits: Traits) -> Sequence[Entry]:
    """Fail the cubes whose values are not of the table's kind: reflectance, or else the usual one.

    Sizes and shapes do not depend on the kind, and NDVI is left empty without reflectance.
    """
    kinds = [check.kind if (check := entry.cube.check) else None for entry in entries]
    counts = Counter(filter(None, kinds))
    if len(counts) < 2 or not (traits.indices or traits.spectrum):
        return entries
    kept = "reflectance" if "reflectance" in counts else counts.most_common(1)[0][0]
    return [
        entry if kind is None or kind == kept else _failed(entry, kind, kept)
        for entry, kind in zip(entries, kinds, strict=True)
    ]


def _failed(entry: Entry, kind: str, kept: str) -> Entry:
    cube, remedy = entry.cube, "Measure it on its own"
    if kind == "counts":
        remedy = "Give it its white reference, or measure it on its own"
    cause = f"It holds {kind}, but other scans of this table hold {kept}. {remedy}."
    return Entry.of(CubeResult(cube.name, cube.source, error=cause), entry.fields)
