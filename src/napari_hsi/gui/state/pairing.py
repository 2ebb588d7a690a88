"""What the Data page does with a second camera."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import xarray as xr

from napari_hsi.core.blocks import compute
from napari_hsi.core.errors import DataError, some_of
from napari_hsi.core.progress import Progress
from napari_hsi.core.typing import Array
from napari_hsi.core.wording import counted
from napari_hsi.gui.state.overlays import as_bytes, display_scale
from napari_hsi.gui.state.picture import CubePicture
from napari_hsi.gui.state.project_state import ProjectState
from napari_hsi.io.save import save_cube
from napari_hsi.project import pairs
from napari_hsi.project.entries import Entry
from napari_hsi.spectra.composites import composite
from napari_hsi.spectra.fusion.alignment import ATTRIBUTE, Alignment
from napari_hsi.spectra.fusion.cubes import describe_fusion
from napari_hsi.spectra.fusion.fuse import align
from napari_hsi.spectra.opening import Opening

LONGEST_SIDE = 3000
"""Of a picture to pick points on."""


@dataclass(frozen=True, eq=False)
class CameraPicture:
    """One camera's cube, with a picture of every ``step``-th pixel."""

    cube: xr.DataArray
    pixels: Array
    step: int
    scale: tuple[float, float]

    @classmethod
    def of(cls, cube: xr.DataArray) -> "CameraPicture":
        """Draw it now."""
        step = max(cube.shape[1:]) // LONGEST_SIDE + 1
        pixels = compute(as_bytes(composite(cube, step=step).data))
        return cls(cube, pixels, step, display_scale(cube))


class Pairing:
    """Pairs cubes, and keeps a rig's alignment."""

    def __init__(self, state: ProjectState, picture: CubePicture) -> None:
        self._state, self._picture = state, picture

    @property
    def summary(self) -> str:
        """How the cube in view was fused, or what can be done."""
        entry, opened = self._state.entry, self._state.opened
        if opened is not None and ATTRIBUTE in opened.cube.attrs:
            return " ".join(describe_fusion(opened.cube))
        if entry is not None and entry.opening.fuse_with is not None:
            return "The pair could not be fused." if self._state.problem else "Aligning…"
        return "Fuse each cube with another camera's scan of the same name, such as SWIR with VNIR."

    def pair(self, second: Path, *, only_this: bool = False) -> None:
        """Pair all cubes with the scans in a folder, or the chosen one with one scan."""
        state = self._state
        path = self._entry().path
        entries = [e for e in state.latest().entries if not only_this or e.path == path]

        def take(found: pairs.Pairs) -> None:
            state.update(pairs.with_pairs(state.latest(), found))
            if found.lone:
                state.complain(f"{second.name} has no partner for {some_of(found.lone)}.")
            else:
                state.say(f"Paired {counted(len(found.firsts), 'cube')}. Look at the checkerboard.")

        second = second.absolute()
        state.tasks.run("pair", lambda _: pairs.find_pairs(entries, second), take, title="Pairing")

    def set(self, opening: Opening) -> None:
        """Take this second camera for the chosen cube, and for all that have the same one."""
        self._state.update(pairs.set_pairing(self._state.latest(), self._entry(), opening))

    def unpair(self) -> None:
        """Go back to one camera."""
        self.set(Opening())

    def show_checkerboard(self) -> None:
        """Show the two cameras in alternate squares."""
        Alignment.of(self._fused())
        self._picture.choose(kind="checkerboard")

    def keep_alignment(self, path: Path) -> None:
        """Save the alignment of the cube in view, and use it for the whole rig."""
        self.use_alignment(Alignment.of(self._fused()).save(path))

    def use_alignment(self, path: Path) -> None:
        """Use a saved alignment for the whole rig."""
        Alignment.load(path)
        self.set(replace(self._paired().opening, alignment=str(path.absolute())))
        self._state.say(f"Every pair is now aligned by {path.name}.")

    def save_fused(self, path: Path) -> None:
        """Write the cube in view."""
        cube = self._fused()
        self._state.save_file(path, lambda progress: save_cube(cube, path, progress=progress))

    def draw_both(self, take: Callable[[list[CameraPicture]], None]) -> None:
        """Open the chosen pair without fusing it, and hand over a picture of each."""
        entry = self._paired()

        def draw(progress: Progress) -> list[CameraPicture]:
            return [CameraPicture.of(cube) for cube in entry.opening.open_both(entry.path)]

        self._state.tasks.run("pair", draw, take, title="Drawing")

    def align_by(self, pictures: list[CameraPicture], points: Any, path: Path) -> None:
        """Align a pair by matching points, save that, and use it for the whole rig."""
        in_use = self._paired().opening.alignment == str(path.absolute())

        def work(progress: Progress) -> Path:
            if in_use:  # what was made with it would not be seen to be out of date
                raise DataError(
                    f"{path.name} is in use. Save the new alignment under another name."
                )
            return align(pictures[0].cube, pictures[1].cube, points=points).save(path)

        self._state.tasks.run("pair", work, self.use_alignment, title="Aligning")

    def _entry(self) -> Entry:
        if (entry := self._state.entry) is None:
            raise DataError("Add the first camera's cubes first.")
        return entry

    def _paired(self) -> Entry:
        if (entry := self._entry()).opening.fuse_with is None:
            raise DataError("Pair this cube with a second camera first.")
        return entry

    def _fused(self) -> xr.DataArray:
        if ATTRIBUTE not in (cube := self._state.need_cube().cube).attrs:
            raise DataError("Pair this cube with a second camera first.")
        return cube
