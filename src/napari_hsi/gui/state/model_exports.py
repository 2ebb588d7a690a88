"""What the Export menu makes of the model: its file, its recipe, its map and its script."""

from pathlib import Path

from napari_hsi.core.cube import inputs_of
from napari_hsi.core.errors import DataError
from napari_hsi.core.files import refuse_overwriting
from napari_hsi.core.progress import Progress
from napari_hsi.gui.state.dock_state import DockState
from napari_hsi.io.save import save_cube
from napari_hsi.project.script import as_python


def save_model(state: DockState, path: Path) -> None:
    """Write the model to a file of its own."""
    model = state.learning.need_model()
    refuse_overwriting(path, inputs_of(state.opened.cube) if state.opened else [])
    state.save_file(path, lambda _: model.save(path))


def save_recipe(state: DockState, path: Path) -> None:
    """Write the recipe to a file."""
    state.say(f"Saved {state.project.recipe.save(path)}")


def save_map(state: DockState, path: Path) -> None:
    """Write the map that the canvas shows."""
    _, mapper = state.learning.shown_map()
    state.save_file(path, lambda progress: save_cube(mapper(progress), path))


def save_figure(state: DockState, path: Path) -> None:
    """Draw the cube in view in false colour, beside the map that the canvas shows."""
    cube, (what, mapper) = state.need_cube().cube, state.learning.shown_map()
    refuse_overwriting(path, inputs_of(cube))
    title = {"title": "A quick preview"} if what == "preview" else {}

    def write(progress: Progress) -> None:
        from napari_hsi.qa import figures

        figures.save_figure(figures.map_beside_cube(cube, mapper(progress), **title), path)

    state.save_file(path, write)


def script(state: DockState) -> str:
    """Return Python that makes the model's map of the cube in view."""
    if state.current is None:
        raise DataError("Add scans or a table on the Data page first.")
    folder = state.save_now()
    return as_python(state.project, folder, state.entry)
