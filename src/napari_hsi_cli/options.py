"""Options that several commands share, declared once as dataclasses."""

import functools
import inspect
from collections.abc import Callable
from dataclasses import dataclass, fields, is_dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

if TYPE_CHECKING:
    import xarray as xr

    from napari_hsi.core.progress import Progress
    from napari_hsi.recipes.recipe import Recipe

TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".xlsx", ".sli", ".spec")

Inputs = Annotated[
    list[Path],
    Argument(
        metavar="TABLE_OR_CUBES...", help="Tables of spectra, or cubes, folders and patterns."
    ),
]
Folds = Annotated[int, Option(min=2, help="How many folds of whole groups.")]
Pattern = Annotated[
    str | None, Option(help="Fields in the file names, such as {crop}_{day}_{treatment}.")
]
Sheet = Annotated[Path | None, Option(help="A lab sheet with a row for each cube or sample.")]
Scheduler = Annotated[
    str | None,
    Option(metavar="ADDRESS", help="Run on this dask cluster, whose workers see the same files."),
]


@dataclass(frozen=True)
class CubeOptions:
    """How cubes are opened."""

    white: Annotated[
        Path | None,
        Option(
            resolve_path=True, help="White reference. By default it is looked for beside each scan."
        ),
    ] = None
    dark: Annotated[Path | None, Option(resolve_path=True, help="Dark reference.")] = None
    white_region: Annotated[
        tuple[int, int, int, int] | None,
        Option(metavar="TOP BOTTOM LEFT RIGHT", help="A white panel in the scene, in pixels."),
    ] = None
    raw: Annotated[
        bool, Option("--raw", help="Do not calibrate, even if references are found.")
    ] = False
    wavelengths: Annotated[
        str | None,
        Option(help="For files without them: a range such as 450-870, a list or a file."),
    ] = None
    scale: Annotated[
        float | None, Option(help="The stored number that means 100% reflectance, such as 10000.")
    ] = None
    variable: Annotated[str | None, Option(help="Which array, in a file that holds several.")] = (
        None
    )

    @property
    def open(self) -> "Callable[[Path], xr.DataArray]":
        """The function that opens a cube, calibrated where references are given or found."""
        from napari_hsi.io.cubes import open_cube
        from napari_hsi.spectra.calibration import open_scan

        options: dict[str, Any] = {
            "wavelengths": self.wavelengths,
            "scale": self.scale,
            "variable": self.variable,
        }
        if not self.raw:
            region = self.white_region and (self.white_region[:2], self.white_region[2:])
            options |= {"white": self.white, "dark": self.dark, "white_region": region}
        given = {name: value for name, value in options.items() if value is not None}
        opener: Callable[..., xr.DataArray] = open_cube if self.raw else open_scan
        # The plain function is the API's default, so either can resume the other's run.
        return functools.partial(opener, **given) if given else opener


@dataclass(frozen=True)
class RecipeOptions:
    """Which recipe is used."""

    recipe: Annotated[
        str,
        Option(
            "--recipe",
            "-r",
            help="A TOML file, or a preset: auto, auto-regression, cuscuta, stem-rust, asparagus.",
        ),
    ] = "auto"
    classifier: Annotated[
        str | None, Option(help="Use this classifier, such as lda or svm, instead of the recipe's.")
    ] = None
    seed: Annotated[int | None, Option(help="Use this seed instead of the recipe's.")] = None

    def load(self) -> "Recipe":
        """Return the recipe with the changes that were asked for."""
        from napari_hsi.recipes.recipe import Recipe

        changes = {"classifier": self.classifier, "seed": self.seed}
        return Recipe.load(self.recipe).replace(
            **{k: v for k, v in changes.items() if v is not None}
        )


@dataclass(frozen=True)
class SampleOptions:
    """How tables or labelled cubes become one table of samples."""

    labels: Annotated[
        str | None,
        Option(
            help="Label image or GeoJSON; {name} is each cube's name. "
            "By default {name}_labels.tif (or .png, .geojson) beside each cube."
        ),
    ] = None
    label: Annotated[
        str | None, Option(help="The column or field that holds the class or value.")
    ] = None
    group: Annotated[
        str | None, Option(help="The column or field whose groups are held out whole.")
    ] = None
    pattern: Pattern = None
    sheet: Sheet = None
    merge: Annotated[
        list[str] | None,
        Option(metavar="NEW=OLD,OLD", help="Merge classes into one. May be repeated."),
    ] = None
    max_per_class: Annotated[
        int | None,
        Option(min=0, help="Pixels kept of each class, by default 100,000; 0 keeps all."),
    ] = None
    cubes: CubeOptions = CubeOptions()

    def table(
        self, inputs: list[Path], recipe: "Recipe", progress: "Progress", **extracting: Any
    ) -> "xr.DataArray":
        """Open the tables, or extract from the cubes."""
        from napari_hsi.learn.extraction.extract import extract
        from napari_hsi.learn.extraction.joining import join_tables
        from napari_hsi.learn.relabelling import merge_classes, parse_merges

        files = [path for path in inputs if is_table_file(path)]
        tables = [self._open_table(path) for path in files]
        if scans := [path for path in inputs if path not in files]:
            if self.max_per_class is not None:
                extracting["max_per_class"] = self.max_per_class or None
            found: dict[str, Any] = {
                "pattern": self.pattern,
                "sheet": self.sheet,
                "label": self.label,
                "group": self.group,
            }
            tables.append(
                extract(
                    scans,
                    self.labels,
                    recipe,
                    opener=self.cubes.open,
                    progress=progress,
                    **found,
                    **extracting,
                )
            )
        table = tables[0] if len(tables) == 1 else join_tables(tables)
        return merge_classes(table, parse_merges(self.merge)) if self.merge else table

    def open_cubes(self, inputs: list[Path]) -> "list[xr.DataArray]":
        """Open the cubes among the inputs, as ``table`` does."""
        from napari_hsi.io.cubes import find_cubes

        scans = (path for path in inputs if not is_table_file(path))
        return [self.cubes.open(found) for path in scans for found in find_cubes(path)]

    def _open_table(self, path: Path) -> "xr.DataArray":
        from napari_hsi.io.sheets import join_sheet
        from napari_hsi.io.tables import open_table
        from napari_hsi_cli.terminal import note

        reading: dict[str, Any] = {"wavelengths": self.cubes.wavelengths, "scale": self.cubes.scale}
        if self.sheet is None:
            return open_table(path, label=self.label, group=self.group, **reading)
        joined = join_sheet(
            open_table(path, **reading), self.sheet, label=self.label, group=self.group
        )
        note(str(joined))
        return joined.table


def is_table_file(path: Path) -> bool:
    """Say whether a path names a table of spectra rather than a cube."""
    return path.suffix.lower() in TABLE_SUFFIXES


def with_option_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Show each dataclass parameter of a command as that dataclass's own options."""
    parameters = inspect.signature(command).parameters.values()

    @functools.wraps(command)
    def run(**given: Any) -> None:
        command(
            **{
                parameter.name: _gathered(parameter.name, parameter.annotation, given)
                for parameter in parameters
            }
        )

    plain = [p.replace(kind=p.KEYWORD_ONLY) for p in parameters if not is_dataclass(p.annotation)]
    flat = plain + [
        option for p in parameters if is_dataclass(p.annotation) for option in _spread(p.annotation)
    ]
    run.__signature__ = inspect.Signature(flat)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in flat}
    return run


def _spread(group: Any) -> list[inspect.Parameter]:
    kind = inspect.Parameter.KEYWORD_ONLY
    return [
        option
        for field in fields(group)
        for option in (
            _spread(field.type)
            if is_dataclass(field.type)
            else [inspect.Parameter(field.name, kind, default=field.default, annotation=field.type)]
        )
    ]


def _gathered(name: str, annotation: Any, given: dict[str, Any]) -> Any:
    if not (isinstance(annotation, type) and is_dataclass(annotation)):
        return given[name]
    return annotation(**{f.name: _gathered(f.name, f.type, given) for f in fields(annotation)})
