"""What all figures share: their look, their legends and saving them."""

import io
import math
import textwrap
from collections.abc import Iterable, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import fontManager
from matplotlib.patches import Patch
from matplotlib.text import Text

from napari_hsi.core.arguments import checked
from napari_hsi.core.axis import Axis
from napari_hsi.core.errors import FileError
from napari_hsi.core.files import atomic_path
from napari_hsi.core.paths import expanded
from napari_hsi.core.typing import Floats, PathLike
from napari_hsi.qa.charts import GREY

FORMATS = ("svg", "pdf", "png")
WIDTH, HEIGHT, WIDE = 5.2, 3.9, 6.2
"""In inches. A figure wider than ``WIDE`` has a row of a report to itself."""
DPI = 200

_FALLBACK_FONTS = (
    *("Noto Sans CJK JP", "Microsoft YaHei", "Yu Gothic", "Malgun Gothic"),
    *("Hiragino Sans", "Arial Unicode MS"),
)
_NO_DATES: dict[str, Any] = {"svg": {"Date": None}, "pdf": {"CreationDate": None}, "png": {}}


def new_figure(width: float = WIDTH, height: float = HEIGHT) -> tuple[Figure, Axes]:
    """Return a figure of one plot."""
    figure, (axes,) = new_panels(1, width, height, margin=0)
    return figure, axes


def new_panels(
    count: int, width: float, height: float, *, across: int = 4, margin: float = 0.5, **shared: Any
) -> tuple[Figure, list[Axes]]:
    """Return a figure of ``count`` plots of this size, in rows of equal length."""
    rows = math.ceil(count / across)
    cols = math.ceil(count / rows)
    figure = Figure((cols * width + margin, rows * height + margin), layout="constrained")
    panels = list(figure.subplots(rows, cols, squeeze=False, **shared).flat)
    for axes in panels:
        axes.spines[["top", "right"]].set_visible(False)
    for index in range(count, len(panels)):
        panels[index].remove()
        panels[index - cols].tick_params(labelbottom=True)
    return figure, panels[:count]


def finished(figure: Figure) -> Figure:
    """Keep every text as it was typed, so that a name with dollars is no formula."""
    for text in figure.findobj(Text):
        text.set_parse_math(False)
        text.set_fontfamily([*text.get_fontfamily(), *_fallback_fonts()])
    return figure


def label(name: Any, width: int = 24, lines: int = 2) -> str:
    """Wrap a name, and cut one that would push the plot out of its figure."""
    text, room = " ".join(str(name).split()), width * lines
    if len(text) > room:
        # Names often differ only at their ends.
        text = f"{text[: room // 2]}…{text[len(text) - (room - 1) // 2 :]}"
    return "\n".join(textwrap.wrap(text, width))


def side_legend(figure: Figure, handles: Sequence[Any], names: Iterable[Any]) -> None:
    """Put a legend to the right, widening the figure so that the plot keeps its size."""
    labels = [label(name) for name in names]
    lines = sum(text.count("\n") + 1 for text in labels)
    columns = math.ceil(lines * 0.22 / (figure.get_figheight() - 0.2))
    longest = max((len(line) for text in labels for line in text.split("\n")), default=0)
    figure.set_figwidth(figure.get_figwidth() + columns * (0.6 + 0.07 * longest))
    figure.legend(
        handles, labels, loc="outside right center", ncols=columns, frameon=False, fontsize=9
    )


def swatches(colors: Iterable[str]) -> list[Patch]:
    """Return a handle of a legend for each colour."""
    return [Patch(facecolor=color, edgecolor=GREY, linewidth=0.4) for color in colors]


def band_label(axis: Axis) -> str:
    """Return the label of a spectral axis."""
    return "Band" if axis.wavelengths is None else "Wavelength (nm)"


def with_gaps(axis: Axis, *curves: Floats) -> tuple[Floats, list[Floats]]:
    """Put NaN at bad bands and into gaps, so that no line is drawn across them."""
    ends = [run.stop for run in axis.segments()]
    x = np.insert(axis.positions, ends, np.nan)
    return x, [np.insert(np.where(axis.good, curve, np.nan), ends, np.nan) for curve in curves]


@checked
def save_figure(figure: Figure, path: PathLike) -> Path:
    """Save a figure as .svg, .pdf or .png. A failure leaves any old file as it was.

    Parameters
    ----------
    figure
        A matplotlib figure.
    path
        The file to write. Its extension chooses the format.

    Returns
    -------
    pathlib.Path
        The file that was written.

    Examples
    --------
    >>> import napari_hsi as hsi
    >>> table = hsi.open_table("sample_data/spectra.csv", group="tray")
    >>> hsi.figures.save_figure(hsi.figures.class_means(table), "means.pdf").name
    'means.pdf'
    """
    target = expanded(path)
    kind = checked_format(target.suffix)
    with atomic_path(target) as draft:
        figure.savefig(draft, format=kind, dpi=DPI, metadata=_NO_DATES[kind])
    return target


def checked_format(given: str) -> str:
    """Return "svg", "pdf" or "png", however it was spelled."""
    if (kind := given.strip().lower().removeprefix(".")) not in FORMATS:
        raise FileError(f"Figures are saved as {', '.join(FORMATS)}, not as {given!r}.")
    return kind


def as_svg(figure: Figure) -> bytes:
    """Return the content of a figure's SVG file. Its layout is fixed from then on."""
    if (engine := figure.get_layout_engine()) is not None:
        engine.execute(figure)
        figure.set_layout_engine(None)  # with one, saving draws everything twice
    buffer = io.BytesIO()
    figure.savefig(buffer, format="svg", dpi=DPI, metadata=_NO_DATES["svg"])
    return buffer.getvalue()


@cache
def _fallback_fonts() -> list[str]:
    """Installed fonts for the scripts that matplotlib's own lacks."""
    installed = set(fontManager.get_font_names())
    return [name for name in _FALLBACK_FONTS if name in installed]
