"""Telling white and dark references from samples by their names."""

import re
from collections import Counter
from dataclasses import dataclass

from napari_hsi.core.cube import FILE_EXTENSIONS
from napari_hsi.io.envi.files import DATA_SUFFIXES
from napari_hsi.io.folders import Folder, per_listing
from napari_hsi.io.stored import ARRAY_SUFFIXES, TIFF_SUFFIXES

_COLOR = r"(?P<color>whitedark|white|dark|black)"
_MARK = r"(?:ref(?:erence)?|cal(?:ib|ibration)?|current|frame|panel|standard|tile|target|board)"
_GAP = r"[ _.-]"
_SPECIM = re.compile(rf"{_COLOR}ref_(?P<owner>.+)")
_MARKED = re.compile(rf"(?<![a-z]){_COLOR}{_GAP}?{_MARK}(?![a-z])")
_MARKED_FIRST = re.compile(rf"(?<![a-z]){_MARK}{_GAP}?{_COLOR}(?![a-z])")
_BARE = re.compile(rf"{_COLOR}(?P<number>{_GAP}*\(?\d[\d _.-]*(?:ms|\))?)?")
_NUMBERED = re.compile(rf"{_GAP}?\d+$")
_SUFFIXED = re.compile(rf"(?P<owner>.+){_GAP}{_COLOR}")
_SUFFIXES = (".hdr", *DATA_SUFFIXES, *TIFF_SUFFIXES, *ARRAY_SUFFIXES)
_MOST_NUMBERED = 3
"""More files than this named white_1, white_2 and so on are samples of a white variety."""


@dataclass(frozen=True, slots=True)
class Role:
    """What a reference is of, and the stem of the one scan that it belongs to, if any."""

    color: str
    owner: str | None = None


def folded_stem(name: str) -> str:
    """Return a file's name as it is compared: in lower case, and without its extensions."""
    return (FILE_EXTENSIONS.sub("", name) or name).casefold()


@per_listing
def roles_in(folder: Folder) -> dict[str, Role]:
    """Return the role of each stem in a folder that names a reference."""
    stems = {folded_stem(name) for name in folder.names if _names_a_cube(name)}
    colored = sorted(stem for stem in stems if "white" in stem or "dark" in stem or "black" in stem)
    bare = {stem: match for stem in colored if (match := _BARE.fullmatch(stem))}
    counts = Counter(match["color"] for match in bare.values() if match["number"])
    roles = {stem: role for stem in colored if (role := _role(stem, stems))}
    both = len({_color(match) for match in bare.values()}) > 1
    others = stems - set(bare) if bare else ()
    numbers = {found[0] for stem in others if (found := _NUMBERED.search(stem))}
    for stem, match in bare.items():
        # Beside red_1, white_1 is a sample too, unless there is also a dark_1.
        in_series = counts[match["color"]] > _MOST_NUMBERED or (
            match["number"] in numbers and not both
        )
        if not (match["number"] and in_series):
            roles[stem] = Role(_color(match))
    return roles


def _names_a_cube(name: str) -> bool:
    return name.lower().endswith(_SUFFIXES)


def _role(stem: str, stems: set[str]) -> Role | None:
    if match := _SPECIM.fullmatch(stem):
        return Role(_color(match), match["owner"])
    if match := _MARKED.search(stem) or _MARKED_FIRST.search(stem):
        rest = (stem[: match.start()] + stem[match.end() :]).strip(" _.-")
        return Role(_color(match), rest if rest in stems else None)
    if (match := _SUFFIXED.fullmatch(stem)) and match["owner"] in stems:
        return Role(_color(match), match["owner"])
    return None


def _color(match: re.Match[str]) -> str:
    return match["color"].replace("black", "dark")
