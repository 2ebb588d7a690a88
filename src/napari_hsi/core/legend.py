"""Class values, names and colours, which travel with maps, tables and models."""

import colorsys
import json
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace

import numpy as np
import xarray as xr

from napari_hsi.core.errors import DataError, choices

# Okabe and Ito's colour-blind-safe set, then Paul Tol's muted one.
PALETTE = (
    *("#009e73", "#e69f00", "#56b4e9", "#cc79a7", "#f0e442", "#d55e00", "#0072b2"),
    *("#882255", "#44aa99", "#999933", "#332288", "#ddcc77", "#117733", "#aa4499", "#88ccee"),
    "#cc6677",
)
MAX_CLASS_VALUE = 65_535
_GENOTYPE = re.compile(r"(?:([a-z]|[a-z]{1,4}\d{1,3})/?\1[ ;_]?){1,8}", re.IGNORECASE)


@dataclass(frozen=True)
class Legend:
    """The classes of a map. 0 is no class and is never listed."""

    values: tuple[int, ...]
    names: tuple[str, ...]
    colors: tuple[str, ...]
    # Left out of the repr, by which a project knows that it must train again.
    background: tuple[int, ...] = field(default=(), repr=False)
    """The values of the classes that are mapped, but left out of shares, areas and objects."""

    def __post_init__(self) -> None:
        if not len(set(self.values)) == len(self.values) == len(self.names) == len(self.colors):
            raise DataError("A legend needs one name and one colour for each distinct value.")
        if not set(self.background) <= set(self.values):
            raise DataError("Only a class of the legend can be its background.")
        for value, color in zip(self.values, self.colors, strict=True):
            if not 0 < value <= MAX_CLASS_VALUE:
                raise DataError(f"Class values run from 1 to {MAX_CLASS_VALUE:,}, not {value}.")
            if not re.fullmatch(r"#[0-9a-fA-F]{6}", color):
                raise DataError(f"A class colour is written as #rrggbb, not {color!r}.")

    @classmethod
    def make(
        cls,
        values: Iterable[int],
        names: Mapping[int, str] | None = None,
        colors: Mapping[int, str] | None = None,
        *,
        like: "Legend | None" = None,
    ) -> "Legend":
        """Build a legend. Names and colours that are not given are those of ``like``, or plain."""
        numbers = tuple(int(value) for value in values)
        names = {**(like.name_of if like else {}), **(names or {})}
        colors = {**(like.color_of if like else {}), **(colors or {})}
        return cls(
            numbers,
            tuple(str(names.get(value, value)) for value in numbers),
            tuple(colors.get(value) or default_color(value) for value in numbers),
            tuple(value for value in numbers if like and value in like.background),
        )

    @classmethod
    def of(cls, data: object) -> "Legend | None":
        """Return the legend that a map or table carries, if any."""
        if not isinstance(data, xr.DataArray) or data.dtype == bool:
            return None  # xarray hands a map's attributes on to ``classes == 3``
        text = data.attrs.get("legend")
        return None if text is None else cls.from_json(text)

    @classmethod
    def from_json(cls, text: str) -> "Legend":
        """Rebuild what ``to_json`` gave."""
        try:
            rows = json.loads(text)
            values, names = (int(row["value"]) for row in rows), (str(row["name"]) for row in rows)
            colors = tuple(row["color"] for row in rows)
            background = tuple(int(row["value"]) for row in rows if row.get("background"))
            return cls(tuple(values), tuple(names), colors, background)
        except (ValueError, TypeError, KeyError, OverflowError, RecursionError) as error:
            raise DataError(f"The list of classes is damaged: {error}") from error

    def to_json(self) -> str:
        """Return the legend as the text that goes into attributes and files."""
        rows = [
            {"value": value, "name": name, "color": color}
            | ({"background": True} if value in self.background else {})
            for value, name, color in zip(self.values, self.names, self.colors, strict=True)
        ]
        return json.dumps(rows)

    def with_background(self, classes: str | int | Iterable[str | int]) -> "Legend":
        """Return the legend with these classes, by name or value, as its only background."""
        known = {str(value): value for value in self.values}
        known |= {class_key(name): value for value, name in self.name_of.items()}
        given = list(classes) if isinstance(classes, Iterable) else [classes]
        marked = set()
        for one in [classes] if isinstance(classes, str) else given:
            is_value = not isinstance(one, str) and one in self.values
            if not is_value and class_key(one) not in known:
                raise DataError(f"There is no class {one!r}. {choices(str(one), self.names)}")
            marked.add(one if is_value else known[class_key(one)])
        return replace(self, background=tuple(v for v in self.values if v in marked))

    def without_background(self) -> "Legend":
        """Return the classes that count in shares and areas."""
        return Legend.make([v for v in self.values if v not in self.background], like=self)

    def attach(self, data: xr.DataArray) -> xr.DataArray:
        """Return the map or table carrying this legend."""
        return data.assign_attrs(legend=self.to_json())

    @property
    def name_of(self) -> dict[int, str]:
        """The name of each value."""
        return dict(zip(self.values, self.names, strict=True))

    @property
    def color_of(self) -> dict[int, str]:
        """The colour of each value."""
        return dict(zip(self.values, self.colors, strict=True))

    @property
    def dtype(self) -> np.dtype[np.unsignedinteger]:
        """The smallest type that holds the values."""
        return np.min_scalar_type(max(self.values, default=0))


def class_key(name: object) -> str:
    """Return what two spellings of one class share. Only in genotypes, such as Rr, case counts."""
    text = " ".join(str(name).split())
    return text if _GENOTYPE.fullmatch(text) else text.casefold()


def default_color(value: int) -> str:
    """Return the colour of a class value; past the palette, hues step by the golden angle."""
    if 0 < value <= len(PALETTE):
        return PALETTE[value - 1]
    rgb = colorsys.hsv_to_rgb(value * 0.381966 % 1, 0.65, 0.7 + 0.25 * (value % 2))
    return "#" + "".join(f"{round(255 * channel):02x}" for channel in rgb)
