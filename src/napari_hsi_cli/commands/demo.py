import json
import os
import shlex
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from napari_hsi_cli.terminal import progress_bar, say

if TYPE_CHECKING:
    from napari_hsi.core.progress import Progress
    from napari_hsi.learn.evaluation.result import Evaluation
    from napari_hsi.predict.model import Model

NOTICE = "The trays are simulated, so the score says nothing about real plants."
TRAYS = 4
PIXELS_PER_CLASS = 500
NEW_TRAY = "tray_new"
MODEL, MAP, PICTURE, REPORT = "model.hsi", f"{NEW_TRAY}.tif", f"{NEW_TRAY}.png", "report.html"

_WRITTEN = (
    "trays/*tray_0?.hdr",
    "trays/*tray_0?.raw",
    "trays/tray_0?_labels.tif",
    f"new/*{NEW_TRAY}.hdr",
    f"new/*{NEW_TRAY}.raw",
    f"new/{NEW_TRAY}_labels.tif",
    MODEL,
    MAP,
    PICTURE,
    REPORT,
)


def run(
    out: Annotated[
        Path, Option("--out", "-o", metavar="DIR", help="The folder to write to.")
    ] = Path("napari-hsi-demo"),
    view: Annotated[bool, Option("--view", help="Open the result in napari.")] = False,
    kernels: Annotated[
        bool,
        Option(
            "--kernels", help="Only write trays of kernels and lab sheets, to try measured values."
        ),
    ] = False,
) -> None:
    """Simulate trays, train and score a model, and map a new tray.

    It needs no display, network or data. It replaces only files that it wrote itself.

    \b
    napari-hsi demo --view
    """
    if kernels:
        _write_kernels(out)
        return
    from napari_hsi.extraction.extract import extract
    from napari_hsi.learn.evaluation.evaluate import evaluate
    from napari_hsi.learn.training import train
    from napari_hsi.recipes.recipe import Recipe
    from napari_hsi.samples.simulate import simulate_tray, simulate_trays

    recipe = Recipe.load("cuscuta")
    with _own_files(out):
        say(f"Simulating scans of a host plant and four parasitic dodders. {NOTICE}")
        with progress_bar() as progress:
            trays = simulate_trays(out / "trays", TRAYS, progress=progress)
            new = simulate_tray(out / "new", NEW_TRAY, height=240, width=320, seed=1)
            scans = [tray.path for tray in trays]
            table = extract(scans, None, recipe, max_per_class=PIXELS_PER_CLASS, progress=progress)
        say(f"Training the cuscuta preset on {len(table):,} labelled pixels of {TRAYS} trays.")
        with progress_bar() as progress:
            evaluation = evaluate(recipe, table, progress=progress)
            model = train(recipe, table, progress=progress)
            model.save(out / MODEL)
            _map_and_report(model, evaluation, new.path, out, progress)
    say(f"Scored on each tray in turn, while it was held out:\n{evaluation.summary()}\n")
    _say_what_next(out, new.path)
    if view:
        from napari_hsi.gui.launch import show

        show([new.path], model=out / MODEL)


def _write_kernels(out: Path) -> None:
    from napari_hsi.samples.kernel_trays import simulate_kernels

    with progress_bar() as progress:
        simulate_kernels(out / "kernels", progress=progress)
        simulate_kernels(out / "next_season", 2, season=2, progress=progress)
    say(f"Wrote {out / 'kernels'} and {out / 'next_season'}, each with its lab.csv. {NOTICE}")


def _map_and_report(
    model: "Model", evaluation: "Evaluation", scan: Path, out: Path, progress: "Progress"
) -> None:
    from napari_hsi.core.blocks import computed
    from napari_hsi.io.save import save_cube
    from napari_hsi.predict.on_cubes import CubeMaps
    from napari_hsi.qa.areas import class_areas
    from napari_hsi.qa.figures import map_beside_cube, save_figure
    from napari_hsi.qa.health import check_cube
    from napari_hsi.qa.pictures import thumbnails
    from napari_hsi.qa.report import BatchEntry, save_batch_report
    from napari_hsi.spectra.calibration import open_scan

    cube = open_scan(scan)
    maps = CubeMaps(model, cube)
    lazy = maps.prediction()
    classes = computed(lazy, progress=progress, what="Classifying")
    save_cube(classes, out / MAP)
    progress(0, 1, "Drawing")
    title = "A simulated tray that the model has not seen"
    save_figure(map_beside_cube(cube, classes, title=title), out / PICTURE)
    check = check_cube(maps, classes.values)
    entry = BatchEntry(NEW_TRAY, check, thumbnails(cube, classes, size=400), class_areas(classes))
    save_batch_report(
        out / REPORT, model=model, entries=[entry], evaluation=evaluation, notice=NOTICE
    )


def _say_what_next(out: Path, scan: Path) -> None:
    say(f"Wrote, in {out}:")
    for name, what in {
        REPORT: "the scores, figures and methods; open it in a browser",
        PICTURE: "a new tray beside its class map",
        MAP: "that class map",
        MODEL: "the trained model",
        "trays, new": "the simulated scans, with their references and labels",
    }.items():
        say(f"  {name:<14}{what}")
    say("\nTry next:")
    # A folder whose name starts with a dash must not read as an option.
    out, scan = (path.absolute() if str(out).startswith("-") else path for path in (out, scan))
    commands: list[list[object]] = [
        ["view", scan, "--model", out / MODEL],
        ["info", scan],
        ["classify", out / MODEL, out / "trays", "--out", out / "maps"],
        ["evaluate", out / "trays", "--recipe", "auto"],
    ]
    quoted = subprocess.list2cmdline if os.name == "nt" else shlex.join
    for command in commands:
        say(f"  napari-hsi {quoted([str(part) for part in command])}")


@contextmanager
def _own_files(out: Path) -> Iterator[None]:
    """Refuse, before the work, to replace any file but those that an earlier demo left."""
    from napari_hsi.core.errors import FileError
    from napari_hsi.core.files import fingerprint, locked
    from napari_hsi.core.ownership import check_output, chosen_names, seal

    if out.exists() and not out.is_dir():
        raise FileError(f"{out} is a file, and the demo needs a folder. Give another with --out.")
    try:  # version 0.1.0 listed its files instead of sealing them
        listed = dict(json.loads((out / ".napari-hsi-demo.json").read_bytes()))
    except (OSError, ValueError, TypeError):
        listed = {}
    with locked(out / "demo"), chosen_names(remedy="Give another folder with --out."):
        for pattern in _WRITTEN:
            for path in sorted(out.glob(pattern)):
                if listed.get(path.relative_to(out).as_posix()) == fingerprint(path):
                    seal(path, path)
                check_output(path)
        yield
