"""What every reader of polygons gives: outlines with properties, in the file's own coordinates."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from napari_hsi.core.errors import ChoiceError, DataError, FileError, HsiError
from napari_hsi.core.typing import Array, Floats
from napari_hsi.io.tables.cells import spelling, text_array, tidy_text
from napari_hsi.io.tables.columns import NAME_COLUMN, find_column

MAX_BYTES = 2**28

Polygon = list[Floats]
"""Rings of (point, 2) x and y, each ending where it starts. A ring inside another is a hole."""

_CLASS_PROPERTIES = ("label", "class", "classname", "class_name", "classification")


@dataclass(frozen=True, eq=False)
class Drawing:
    """The features of a file. Each is one or more polygons, or none, with properties."""

    name: str
    shapes: list[list[Polygon]]
    properties: list[dict[str, Any]]
    crs: Any = None
    """A rasterio CRS, if the file states one."""
    in_pixels: bool = False
    """Whether x and y are columns and rows of the cube's file even where that has a map grid."""
    size: tuple[int, int] | None = None
    """The height and width of the picture that it was drawn on."""
    class_field: str | None = None
    """The property that the format has for a class or a name."""
    colors: Mapping[str, str] = field(default_factory=dict)
    """Of the classes, by name."""
    inputs: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if not any(self.shapes):
            raise DataError(f"{self.name} holds no polygons.")

    @property
    def known(self) -> list[str]:
        """The names of the properties."""
        return list(dict.fromkeys(key for own in self.properties for key in own))

    def texts(self, name: str) -> list[str]:
        """Return a property of each feature as text, which is empty where it has none."""
        name = find_column(name, self.known, self.name)
        return [_text(own.get(name)) for own in self.properties]

    def classes(self, name: str | None) -> list[str]:
        """Return each feature's class, from this property or the usual one."""
        if (name := name or self.class_field) is None:
            known = self.known
            usual = [key for key in known if spelling(key) in _CLASS_PROPERTIES]
            usual = usual or [key for key in known if len(known) == 1 and spelling(key) != "id"]
            if len(usual) != 1:
                question = f"Which property in {self.name} is the class?"
                raise ChoiceError(
                    question, "field", known, "or give all one with open_labels(label=)"
                )
            name = usual[0]
        return self.texts(name)

    def names(self, name: str | None) -> Array:
        """Return each feature's name: this property, one that tells them apart, or its number."""
        if (name := name or self.class_field) is None:
            known = self.known
            usual = [key for key in known if NAME_COLUMN.fullmatch(spelling(key))]
            usual = sorted(usual, key=lambda key: spelling(key) in ("id", "fid"))
            usual += [key for key in known if spelling(key) in _CLASS_PROPERTIES or len(known) == 1]
            distinct = [
                key for key in usual if len(set(self.texts(key)) - {""}) == len(self.shapes)
            ]
            name = next(iter(distinct or usual), None)
        texts = [""] * len(self.shapes) if name is None else self.texts(name)
        return text_array([text or str(number) for number, text in enumerate(texts, 1)])

    def fields(self) -> dict[str, Array]:
        """Return each property as a column of numbers or of text."""
        return {name: self._column(name) for name in self.known}

    def _column(self, name: str) -> Array:
        cells = [own.get(name) for own in self.properties]
        present: list[Any] = [cell for cell in cells if _text(cell)]
        if present and all(type(cell) in (int, float) and abs(cell) < 2**53 for cell in present):
            numbers = np.array([cell if _text(cell) else np.nan for cell in cells], float)
            return numbers.astype(int) if (numbers % 1 == 0).all() else numbers
        return text_array([_text(cell) for cell in cells])


def ring(points: Any) -> Floats:
    """Check the points of an outline, and close it."""
    corners = np.array(points, float)[:, [0, 1]]
    if len(corners) < 3 or not np.isfinite(corners).all():
        raise ValueError("an outline needs three or more points, each a pair of numbers")
    is_closed = len(corners) > 3 and (corners[0] == corners[-1]).all()
    return corners if is_closed else np.vstack([corners, corners[0]])


def rectangle(left: float, top: float, right: float, bottom: float) -> Polygon:
    """Return an upright rectangle."""
    return [ring([(left, top), (right, top), (right, bottom), (left, bottom)])]


def ellipse(centre: Any, one_axis: Any, other_axis: Any) -> Polygon:
    """Return an ellipse from its centre and two half axes."""
    angles = np.linspace(0, 2 * np.pi, 256, endpoint=False)[:, None]
    return [ring(np.cos(angles) * one_axis + np.sin(angles) * other_axis + centre)]


def outline_of(mask: Array, left: float = 0, top: float = 0) -> list[Polygon]:
    """Return the polygons that cover exactly the true pixels of an image."""
    from rasterio.features import shapes

    kept = np.ascontiguousarray(mask, bool)
    found = shapes(kept.view(np.uint8), kept) if kept.any() else ()
    return [[ring(r) + np.array([left, top]) for r in one["coordinates"]] for one, _ in found]


@contextmanager
def understood(name: str, what: str) -> Iterator[None]:
    """Turn whatever a damaged file causes into an error that names it."""
    try:
        yield
    except HsiError:
        raise
    except OSError as error:
        raise FileError(f"Cannot read {name}: {error.strerror or error}.") from error
    except Exception as error:  # GDAL's errors have no public base class
        cause = f"it lacks {error}" if isinstance(error, KeyError) else str(error).rstrip(".")
        raise FileError(f"{name} is not valid {what}: {cause:.200}.") from error


def _text(value: Any) -> str:
    if isinstance(value, dict):  # QuPath stores a class as its name and colour
        value = value.get("name")
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    is_empty = not isinstance(value, list) and pd.isna(value) is True
    return "" if is_empty else tidy_text(str(value)).strip()
