from dataclasses import replace
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from napari_hsi_cli.options import Inputs, SampleOptions
from napari_hsi_cli.outputs import Output, ReportOptions, is_model, protect
from napari_hsi_cli.terminal import fail_if_cubes_failed, note, progress_bar, say


def run(
    model: Annotated[Path, Argument(help="A model file from train. It stays as it is.")],
    inputs: Inputs,
    samples: SampleOptions,
    reports: ReportOptions,
    out: Annotated[
        Path | None,
        Option(
            "--out", "-o", metavar="FILE", help="The model file to write, by default updated.hsi."
        ),
    ] = None,
    training: Annotated[
        Path | None,
        Option(metavar="TABLE", help="The table that it was trained on. A refit is then tried."),
    ] = None,
    paired: Annotated[
        Path | None,
        Option(metavar="TABLE", help="The same samples in the same order, from the old camera."),
    ] = None,
    method: Annotated[
        str,
        Option(metavar="NAME", help="auto, or one of none, bias, slope, difference, pds, refit."),
    ] = "auto",
    no_references: Annotated[
        bool,
        Option(
            "--no-references",
            help="Without labels, centre the model on the new batch. This assumes that the batch "
            "has the same mean values, or shares of classes, as the training samples.",
        ),
    ] = False,
) -> None:
    """Carry a model to a new season, lamp or camera, with a few new reference samples.

    It tries each correction on references that it was not fitted to, and gives the error before
    and after.

    \b
    napari-hsi update model.hsi new.csv --label moisture --out updated.hsi
    napari-hsi update model.hsi new_trays/ --sheet lab.csv --label moisture --training old.csv
    napari-hsi update model.hsi camera_b.csv --paired camera_a.csv --report update.html
    """
    from napari_hsi.core.errors import DataError
    from napari_hsi.learn.updating import has_labels, run_update, without_labels
    from napari_hsi.predict.model import load_model

    reports.check()
    loaded, output = load_model(model), Output(out, "updated.hsi", is_model)
    outputs = [output.path, reports.report]
    # The sheet and the samples to leave out are those of the new batch.
    of_old = replace(samples, sheet=None, leave_out=None, group=None)
    with progress_bar() as progress:
        table = samples.table(inputs, loaded.recipe, progress)
        protect(outputs, table, samples, model, training, paired)
        old = None if training is None else of_old.table([training], loaded.recipe, progress)
        unlabelled = replace(of_old, label=None, merge=None)
        same = None if paired is None else unlabelled.table([paired], loaded.recipe, progress)
        if no_references:
            table = without_labels(loaded, table)
        elif paired is None and not has_labels(loaded, table):
            raise DataError(
                "The new samples have no references. Name their column with --label, or give "
                "--paired or --no-references."
            )
        result = run_update(loaded, table, old, same, method, progress)
    *notes, outcome = result.notes
    say(outcome)
    note(*notes)
    with output.naming():
        say(f"Wrote {result.model.save(output.path)}")
    reports.write(result)
    fail_if_cubes_failed(table)
