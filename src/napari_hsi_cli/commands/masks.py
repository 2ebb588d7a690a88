import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from napari_hsi_cli.options import CubeOptions
from napari_hsi_cli.outputs import named_after
from napari_hsi_cli.terminal import note, progress_bar, say, show

if TYPE_CHECKING:
    from napari_hsi.regions.masks import Mask


def run(
    cube: Annotated[Path, Argument(help="The cube to mask.")],
    cubes: CubeOptions,
    mask: Annotated[
        list[str] | None,
        Option(
            metavar="METHOD",
            help="A method, such as k-means, or with settings k-means,clusters=3 or "
            "index,index=NDVI,threshold=0.6. May be repeated. By default, the usual ones.",
        ),
    ] = None,
    truth: Annotated[
        Path | None,
        Option(metavar="FILE", help="A label image or GeoJSON that marks all of the plant."),
    ] = None,
    out: Annotated[
        Path | None,
        Option("--out", "-o", metavar="DIR", file_okay=False, help="Save each mask as a TIFF."),
    ] = None,
    figure: Annotated[
        Path | None,
        Option(metavar="FILE", help="Draw the masks side by side, as .png, .svg or .pdf."),
    ] = None,
    seed: Annotated[int, Option(min=0, max=2**31 - 1, help="The seed of the sampling.")] = 0,
) -> None:
    """Compare ways to tell plant from background on one cube.

    \b
    napari-hsi masks scan.hdr --truth scan_labels.tif --figure masks.png
    napari-hsi masks scan.hdr --mask k-means --mask index,index=NDVI,threshold=0.6 --out masks/
    """
    from napari_hsi.core.cube import inputs_of, name_of
    from napari_hsi.core.errors import DataError
    from napari_hsi.core.ownership import check_output
    from napari_hsi.io.labels import open_labels
    from napari_hsi.io.save import save_cube
    from napari_hsi.regions.comparison import compare_masks

    methods, scan = list(map(_mask, mask)) if mask else None, cubes.open(cube)
    labels = None if truth is None else open_labels(truth, scan)
    inputs = inputs_of(scan if labels is None else labels)
    if figure is not None:
        from napari_hsi.qa.plots.layout import checked_format

        checked_format(figure.suffix)
        check_output(figure, inputs)
    with progress_bar() as progress:
        result = compare_masks(scan, methods, truth=labels, seed=seed, progress=progress)
    notes = [f"{name}: {text}" for name, text in result.summary["note"].items() if text]
    if not result.masks:
        raise DataError(f"No mask could be made. {notes[0]}")
    show(result.summary.drop(columns="note"))
    note(*notes)
    if out is not None:
        paths = {
            name: out / f"{name_of(scan)}_mask_{number:02d}_{_in_file_name(name)}.tif"
            for number, name in enumerate(result.summary.index, start=1)
            if name in result.masks
        }
        with named_after(scan):
            for path in paths.values():
                check_output(path, inputs)
            for name, path in paths.items():
                save_cube(result.masks[name], path)
        say(f"Wrote {len(paths)} masks to {out}")
    if figure is not None:
        from napari_hsi.qa.plots.images import masks
        from napari_hsi.qa.plots.layout import save_figure

        say(f"Wrote {save_figure(masks(result, scan), figure)}")


def _mask(text: str) -> "Mask":
    from napari_hsi.core.errors import RecipeError
    from napari_hsi.learn.tuning.spaces import typed_value
    from napari_hsi.regions.masks import as_mask

    name, *pairs = re.split(r",(?=\s*[\w-]+\s*=)", text)
    settings: dict[str, Any] = {
        key: typed_value(value) for key, _, value in (pair.partition("=") for pair in pairs)
    }
    if len(settings) < len(pairs):
        raise RecipeError(f"--mask {text!r:.80} gives a setting twice.")
    return as_mask(settings | {"name": name})


def _in_file_name(name: str) -> str:
    return "-".join(re.findall(r"[a-z0-9]+", name.lower()))[:60]
