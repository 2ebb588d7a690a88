"""Options that several commands share, declared once as dataclasses."""

import os
import re
from collections.abc import Callable
from dataclasses import dataclass, fields
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from napari_hsi_options import OpeningOptions, PairingOptions

if TYPE_CHECKING:
    import xarray as xr

    from napari_hsi.core.progress import Progress
    from napari_hsi.recipes.recipe import Recipe
    from napari_hsi.spectra.opening import Opening

Inputs = Annotated[
    list[Path],
    Argument(
        metavar="TABLE_OR_CUBES...", help="Tables of spectra, or cubes, folders and patterns."
    ),
]
Pattern = Annotated[
    str | None,
    Option(
        metavar="PATTERN", help="Read fields from the file names, as in {crop}_{day}_{treatment}."
    ),
]
Sheet = Annotated[
    Path | None, Option(metavar="FILE", help="A lab sheet with a row for each cube or sample.")
]
Background = Annotated[
    list[str] | None,
    Option(
        metavar="CLASS", help="Leave this class out of shares, areas and objects. May be repeated."
    ),
]
Field = Annotated[
    str | None,
    Option(
        metavar="PROPERTY",
        help="The polygons' property that names the regions, or else holds the labels' class.",
    ),
]
Margin = Annotated[
    str | None,
    Option(metavar="LENGTH", help="Leave out this much along outlines, as in 0.3m or 2px."),
]
Layer = Annotated[
    str | None, Option(metavar="NAME", help="Which layer, in a GeoPackage that has several.")
]
Scheduler = Annotated[
    str | None,
    Option(metavar="ADDRESS", help="Run on this dask cluster, whose workers see the same files."),
]


@dataclass(frozen=True)
class CubeOptions(PairingOptions, OpeningOptions):
    """How cubes and tables are opened."""

    worksheet: Annotated[
        str | None, Option(metavar="NAME", help="Which sheet, in a workbook of several tables.")
    ] = None

    @property
    def for_tables(self) -> dict[str, Any]:
        """The options of ``open_table``."""
        if self.fuse_with is not None:
            from napari_hsi.core.errors import DataError

            raise DataError("--fuse-with is for cubes. Join two tables with: napari-hsi fuse")
        names = ("wavelengths", "kind", "scale", "worksheet")
        return {name: getattr(self, name) for name in names}

    @property
    def opening(self) -> "Opening":
        """These options, with paths that hold in any working folder."""
        from napari_hsi.core.paths import expanded
        from napari_hsi.io.cubes import pixel_sides
        from napari_hsi.spectra.opening import FILE_SETTINGS, Opening

        given = {spec.name: getattr(self, spec.name) for spec in fields(Opening)}
        for name in FILE_SETTINGS:
            given[name] = _absolute_if_a_file(given[name])
        if self.fuse_with is not None:  # which may be a pattern
            given["fuse_with"] = str(expanded(self.fuse_with).absolute())
        if isinstance(size := given["pixel_size_mm"], str):
            given["pixel_size_mm"] = pixel_sides(size)
        return Opening(**given)

    @property
    def open(self) -> "Callable[[Path], xr.DataArray]":
        """The function that opens a cube, calibrated where references are given or found."""
        return self.opening.opener


@dataclass(frozen=True)
class RecipeOptions:
    """Which recipe is used."""

    recipe: Annotated[
        str,
        Option(
            "--recipe",
            "-r",
            metavar="RECIPE",
            help="A TOML file; a method, such as pls (measured values), pls-da or simca (one "
            "class); or a preset: auto, auto-regression, cuscuta, stem-rust, asparagus.",
        ),
    ] = "auto"
    classifier: Annotated[
        str | None,
        Option(
            metavar="NAME", help="Use this method, such as lda or pls, instead of the recipe's."
        ),
    ] = None
    mask: Annotated[
        str | None,
        Option(metavar="NAME", help="Use this mask, such as auto, instead of the recipe's."),
    ] = None
    seed: Annotated[int | None, Option(help="Use this seed instead of the recipe's.")] = None
    all_samples: Annotated[
        bool, Option("--all-samples", help="Fit every sample, and take no shortcut.")
    ] = False

    def load(self) -> "Recipe":
        """Return the recipe with the changes that were asked for."""
        from napari_hsi.recipes.recipe import Recipe

        changes = {"classifier": self.classifier, "mask": self.mask, "seed": self.seed}
        changes["all_samples"] = self.all_samples or None
        return Recipe.load(self.recipe).replace(
            **{k: v for k, v in changes.items() if v is not None}
        )


@dataclass(frozen=True)
class SampleOptions:
    """Where classes and groups come from."""

    labels: Annotated[
        str | None,
        Option(
            metavar="FILE",
            help="Cubes: an image or polygons of classes; {name} is each cube's name, "
            "and {day} its field of that name. "
            "By default {name}_labels.tif (or .png, .shp, ...) beside each cube.",
        ),
    ] = None
    class_names: Annotated[
        list[str] | None,
        Option(
            "--class-name",
            metavar="VALUE=NAME",
            help="Name a value or colour of the labels, as in 1=leaf or #00ff00=fat. May be "
            "repeated. Colours that are not named stay unlabelled.",
        ),
    ] = None
    regions: Annotated[
        str | None,
        Option(
            metavar="FILE",
            help="Cubes: plots or other polygons, or an image of numbers. Each gives one spectrum.",
        ),
    ] = None
    field: Field = None
    margin: Margin = None
    layer: Layer = None
    label: Annotated[
        list[str] | None,
        Option(
            metavar="COLUMN",
            help="The column, or field of --pattern, that holds the class or value. Repeat it "
            "for several measured values.",
        ),
    ] = None
    group: Annotated[
        str | None,
        Option(metavar="COLUMN", help="The column or field whose groups are held out whole."),
    ] = None
    pattern: Pattern = None
    sheet: Sheet = None
    merge: Annotated[
        list[str] | None,
        Option(metavar="NEW=OLD,OLD", help="Merge classes into one. May be repeated."),
    ] = None
    leave_out: Annotated[
        list[str] | None,
        Option(
            metavar="SAMPLE=REASON",
            help="Do not train on or score a sample, as in 'rows 4,7-9=wet cup' or "
            "'tray_02, object 5=cracked'. Results list it. May be repeated.",
        ),
    ] = None
    max_per_class: Annotated[
        int | None,
        Option(min=0, help="Pixels kept of each class, by default 100,000; 0 keeps all."),
    ] = None
    cubes: CubeOptions = CubeOptions()

    @property
    def columns(self) -> str | list[str] | None:
        """The column of labels, or those of several measured values."""
        return self.label[0] if self.label and len(self.label) == 1 else self.label or None

    def table(
        self, inputs: list[Path], recipe: "Recipe", progress: "Progress", **extracting: Any
    ) -> "xr.DataArray":
        """Open the tables, or extract from the cubes."""
        from napari_hsi.core.errors import DataError
        from napari_hsi.extraction.extract import extract
        from napari_hsi.extraction.jobs import sheet_labels
        from napari_hsi.extraction.joining import join_tables
        from napari_hsi.extraction.relabelling import (
            leave_out_as_typed,
            merge_classes,
            parse_merges,
        )

        files = [path for path in inputs if is_table_file(path)]
        tables = [self._open_table(path) for path in files]
        if scans := [path for path in inputs if path not in files]:
            if isinstance(self.columns, list) and not sheet_labels(self.sheet, self.columns):
                raise DataError(
                    "Several --label of cubes must be columns of a lab sheet (--sheet)."
                )
            if self.max_per_class is not None:
                extracting["max_per_class"] = self.max_per_class or None
            tables.append(
                extract(
                    scans,
                    self.labels,
                    recipe,
                    names=dict(text.partition("=")[::2] for text in self.class_names or ()),
                    regions=self.regions,
                    field=self.field,
                    margin=self.margin or 0,
                    layer=self.layer,
                    opener=self.cubes.open,
                    progress=progress,
                    pattern=self.pattern,
                    sheet=self.sheet,
                    label=self.columns,
                    group=self.group,
                    **extracting,
                )
            )
        table = tables[0] if len(tables) == 1 else join_tables(tables)
        table = leave_out_as_typed(table, self.leave_out or ())
        return merge_classes(table, parse_merges(self.merge)) if self.merge else table

    def open_cubes(self, inputs: list[Path]) -> "list[xr.DataArray]":
        """Open the cubes among the inputs, as ``table`` does."""
        from napari_hsi.io.finding import find_cubes

        scans = (path for path in inputs if not is_table_file(path))
        return [self.cubes.open(found) for path in scans for found in find_cubes(path)]

    def _open_table(self, path: Path) -> "xr.DataArray":
        from napari_hsi.io.tables.files import open_table
        from napari_hsi.io.tables.lab_sheets import join_sheet
        from napari_hsi_cli.terminal import note

        reading = self.cubes.for_tables
        if self.sheet is None:
            return open_table(path, label=self.columns, group=self.group, **reading)
        joined = join_sheet(
            open_table(path, **reading), self.sheet, label=self.columns, group=self.group
        )
        note(str(joined))
        return joined.table


def _absolute_if_a_file(given: Path | str | None) -> str | None:
    from napari_hsi.core.paths import expanded

    if given is None:
        return None
    path = expanded(given)
    return str(path.resolve() if os.path.exists(path) else given)  # noqa: PTH110 (never raises)


def parse_shares(text: str, flag: str, *, counts: tuple[int, ...]) -> list[float]:
    """Read shares such as 60/20/20, of which there may be any of these ``counts``."""
    from napari_hsi.core.errors import RecipeError

    parts = [part.strip().removesuffix("%") for part in re.split("[/,:]", text)]
    if len(parts) not in counts or not all(re.fullmatch(r"\d{0,9}\.?\d{1,9}", p) for p in parts):
        example = "two shares, such as 70/30, or three" if 2 in counts else "three shares"
        raise RecipeError(f"Write {flag} as {example}, such as 60/20/20, not {text!r:.80}.")
    return list(map(float, parts))


def is_table_file(path: Path) -> bool:
    """Say whether a path names a table of spectra rather than a cube."""
    from napari_hsi.io import finding

    return finding.is_table_file(path)
