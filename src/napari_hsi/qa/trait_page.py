"""The report of a table of traits."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence

import pandas as pd

from napari_hsi.core.errors import DataError
from napari_hsi.core.table import cell_text
from napari_hsi.qa import batch_page
from napari_hsi.qa.batch_page import BatchEntry
from napari_hsi.qa.page import Picture, Report, Section, Table
from napari_hsi.traits.columns import main_traits
from napari_hsi.traits.course import LEVEL, Course, course_means
from napari_hsi.traits.measuring import Traits

MOST_PLOTS = 12
_HOW = (
    "To plot these against the day or by treatment, read such fields from the file names "
    "(--pattern) or a lab sheet (--sheet), and name them (--against, --by)."
)


def trait_report(
    traits: Traits,
    entries: Sequence[BatchEntry],
    plots: Sequence[Section],
    sheet: Sequence[Section],
    meanings: pd.DataFrame,
    notes: Sequence[str],
) -> Report:
    """Return the plots, the failures, a contact sheet and what each column means."""
    model, recipe = traits.model, {"How the objects were found": traits.recipe.to_toml()}
    recipe |= {} if model is None else {"The model’s recipe": model.recipe.to_toml()}
    sections = [
        batch_page.batch_summary(entries, notes, "Measured"),
        *plots,
        *batch_page.failures(entries),
        *sheet,
        Section("Columns", tables=[Table.of(meanings, "")], code=recipe),
    ]
    return Report("Traits", sections)


def trait_sections(
    columns: Sequence[str],
    read: Callable[[Collection[str]], Iterable[pd.DataFrame]],
    course: Course,
) -> Iterator[tuple[list[Section], list[str]] | None]:
    """Plot the traits against a field, or else sum them up. Also say what cannot be plotted.

    ``read`` gives some columns of the table, in parts. None is yielded between the slow steps.
    """
    notes, parts = [], []
    if "object" not in columns:
        yield [], []
        return
    try:
        course = course.completed(columns)
    except DataError as error:
        course, notes = Course(), [f"Nothing is plotted. {error}"]
    traits = list(course.traits or main_traits(columns)[:MOST_PLOTS])
    for part in read({"object", *traits, *filter(None, (course.against, course.by, course.plant))}):
        parts.append(part[part["object"].notna()])
        yield None
    table = pd.concat(parts, ignore_index=True)
    if course.against is None:
        numbers = table[traits].apply(pd.to_numeric, errors="coerce").astype(float)
        spread = numbers.agg(["mean", "std", "min", "median", "max"]).T.rename_axis("trait")
        summary = Table.of(spread.rename(columns={"std": "SD"}), "Over all objects", by_row=True)
        yield [Section("Traits", [_HOW], tables=[summary])], notes
        return
    from napari_hsi.qa.plots.layout import as_svg
    from napari_hsi.qa.plots.traits import trait_course

    pictures, tables = [], []
    for trait in traits:
        yield None
        try:
            means = course_means(course.plants(table, trait))
            means["at"] = means["at"].map(cell_text)  # a year or a dose is shown as it was given
            means = means.rename(columns={"at": course.against, "group": course.by})
            shown = means.iloc[:, int(course.by is None) :]
            tables.append(Table.of(shown, f"{trait}, in numbers", titles=False, folded=True))
            figure = trait_course(table, trait, course.against, by=course.by, plant=course.plant)
            pictures.append(Picture(as_svg(figure), f"{trait} against {course.against}"))
        except DataError as error:
            notes.append(f"Not plotted: {error}")
    if course.plant is None:
        plant = "Each object counts as a plant. If objects share a pot, name its column (--plant)."
    else:
        plant = f"Objects with the same {course.plant} are averaged first, and count as one plant."
    text = (
        f"Large points are means, with their {LEVEL:.0%} confidence intervals over plants. "
        f"Faint ones are single plants. {plant}"
    )
    yield [Section("Traits", [text], pictures=pictures, tables=tables)], list(dict.fromkeys(notes))
