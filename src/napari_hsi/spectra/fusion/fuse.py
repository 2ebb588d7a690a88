"""``fuse`` and ``align``."""

import os
from collections.abc import Sequence
from typing import Any

import xarray as xr

from napari_hsi.core.arguments import checked
from napari_hsi.core.cube import is_table
from napari_hsi.core.errors import DataError
from napari_hsi.core.kinds import kind_of
from napari_hsi.core.threads import one_blas_thread
from napari_hsi.core.typing import AnyArray, PathLike
from napari_hsi.spectra.fusion.alignment import Alignment, found_alignment, reused_alignment
from napari_hsi.spectra.fusion.cubes import fused_cube
from napari_hsi.spectra.fusion.inputs import joint_attributes, matched
from napari_hsi.spectra.fusion.join import Join
from napari_hsi.spectra.fusion.levelling import scene_level


@checked
def fuse(
    first: xr.DataArray | PathLike,
    second: xr.DataArray | PathLike,
    *,
    alignment: Alignment | PathLike | None = None,
    points: AnyArray | PathLike | None = None,
    level: bool = True,
    join_at: float | None = None,
    on: str | Sequence[str] | None = None,
) -> xr.DataArray:
    """Join two cameras' cubes of one scene into one lazy cube, or two instruments' tables.

    The second cube is aligned to the first now, from a few bands of each. Scenes that do not match
    are refused. Tables are joined by sample.

    Parameters
    ----------
    first, second
        Two cubes or two tables, before any steps. A path is opened with ``open_scan``.
    alignment
        A rig's ``Alignment`` or its file, to use as it is. The scenes are still checked.
    points
        Three or more pairs ``((y, x) in the first, (y, x) in the second)``, or a table with the
        columns first_y, first_x, second_y and second_x, for scenes that cannot be aligned unaided.
    level
        Scale the second camera so that it agrees with the first where their bands overlap.
    join_at
        The wavelength at which one camera takes over; by default the middle of the overlap.
    on
        For tables, the column or columns that name a sample; by default ``cube``, or one called
        sample, name or id.

    Returns
    -------
    DataArray
        A cube on the first one's grid, with no data where either camera has none; or a table of
        the samples that both have. The coordinate ``band_camera`` numbers each band's camera.

    Notes
    -----
    Cubes are aligned by the bands that overlap or, if there are none, by their outlines. Levelling
    gives the second camera one gain for the scene, and an offset if it needs one. In tables, each
    row is levelled on its own, and a name that occurs twice or has two labels is refused.

    Examples
    --------
    >>> import tempfile
    >>> import napari_hsi as hsi
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     vnir, swir = (
    ...         hsi.open_scan(hsi.samples.simulate_tray(folder, name, camera=name).path).load()
    ...         for name in ("vnir", "swir")
    ...     )
    >>> fused = hsi.fuse(vnir, swir[:, ::2, ::-2])
    >>> fused.shape
    (461, 120, 160)
    >>> hsi.Alignment.of(fused).error < 0.5
    True
    """
    first, second, join = matched(first, second, join_at)
    attrs = joint_attributes(first, second, join, level, [alignment, points])
    if is_table(first):
        from napari_hsi.spectra.fusion.tables import fused_table

        if alignment is not None or points is not None:
            raise DataError("An alignment and points are for cubes. Tables are joined by sample.")
        return fused_table(first, second, join, on, level, attrs)
    if on is not None:
        raise DataError("on= and --on are for tables. Cubes are joined pixel by pixel.")
    used, step = measured(first, second, join, alignment, points, level)
    return fused_cube(first, second, join, used, step, attrs)


@checked
def align(
    first: xr.DataArray | PathLike,
    second: xr.DataArray | PathLike,
    *,
    points: AnyArray | PathLike | None = None,
) -> Alignment:
    """Find where a second camera's pixels lie on the first's, to reuse for a whole rig.

    Parameters
    ----------
    first, second, points
        Two cubes, and any matching points, as for ``fuse``.

    Returns
    -------
    Alignment
        It has the ``matrix`` and the remaining ``error``, and ``save`` writes it to a file.

    Examples
    --------
    >>> import tempfile
    >>> import napari_hsi as hsi
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     scan = hsi.open_scan(hsi.samples.simulate_tray(folder).path).load()
    >>> rig = hsi.align(scan[:100], scan[90:, :, ::-1])
    >>> [round(number) for number in rig.matrix[1]]
    [0, -1, 159]
    """
    if is_table(first) or is_table(second):
        raise DataError("Only cubes are aligned. hsi.fuse joins tables by sample.")
    return Alignment.of(fuse(first, second, points=points, level=False))


def measured(
    first: xr.DataArray, second: xr.DataArray, join: Join, alignment: Any, points: Any, level: bool
) -> tuple[Alignment, tuple[float, float]]:
    """Return the alignment of two cubes, and the second's gain and offset."""
    if alignment is not None and points is not None:
        raise DataError("Give an alignment or points, not both.")
    if isinstance(alignment, str | os.PathLike):
        alignment = Alignment.load(alignment)
    from napari_hsi.spectra.fusion.registration import Registration

    pair = Registration.of(first, second, join)
    with one_blas_thread():
        used = reused_alignment(pair, alignment) if alignment else found_alignment(pair, points)
        shared = pair.overlap_values(used.full_matrix) if level else None
    if shared is None:
        return used, (1.0, 0.0)
    return used, scene_level(shared[0], shared[1], kind_of(first) or kind_of(second))
