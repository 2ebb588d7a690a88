"""The named columns of a table or lab sheet, and which of them are the label and the group."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from napari_hsi.core.axis import CAMERA
from napari_hsi.core.errors import DataError, choices
from napari_hsi.core.table import (
    LABEL_COLUMNS,
    LEFT_OUT,
    OWN_COLUMNS,
    REPLICATE_COLUMN,
    SPECIMEN_COLUMN,
    is_missing,
)
from napari_hsi.core.typing import Array
from napari_hsi.io.tables.cells import (
    counts_up,
    from_text_cell,
    merge_spellings,
    spelling,
    text_array,
    to_column,
)
from napari_hsi.io.tables.headings import is_dash

NAME_COLUMN = re.compile(
    r"cube|(?:sample|file|image|scan)[_.-]?(?:name|id|no|path)?|name|id|.*[_.-]id|plot"
)
"""The spellings of columns that name a sample."""

_UNIT = re.compile(r"(?:[(\[][^()\[\]]*[)\]]|%)\s*$")
_AXIS_NAMES = ("wavelength", "band", "good_band", "fwhm", CAMERA)


def name_columns(columns: Mapping[str, Array]) -> list[Array]:
    """Return the columns that name the samples."""
    return [cells for name, cells in columns.items() if NAME_COLUMN.fullmatch(spelling(name))]


def typed_columns(
    headed_cells: Iterable[tuple[str, list[str]]],
    *,
    commas_expected: bool,
    texts: Collection[str] = (),
) -> dict[str, Array]:
    """Turn cells into columns, without a nameless row counter. Those in ``texts`` stay text."""
    columns: dict[str, Array] = {}
    for index, (heading, column) in enumerate(headed_cells, 1):
        name = " ".join(from_text_cell(heading).split())
        if re.fullmatch(r"left[ _.-]?out", name, re.IGNORECASE):
            name = LEFT_OUT
        if name in texts:
            values = text_array([from_text_cell(cell) for cell in column])
        else:
            is_name = NAME_COLUMN.fullmatch(spelling(name)) is not None
            values = to_column(column, commas_expected=commas_expected, is_name=is_name)
            values = unmerged(name, values)
        if re.fullmatch(r"(Unnamed: \d+)?", name):
            if (values.dtype.kind == "i" and counts_up(values)) or not "".join(column).strip():
                continue
            name = f"column_{index}"
        columns[free_name(name, columns)] = values
    return columns


def unmerged(name: str, values: Array) -> Array:
    """Fill in IDs that stand only on the first of their rows, as merged cells leave them."""
    is_id = name.casefold() == "group" or any(
        names.fullmatch(name) for names in (SPECIMEN_COLUMN, REPLICATE_COLUMN)
    )
    if not is_id and values.dtype.kind not in "OU":
        return values
    firsts = np.flatnonzero(~is_missing(values))
    if not 2 <= len(firsts) <= 0.6 * len(values) or firsts[0] != 0:
        return values
    ids, lengths = values[firsts], np.diff(firsts, append=len(values))
    if is_id:
        merged = np.mean(lengths > 1) > 0.6 and (ids[1:] != ids[:-1]).all()
    else:  # remarks are sparse too, but not at even steps
        merged = len(set(ids.tolist())) == len(ids) > 3 and not np.ptp(lengths)
    return np.repeat(ids, lengths) if merged else values


def heading_with_unit(heading: str, unit: str) -> str:
    """Add a unit to a heading that has none, unless the column is found by its very name."""
    name, unit = heading.strip(), " ".join(re.sub(r"[()\[\]]", " ", unit).split())
    has_a_role = spelling(name) in {*OWN_COLUMNS, "day", ""} or any(
        names.fullmatch(spelling(name))
        for names in (NAME_COLUMN, SPECIMEN_COLUMN, REPLICATE_COLUMN)
    )
    if has_a_role or is_dash(unit) or _UNIT.search(name):
        return heading
    return f"{name} ({unit})"


def free_name(name: str, taken: Collection[str]) -> str:
    """Return the name, numbered from 2 if another column or the spectral axis has it."""
    free, number = name, 1
    while free in taken or free in _AXIS_NAMES:
        number += 1
        free = f"{name}_{number}"
    return free


def columns_called(name: str, names: Collection[str]) -> list[str]:
    """Return the columns that ``name`` fits best: exactly, by spelling, or without their unit."""
    key = spelling(name)
    if name in names:
        return [name]
    return [one for one in names if spelling(one) == key] or [
        one for one in names if spelling(_UNIT.sub("", one)) == key
    ]


def find_column(name: str, names: Iterable[str], where: str) -> str:
    """Return the column that ``name`` means, forgiving case, spaces and a unit left off."""
    found = columns_called(name, known := list(names))
    if len(found) > 1:
        raise DataError(
            f"{name!r} could be any of the columns {found} of {where}. Type it exactly."
        )
    if not found:
        raise DataError(f"There is no column {name!r} in {where}. {choices(str(name), known)}")
    return found[0]


def role_columns(
    columns: dict[str, Array], *, label: str | Sequence[str] | None, group: str | None, where: str
) -> dict[str, Array]:
    """Return the ``label`` and ``group``, by default from the columns that are called so."""
    roles, names = {}, several_labels(columns, label, where)
    first: Any = next(iter(sorted(names, key=lambda name: name != "label")), label)
    for role, given in {"label": first, "group": group}.items():
        if given is not None or role in map(spelling, columns):
            roles[role] = merge_spellings(columns[find_column(given or role, columns, where)])
    return roles


def grouped_by(columns: dict[str, Array], group: str | None, where: str) -> dict[str, str]:
    """Return the attribute that names the column which was chosen as the group, if one was."""
    return {} if group is None else {"grouped_by": find_column(group, columns, where)}


def labelled_by(attrs: dict[str, Any], label: object) -> dict[str, Any]:
    """Return the attributes without any earlier list of measured values, if a label was chosen."""
    return {key: value for key, value in attrs.items() if label is None or key != LABEL_COLUMNS}


def several_labels(columns: dict[str, Array], label: object, where: str) -> list[str]:
    """Return the columns that a list of labels names; none if one label or none was given."""
    if label is None or isinstance(label, str):
        return []
    if (
        not isinstance(label, list | tuple)
        or not label
        or not all(isinstance(n, str) for n in label)
    ):
        raise DataError(f"The label is a column's name, or a list of such, not {label!r:.60}.")
    return list(dict.fromkeys(find_column(name, columns, where) for name in label))


def with_roles(
    columns: dict[str, Array], attrs: dict[str, Any], roles: dict[str, Array]
) -> tuple[dict[str, Array], dict[str, Any]]:
    """Set the label and group. A column that one displaces is kept, as ``label_2`` or the like."""
    columns, attrs = dict(columns), dict(attrs)
    for role, values in roles.items():
        old = columns.get(role)
        if old is not None and not (
            same_cells(old, values) or same_cells(merge_spellings(old), values)
        ):
            if not is_missing(old).all():
                columns[free_name(role, columns)] = old
            if role == "label":
                attrs.pop("legend", None)  # it names the classes of the old labels
        columns[role] = values
    return columns, attrs


def same_cells(one: Array, other: Array) -> bool:
    """Say whether two columns are equal, with their gaps."""
    return np.array_equal(one, other, equal_nan=one.dtype.kind == other.dtype.kind == "f")
