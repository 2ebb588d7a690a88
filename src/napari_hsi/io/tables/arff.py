"""Writing ARFF, the format of WEKA."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from napari_hsi.core.table import is_missing
from napari_hsi.core.typing import Array
from napari_hsi.io.tables.columns import free_name
from napari_hsi.io.tables.writers import Columns, lines_of

_ESCAPES = str.maketrans({"\\": r"\\", "'": r"\'", "\n": r"\n", "\r": r"\r", "\t": r"\t"})


def write_arff(
    path: Path, columns: Columns, relation: str, classes: Sequence[str] | None = None
) -> None:
    """Write the columns with ``label`` last, which is where WEKA looks for the class.

    ``classes`` are those of the table that this is a part of, and none for a measured value. WEKA
    takes a test file only if its header is the same as the training file's.
    """
    attributes, written = [], dict[str, Array]()
    for name, values in sorted(columns, key=lambda column: column[0] == "label"):
        kind, is_label = "numeric", name == "label"
        if values.dtype.kind not in "iuf" or (is_label and classes != [] and _are_classes(values)):
            values = _words(values)
            words = {*values, *(classes or () if is_label else ())} - {None}
            kind = "{" + ",".join(map(_quoted, sorted(words))) + "}" if words else kind
        name = free_name(name, written) if name in written else name  # WEKA refuses twins
        attributes.append(f"@attribute {_quoted(name, always=True)} {kind}\n")
        written[name] = values
    with path.open("w", encoding="utf-8", newline="") as file:
        file.writelines([f"@relation {_quoted(relation)}\n\n", *attributes, "\n@data\n"])
        lines = lines_of(list(written.items()), ",", _quoted, missing="?")
        file.writelines(line + "\n" for line in lines)


def _are_classes(values: Array) -> bool:
    return not (values[np.isfinite(values)] % 1).any()


def _words(values: Array) -> Array:
    words = [f"{value:.0f}" if values.dtype.kind == "f" else str(value) for value in values]
    return np.where(is_missing(values), np.array(None), np.array(words, object))


def _quoted(value: object, *, always: bool = False) -> str:
    text = str(value)
    if not always and re.fullmatch(r"[\w.+-]+", text):
        return text
    return f"'{text.translate(_ESCAPES)}'"
