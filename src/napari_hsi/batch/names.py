"""Naming results so that none replaces that of another file, from this run or an earlier one."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import Any

from napari_hsi.batch.spool import Spool
from napari_hsi.core.cube import stem_of
from napari_hsi.core.errors import FileError
from napari_hsi.core.files import fingerprint, printable
from napari_hsi.core.fingerprints import identity, own_files
from napari_hsi.extraction.naming import cube_names
from napari_hsi.io.envi.files import data_files_of, is_header_name

REPLACED = "replaced"
"""Set in the note of a result whose scan's name now belongs to other values."""

_KEPT = "source", "inputs", "identity", "check", REPLACED
_ADDITIONS = re.compile(r"( \(\d+\)|\.outdated)+$")


def about_source(source: Path, inputs: Sequence[str]) -> dict[str, Any]:
    """Return what a checkpoint stores of its source file, to recognise it again."""
    return {
        "source": str(source),
        "inputs": {file: fingerprint(file) for file in inputs},
        "identity": identity(own_files(source, inputs)),
    }


def is_archived(note: Mapping[str, Any]) -> bool:
    """Say whether the source of a note, or its data file, is no longer in its place."""
    source = Path(note["source"])
    return not source.exists() or (is_header_name(source) and not data_files_of(source))


def is_replaced(note: Mapping[str, Any]) -> bool:
    """Say whether other values now lie under the name of a note's source."""
    files = own_files(Path(note["source"]), note["inputs"])
    with suppress(FileError):
        touched = any(fingerprint(file) != note["inputs"][str(file)] for file in files)
        return touched and identity(files) != note.get("identity")
    return False


class Notes:
    """What is known of the scan behind each name that is taken. It lies in a spool."""

    def __init__(self, spool: Spool) -> None:
        self._spool = spool
        self._by_name: dict[str, Mapping[str, Any]] = {}
        self._families = defaultdict[str, tuple[str, ...]](tuple)

    def get(self, name: str) -> Mapping[str, Any] | None:
        """Return the note of a name, if it is taken."""
        return self._by_name.get(name)

    def put(self, name: str, note: Mapping[str, Any]) -> None:
        """Take a name."""
        kept = {key: note[key] for key in _KEPT if key in note}
        self._by_name[name] = self._spool.mapping(kept)
        for family in {_family(name), _family(stem_of(note["source"]))}:
            if name not in self._families[family]:
                self._families[family] += (name,)

    def names_for(self, sources: Sequence[Path]) -> list[str]:
        """Return ``result_names``, looking only at the notes whose names could clash."""
        families = dict.fromkeys(_family(stem_of(source)) for source in sources)
        near = (name for family in families for name in self._families.get(family, ()))
        return result_names(sources, {name: self._by_name[name] for name in near})


def _family(name: str) -> str:
    return _ADDITIONS.sub("", printable(name).rpartition("/")[2].casefold())


def result_names(sources: Sequence[Path], notes: Mapping[str, Mapping[str, Any]]) -> list[str]:
    """Return a name for each source. One with a note keeps that name, even if it has moved."""
    names = {Path(note["source"]): name for name, note in notes.items() if REPLACED not in note}
    for source, name in _moved([source for source in sources if source not in names], notes):
        names.pop(Path(notes[name]["source"]), None)
        names[source] = name
    everything, taken = list(dict.fromkeys([*names, *sources])), set(map(str.casefold, notes))
    for source, name in zip(everything, map(printable, cube_names(everything)), strict=True):
        if source not in names:
            options = (f"{name} ({number})" if number > 1 else name for number in count(1))
            names[source] = next(option for option in options if option.casefold() not in taken)
            taken.add(names[source].casefold())
    return [names[source] for source in sources]


def _moved(
    sources: Sequence[Path], notes: Mapping[str, Mapping[str, Any]]
) -> Iterator[tuple[Path, str]]:
    """Yield the sources that were classified before and have moved, so that none counts twice."""
    gone: dict[str, dict[tuple[Path, ...], dict[str, str]]] = defaultdict(lambda: defaultdict(dict))
    wanted = {source.name for source in sources}
    for name, note in notes.items():
        old = Path(note["source"])
        is_wanted = old.name in wanted and REPLACED not in note
        if is_wanted and is_archived(note) and (files := own_files(old, note["inputs"])):
            times = " ".join(note["inputs"].get(str(file), "") for file in files)
            parts = tuple(file.relative_to(old.parent) for file in files)
            gone[old.name][parts][note.get("identity", times)] = name
    for source in sources:
        for parts, known in gone[source.name].items():
            files = [source.parent / part for part in parts]
            with suppress(FileError):
                keys = identity(files), " ".join(map(fingerprint, files))
                if found := [key for key in keys if key in known]:
                    yield source, known.pop(found[0])
                    break
