"""What a report is made of, and its rendering as HTML. The templates escape every value."""

import base64
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Any

import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined

from napari_hsi.core.formatting import decimals_for, number, number_text
from napari_hsi.core.wording import title_of
from napari_hsi.recipes.recipe import Recipe

MAX_ROWS = 5000
_SIGNATURES = {b"\x89PNG": "image/png", b"\xff\xd8\xff": "image/jpeg"}


@dataclass(frozen=True)
class Table:
    """Cells as text. A folded table shows only its caption until it is opened."""

    caption: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    numeric: Sequence[bool]
    colors: Sequence[str] = ()
    """A class's colour for each row."""
    folded: bool = False

    @classmethod
    def of(
        cls,
        frame: pd.DataFrame,
        caption: str,
        *,
        titles: bool = True,
        by_row: bool = False,
        **more: Any,
    ) -> "Table":
        """Format a frame. A named index is shown; ``titles=False`` keeps a user's headings.

        ``by_row`` is for numbers that share their unit along a row, not down a column.
        """
        of_rows = [decimals_for(row) for _, row in frame.iterrows()] if by_row else []
        if any(frame.index.names):
            frame = frame.reset_index(allow_duplicates=True)
        if len(frame) > MAX_ROWS:
            caption += f" (the first {MAX_ROWS:,} of {len(frame):,} rows)"
        decimals = [decimals_for(column) for _, column in frame.items()]
        rows = frame.head(MAX_ROWS).itertuples(index=False, name=None)
        return cls(
            caption,
            [title_of(name) if titles else str(name) for name in frame.columns],
            [
                [
                    number(cell, of_rows[n] if by_row else own)
                    for cell, own in zip(row, decimals, strict=True)
                ]
                for n, row in enumerate(rows)
            ],
            [dtype.kind in "iuf" for dtype in frame.dtypes],
            **more,
        )


@dataclass(frozen=True)
class Picture:
    """An image inside the page."""

    content: bytes
    caption: str
    wide: bool = False


@dataclass(frozen=True)
class Section:
    """A heading and what stands under it, in this order."""

    title: str
    text: Sequence[str] = ()
    tiles: Mapping[str, str] = field(default_factory=dict)
    """Headline numbers, by what they are."""
    notes: Sequence[str] = ()
    tables: Sequence[Table] = ()
    pictures: Sequence[Picture] = ()
    sheet: Any = None
    """A batch's contact sheet."""
    code: Mapping[str, str] = field(default_factory=dict)
    """Folded text in a fixed width, by its caption."""


@dataclass(frozen=True)
class Report:
    """A whole report."""

    title: str
    sections: Sequence[Section]


def methods(paragraph: str, recipe: Recipe) -> Section:
    """Return the last section of a report."""
    return Section("Methods", [paragraph], code={"The recipe in full": recipe.to_toml()})


def render(template: str, **values: Any) -> str:
    """Fill one of the package's templates."""
    return _environment().get_template(template).render(values)


def render_in_parts(template: str, **values: Any) -> Iterator[str]:
    """As ``render``, for a page with so many pictures that it should not be held whole."""
    return _environment().get_template(template).generate(values)


def data_uri(image: bytes) -> str:
    """Return a PNG, JPEG or SVG as an address that holds it."""
    kinds = (kind for start, kind in _SIGNATURES.items() if image.startswith(start))
    return f"data:{next(kinds, 'image/svg+xml')};base64,{base64.b64encode(image).decode()}"


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("napari_hsi.qa"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    environment.filters |= {"data_uri": data_uri, "number_text": number_text}
    return environment
