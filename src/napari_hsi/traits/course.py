"""A trait over time: the mean of each treatment, with an interval over plants."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from napari_hsi.algorithms.intervals import t_interval
from napari_hsi.core.errors import DataError
from napari_hsi.core.table import cell_text
from napari_hsi.core.wording import natural_order
from napari_hsi.io.tables.columns import columns_called, find_column

LEVEL = 0.95
_TIMES = ("day", "days", "dai", "dpi", "das", "dat", "date", "time", "hour", "week", "year")
_TREATMENTS = ("treatment", "genotype", "variety", "cultivar", "species")
_PLANTS = ("plant", "pot")


@dataclass(frozen=True)
class Course:
    """The columns that traits are plotted against, told apart by, and averaged within."""

    against: str | None = None
    by: str | None = None
    plant: str | None = None
    """Rows that share it count as one plant. Without it, each row is a plant."""
    traits: Sequence[str] = ()

    def completed(self, columns: Iterable[str]) -> "Course":
        """Check the names, and fill in the open ones with columns such as day and treatment."""
        names = [str(name) for name in columns]

        def column(given: str | None, usual: Sequence[str] = ()) -> str | None:
            if given is not None:
                return find_column(given, names, "the table of traits")
            return next((found for name in usual for found in columns_called(name, names)), None)

        against, by = column(self.against, _TIMES), column(self.by, _TREATMENTS)
        if against in (None, by):
            against, by = by, None
        traits = [find_column(name, names, "the table of traits") for name in self.traits]
        return Course(against, by, column(self.plant, _PLANTS), traits)

    def plants(self, table: pd.DataFrame, trait: str) -> pd.DataFrame:
        """Return the ``value`` of each plant, with its place ``at`` and its ``group``."""
        values = pd.to_numeric(table[trait], errors="coerce").astype(float)
        frame = pd.DataFrame(
            {
                "at": table[self.against].replace("", None),
                "group": "" if self.by is None else table[self.by].map(cell_text),
                "plant": np.arange(len(table)) if self.plant is None else table[self.plant],
                "value": values.where(np.isfinite(values)),
            }
        ).dropna()
        if frame.empty:
            raise DataError(f"No row has both a number for {trait} and a value for {self.against}.")
        if (numbers := pd.to_numeric(frame["at"], errors="coerce")).notna().all():
            frame["at"] = numbers if frame["at"].dtype.kind != "M" else frame["at"].astype(str)
        else:
            frame["at"] = frame["at"].astype(str)
        return frame.groupby(["group", "at", "plant"], sort=False)["value"].mean().reset_index()


def course_means(plants: pd.DataFrame) -> pd.DataFrame:
    """Return the count and the mean of the plants, with Student's interval."""
    rows = []
    for (group, at), own in plants.groupby(["group", "at"], sort=False)["value"]:
        count, mean = len(own), float(own.mean())
        ends = t_interval(mean, own.var() / count, count, LEVEL) if count > 1 else (np.nan, np.nan)
        rows.append((group, at, count, mean, *ends))
    rows.sort(key=lambda row: (natural_order(row[0]), natural_order(row[1])))
    return pd.DataFrame(rows, columns=["group", "at", "plants", "mean", "low", "high"])
