"""The files that commands write. Their names are checked before the work starts."""

from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from napari_hsi_cli.options import SampleOptions
from napari_hsi_cli.terminal import say

if TYPE_CHECKING:
    import pandas as pd
    import xarray as xr

    from napari_hsi.recipes.recipe import Recipe

FRAME_SUFFIXES = (".csv", ".tsv", ".xlsx")

Positive = Annotated[
    str | None, Option(metavar="CLASS", help="Also give this class's precision, recall and F1.")
]


class Output:
    """The file of ``--out``. Its default name is our choice, so it replaces only our own file."""

    def __init__(
        self,
        given: Path | None,
        default: str,
        also_ours: Callable[[Path], bool] = lambda path: False,
    ) -> None:
        from napari_hsi.core.ownership import check_output
        from napari_hsi.core.paths import expanded

        self.path = expanded(given or default)
        self._is_default = self.path.absolute() == Path(default).absolute()
        # Once the user has asked for the default name, what we write there is ours too.
        self._also_ours = also_ours if given is None else lambda path: True
        with self.naming():
            check_output(self.path)

    def naming(self) -> AbstractContextManager[None]:
        """Return the context in which to write the file."""
        from napari_hsi.core.ownership import chosen_names

        remedy = f"Give another name with --out, or --out {self.path} to replace it."
        if not self._is_default:
            return nullcontext()
        return chosen_names(also_ours=self._also_ours, remedy=remedy)


@dataclass(frozen=True)
class ReportOptions:
    """Where the report and figures go."""

    report: Annotated[Path | None, Option(metavar="HTML", help="Write a report.")] = None
    figures: Annotated[
        Path | None, Option(metavar="DIR", file_okay=False, help="Save the figures as SVG.")
    ] = None

    def check(self) -> None:
        """Refuse a name that a report cannot have."""
        if self.report is not None:
            from napari_hsi.qa.report import report_path

            report_path(self.report)

    @property
    def wanted(self) -> bool:
        """Whether anything is to be written."""
        return self.report is not None or self.figures is not None

    def write(self, result: Any, **of_model: Any) -> None:
        """Write what was asked for, with any ``model`` and ``table`` as ``save_report`` takes."""
        if self.report is not None:
            from napari_hsi.qa.report import save_report

            say(f"Wrote {save_report(result, self.report, **of_model)}")
        if self.figures is not None:
            from napari_hsi.qa.figures import save_figures

            saved = save_figures(result, self.figures, **of_model)
            say(f"Wrote {len(saved)} figures to {self.figures}")


def is_model(path: Path) -> bool:
    """Say whether a file is a model. Only we write those, so they need no seal."""
    from napari_hsi.core.errors import HsiError
    from napari_hsi.predict.model import load_model

    try:
        load_model(path)
    except HsiError:
        return False
    return True


def named_after(scan: "xr.DataArray") -> AbstractContextManager[None]:
    """Return the context for files named after a scan. Another scan may have the same name."""
    from napari_hsi.core.cube import inputs_of
    from napari_hsi.core.fingerprints import identity, own_files
    from napari_hsi.core.ownership import chosen_names

    return chosen_names(origin=identity(own_files(Path(scan.attrs["source"]), inputs_of(scan))))


def check_frame_name(path: Path | None) -> None:
    """Refuse a name that a table of results cannot have."""
    from napari_hsi.core.errors import FileError

    if path is not None and path.suffix.lower() not in FRAME_SUFFIXES:
        raise FileError(f"Cannot save a table as {path.name}. Use {', '.join(FRAME_SUFFIXES)}.")


def write_frame(frame: "pd.DataFrame", path: Path | None) -> None:
    """Write a table of results, if a path was given."""
    if path is not None:
        from napari_hsi.io.tables.files import save_table

        say(f"Wrote {save_table(frame, path)}")


def protect(
    outputs: Iterable[Path | None], table: "xr.DataArray", samples: SampleOptions, *others: Any
) -> None:
    """Refuse outputs that would replace labels, a source of the table, or one of ``others``."""
    from napari_hsi.core.cube import inputs_of
    from napari_hsi.core.ownership import check_output

    named = [samples.sheet, samples.cubes.wavelengths, *others]
    # A typed list of wavelengths may be too long to be asked about as a file's name.
    inputs = inputs_of(table) + [name for name in named if name and len(str(name)) < 250]
    for path in filter(None, outputs):
        check_output(path, inputs)


def with_positive(recipe: "Recipe", positive: str | None) -> "Recipe":
    """Return the recipe with the positive class named, if one was given."""
    if positive is None:
        return recipe
    return recipe.replace(decision=replace(recipe.decision, positive=positive))
