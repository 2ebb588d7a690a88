"""Applying steps: lazily on a cube, and on a table or a single spectrum."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np
import xarray as xr

from napari_hsi.core.arguments import checked
from napari_hsi.core.axis import Axis
from napari_hsi.core.blocks import map_spectra
from napari_hsi.core.cube import as_cube, in_ascending_order, name_of, other_coords
from napari_hsi.core.empty_bands import with_empty_bands_marked
from napari_hsi.core.errors import DataError
from napari_hsi.core.kinds import kind_of, with_kind
from napari_hsi.core.lazy import DIMS, chunks_of, lazy_cube, source_of
from napari_hsi.core.sampling import sample_spectra
from napari_hsi.core.source import ComputedSource, Source, Subset, as_spectra, strips
from napari_hsi.core.typing import Array, Flags, Floats, Indices
from napari_hsi.spectra.history import History
from napari_hsi.spectra.steps import Absorbance, BandPick, Step, bind_all, fit_steps
from napari_hsi.spectra.transform import Chain, Expand, Transform, transform_rows

FITTING_SAMPLE = 20_000


@dataclass(eq=False)
class StepSource(ComputedSource):
    """Another source after a chain of steps. It reads only the bands that a result needs."""

    parent: Source
    chain: Chain
    n_bands: int
    _plans: dict[bytes, tuple[Indices, Transform]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.shape, self.dtype = (self.n_bands, *self.parent.shape[1:]), np.dtype(np.float32)

    def fill(self, result: Array, bands: Indices, rows: slice, cols: slice) -> None:
        inputs, transform = self._plan(bands)
        for part, lines in strips(rows, len(inputs) * result.shape[2]):
            spectra = as_spectra(self.parent.read(inputs, lines, cols))
            transform.fill(result[:, part].reshape(len(bands), -1, copy=False).T, spectra)

    def gather(self, bands: Indices, ys: Indices, xs: Indices) -> Floats:
        inputs, transform = self._plan(bands)
        return transform(self.parent.gather(inputs, ys, xs))

    def prefetched(self, bands: Indices, rows: slice, cols: slice, keep: Flags | None) -> Source:
        parent = self.parent.prefetched(self._plan(bands)[0], rows, cols, keep)
        return self if parent is self.parent else replace(self, parent=parent)

    def _plan(self, bands: Indices) -> tuple[Indices, Transform]:
        key = bands.tobytes()
        if (plan := self._plans.get(key)) is None:
            plan = self._plans[key] = self.chain.restricted(bands)
        return plan


@checked
def apply_steps(data: xr.DataArray, steps: Sequence[Step]) -> xr.DataArray:
    """Apply preprocessing steps in turn.

    A step that learns, such as MSC, is fitted to these data now; of a cube, to a sample of pixels.

    Parameters
    ----------
    steps
        Settings objects of ``hsi.steps``, such as a recipe's ``steps``.

    Returns
    -------
    xarray.DataArray
        A lazy cube, a table or a spectrum, with the steps recorded.

    Examples
    --------
    >>> import napari_hsi as hsi
    >>> table = hsi.open_table("sample_data/spectra.csv", group="tray")
    >>> table.hsi.apply([hsi.steps.Bin(3), hsi.steps.Snv()]).shape
    (160, 31)
    """
    if not isinstance(data, xr.DataArray) or "wavelength" not in data.dims:
        raise DataError("Steps work on a DataArray that has a 'wavelength' dimension.")
    data = as_cube(data) if set(data.dims) == set(DIMS) else in_ascending_order(data)
    is_at_hand = source_of(data) is not None if data.dims == DIMS else data.chunks is None
    if is_at_hand and "steps" not in data.attrs:
        # A large compressed file is not decoded whole for the sake of a few smoothed bands.
        local = all(step.only_smooths or isinstance(step, BandPick) for step in steps)
        if steps and (data.chunks is None or not local):
            data = with_empty_bands_marked(data)
    for step in steps:
        data = _apply(data, _fitted(step, data) if step.needs_fitting else step)
    return data


def unprocessed(cube: xr.DataArray) -> xr.DataArray | None:
    """Return the cube as it was before its steps, or None if that is no longer within reach."""
    history = History.of(cube)
    if not history.steps:
        return cube
    source, rows, cols = source_of(cube), range(cube.shape[1]), range(cube.shape[2])
    if isinstance(source, Subset):
        rows, cols = source.rows, source.cols
        source = source.parent
    axis = history.original_axis
    if not isinstance(source, StepSource) or source.parent.shape[0] != len(axis):
        return None
    if len(source.chain.parts) != len(history.steps):
        return None
    attrs = History((), axis).replacing(cube.attrs)
    parent = Subset(source.parent, np.arange(len(axis)), rows, cols)
    return lazy_cube(parent, axis.coords() | other_coords(cube), attrs, chunks_of(cube))


def _apply(data: xr.DataArray, step: Step) -> xr.DataArray:
    history, kind = History.of(data), kind_of(data)
    if isinstance(step, Absorbance) and (kind == "absorbance" or step in history.steps):
        raise DataError(
            f"The values of {name_of(data, 'the data')} are absorbance already. "
            "Leave out the absorbance step."
        )
    chain, axis = bind_all((step,), Axis.of(data))
    attrs = data.attrs.copy() if kind else with_kind(data.attrs, None)
    if isinstance(step, BandPick) and not history.steps:
        # Nothing depends on the bands that go, so the result counts as unprocessed.
        indices = step.indices(Axis.of(data))
        if data.dims != DIMS or (source := source_of(data)) is None:
            return data.isel(wavelength=indices)
        subset = Subset.of_bands(source, indices)
        return lazy_cube(subset, axis.coords() | other_coords(data), attrs, chunks_of(data))
    attrs |= History((*history.steps, step), history.original_axis).attrs()
    return transformed(data, chain, axis, attrs)


def transformed(
    data: xr.DataArray, chain: Chain, axis: Axis, attrs: dict[Any, Any]
) -> xr.DataArray:
    """Apply a bound chain, whose result lies on ``axis``, without recording it."""
    coords = axis.coords() | other_coords(data)
    source = source_of(data) if data.dims == DIMS else None
    if isinstance(source, StepSource):
        chain = Chain((*source.chain.parts, *chain.parts))
        source = source.parent
    if source is not None:
        return lazy_cube(StepSource(source, chain, len(axis)), coords, attrs, chunks_of(data))
    inputs, transform = chain.restricted(np.arange(len(axis)))
    if data.dims == DIMS:
        return xr.DataArray(
            map_spectra(transform, data, inputs, layers=len(axis)), coords, DIMS, attrs=attrs
        )
    rows = data.transpose(..., "wavelength")
    function = partial(_on_last_axis, transform, inputs)
    if rows.chunks is None:
        values = function(rows.values)
    else:
        whole = rows.data.rechunk({-1: -1})
        chunks, dtype = (*whole.chunks[:-1], (len(axis),)), np.result_type(rows.dtype, np.float32)
        values = whole.map_blocks(function, chunks=chunks, meta=np.empty((), dtype))
    return xr.DataArray(values, coords, rows.dims, data.name, attrs)


def _on_last_axis(transform: Transform, inputs: Indices, values: Array) -> Floats:
    result = transform_rows(transform, values.reshape(-1, values.shape[-1]), inputs)
    return result.reshape(*values.shape[:-1], result.shape[1])


def _fitted(step: Step, data: xr.DataArray) -> Step:
    axis = Axis.of(data)
    if data.dims == DIMS:
        good = sample_spectra(data, FITTING_SAMPLE)
        rows = Expand(axis.good_bands, len(axis))(good)
    else:
        rows = data.transpose(..., "wavelength").values.reshape(-1, len(axis))
    return fit_steps((step,), rows, axis)[0]
