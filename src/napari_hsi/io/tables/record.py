"""The column in which a saved table keeps what its cells cannot say: steps, bad bands, classes.

Every row holds the record's checksum, and many rows hold the record too. So it outlives sorting
and deleting rows, and rows pasted in from a table that was processed otherwise are noticed.
"""

import json
import re
import zlib
from dataclasses import dataclass, field

import numpy as np

from napari_hsi.core.axis import Axis
from napari_hsi.core.errors import DataError
from napari_hsi.core.kinds import LEVELLING
from napari_hsi.core.typing import Array, Floats

COLUMN = "napari_hsi"
BY_NAME = "by_name"
"""Set where the labels are the names of numbered classes."""
KEPT_ATTRIBUTES = (
    "kind",
    "steps",
    "original_axis",
    "legend",
    "references",
    "extraction",
    "mask_loss",
    "label_columns",
    LEVELLING,
    BY_NAME,
)

_CELL_LENGTH = 32_000  # Excel cuts a cell at 32,767
_COPIES_LENGTH = 2**18
_PIECE = "|"  # starts each further piece, so that none looks like a number or a formula


@dataclass(frozen=True)
class TableRecord:
    """What a table knows beyond its cells."""

    attrs: dict[str, str] = field(default_factory=dict)
    axis: Axis | None = None
    """The axis, where the headers do not say all of it."""
    texts: tuple[str, ...] = ()
    """The columns of text that would otherwise be read as something else."""

    def columns(self, n_rows: int) -> dict[str, Array]:
        """Return the columns to write: usually one, and none if there is nothing to keep."""
        stored = {
            "attrs": self.attrs,
            "axis": self.axis and self.axis.to_dict(),
            "texts": self.texts,
        }
        if not any(stored.values()):
            return {}
        kept = {key: value for key, value in stored.items() if value}
        text = json.dumps(kept, separators=(",", ":"))
        checksum = _checksum(text)
        text, every = checksum + text, 1 + len(text) * n_rows // _COPIES_LENGTH
        columns = {}
        for number, start in enumerate(range(0, len(text), _CELL_LENGTH), 1):
            cells = np.full(n_rows, "" if start else checksum, object)
            cells[::every] = (_PIECE if start else "") + text[start : start + _CELL_LENGTH]
            columns[f"{COLUMN}_{number}" if start else COLUMN] = cells
        return columns

    @classmethod
    def read(cls, columns: list[list[str]], where: str) -> "TableRecord":
        """Rebuild the record from the cells of its columns."""
        rows = {
            "".join(piece.removeprefix(_PIECE) for piece in row).strip()
            for row in set(zip(*columns, strict=True))
        }
        if not any(rows):
            return cls()
        checksums = {row.partition("{")[0] for row in rows}
        if len(checksums) > 1:
            raise DataError(
                f"The rows of {where} come from tables that were made differently: its column "
                f"{COLUMN} has {len(checksums)} kinds of entry. Extract them together, or delete "
                "that column if they went through the same steps."
            )
        checksum = checksums.pop()
        texts = (row.removeprefix(checksum) for row in rows)
        try:
            stored = json.loads(next(text for text in texts if _checksum(text) == checksum))
            attrs = {k: str(v) for k, v in stored.get("attrs", {}).items() if k in KEPT_ATTRIBUTES}
            axis = Axis.from_dict(stored["axis"]) if "axis" in stored else None
            return cls(attrs, axis, tuple(map(str, stored.get("texts", ()))))
        except (
            StopIteration,
            ValueError,
            TypeError,
            KeyError,
            AttributeError,
            OverflowError,
            RecursionError,
        ) as error:
            raise DataError(
                f"The column {COLUMN} of {where}, which records the steps applied, has lost its "
                "full entry. Copy one of its long cells back from the table as it was saved."
            ) from error

    def axis_at(self, positions: Floats) -> Axis | None:
        """Return the recorded bands that these headers name, or None if some are not recorded."""
        if self.axis is None:
            return None
        known = self.axis.positions
        if len(known) == len(positions) and np.allclose(known, positions, rtol=1e-9):
            return self.axis
        indices = np.array([np.abs(known - position).argmin() for position in positions])
        # A spreadsheet may round the headers when it saves them.
        return self.axis[indices] if np.allclose(known[indices], positions, 0, 0.051) else None


def is_record_column(name: str) -> bool:
    """Say whether a header belongs to the record."""
    return re.fullmatch(rf"{COLUMN}(_\d+)?", name.lower()) is not None


def _checksum(text: str) -> str:
    return f"r{zlib.crc32(text.encode()):08x}"
