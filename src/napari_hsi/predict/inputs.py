"""Making a cube or table fit for a model, or saying why it is not."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from typing import TYPE_CHECKING

import numpy as np
import xarray as xr

from napari_hsi.core.axis import Axis
from napari_hsi.core.cube import is_table, name_of
from napari_hsi.core.empty_bands import FEWEST_PIXELS, weak_bands, with_bad_bands
from napari_hsi.core.errors import DataError
from napari_hsi.core.kinds import SAME_LEVELLING, Kind, kind_of, levelling_of, with_kind
from napari_hsi.core.lazy import source_of
from napari_hsi.core.sampling import sample_grid, with_check
from napari_hsi.core.typing import Array, Flags, Floats, Indices
from napari_hsi.predict.matching import LONGEST_BRIDGE, band_indices, match_bands
from napari_hsi.spectra.apply import transformed
from napari_hsi.spectra.history import History
from napari_hsi.spectra.plausibility import Expected, ImplausibleError, doubt_about
from napari_hsi.spectra.steps import Absorbance, Resample, bind_all
from napari_hsi.spectra.transform import Chain, Elementwise

if TYPE_CHECKING:
    from napari_hsi.predict.model import Model

TABLE_SAMPLE = 128
_CALIBRATE = "Calibrate it first (.hsi.calibrate() or --white), or give the scale of its values."


def as_input(
    model: "Model", data: xr.DataArray, *, rows: Indices | None = None, masked: bool = False
) -> xr.DataArray:
    """Return the data in the model's kind of values, with the bands that it cannot use marked bad.

    A sample is checked against what the model was trained on: of a table, a sample of ``rows``.
    A ``masked`` cube may show nothing but background.
    """
    if len({model.levelling, levelling_of(data)} - {None}) > 1:
        raise DataError(
            f"The model was trained on cameras that were {model.levelling}, but those of "
            f"{name_of(data, 'the data')} were {levelling_of(data)}. {SAME_LEVELLING}"
        )
    data = _of_kind(model.kind, _without_own_steps(model, data))
    stage, axis = model.stage_of(History.of(data)), Axis.of(data)
    training = _training_at(model, stage)
    bands = band_indices(training.axis, training.needed, axis)
    # A band that is barely lit is still the best there is for a model that was trained on it.
    if "weak_bands" in data.attrs:
        good = axis.good | (weak_bands(data) & np.isin(np.arange(len(axis)), bands))
        data, axis = data.assign_coords(good_band=("wavelength", good)), replace(axis, good=good)
    known = None not in (kind_of(data), model.kind)
    may_be_dark = not is_table(data) and (known or masked)
    check = _Check(training, axis, bands, name_of(data, "the data"), may_be_dark)
    if is_table(data):
        rows = np.arange(len(data)) if rows is None else rows
        sample = np.asarray(data.data[rows[:: len(rows) // TABLE_SAMPLE + 1]], np.float32)[:, bands]
    elif source_of(data) is None:
        return with_check(data, bands, check.mending)
    else:
        sample = sample_grid(data, bands)
    return with_bad_bands(data, check(sample), weak=bands[:0])


@dataclass(frozen=True, eq=False)
class _TrainingSpectra:
    """What a model knows of its training spectra, for data that have been through some steps."""

    axis: Axis
    needed: Indices
    """The bands of ``axis`` that the model reads."""
    examples: Floats | None
    """Training spectra on those bands, unless they were stored after further steps."""
    to_compared: Chain
    """From those bands to where the data can be compared with training."""
    expected: Expected | None


@lru_cache(maxsize=8)
def _training_at(model: "Model", stage: int) -> _TrainingSpectra:
    preparation, steps = model.preparation, model.recipe.steps
    compared = max(stage, model.example_stage)

    def from_stage(start: int) -> tuple[Indices, Chain]:
        chain, _ = bind_all(steps[start:compared], preparation.axis_at(start))
        return chain.restricted(preparation.spectra(compared)[0])

    inputs, chain = from_stage(model.example_stage)
    examples = chain(model.examples[:, inputs])
    expected = Expected.like(examples, as_measured=all(s.keeps_kind for s in steps[:compared]))
    if expected is not None and expected.as_measured and model.level is not None:
        expected = replace(expected, level=model.level)
    needed, to_compared = from_stage(stage)
    same_stage = examples if compared == stage else None
    return _TrainingSpectra(preparation.axis_at(stage), needed, same_stage, to_compared, expected)


@dataclass(frozen=True, eq=False)
class _Check:
    """The check of a sample of the ``bands`` that a model reads from data on ``axis``."""

    training: _TrainingSpectra
    axis: Axis
    bands: Indices
    name: str
    may_be_dark: bool

    def __call__(self, sample: Floats) -> Indices:
        """Return the bands that hold nothing of use, or refuse the sample."""
        training, good = self.training, self.axis.good.copy()
        useless = self.bands[self._useless(sample) & good[self.bands]]
        good[useless] = False
        if not good[self.bands].all():
            spectra = np.full((len(sample), len(good)), np.nan, np.float32)
            spectra[:, self.bands] = sample
            sample = match_bands(training.axis, training.needed, replace(self.axis, good=good))(
                spectra
            )
        if training.expected is not None:
            expected = replace(training.expected, may_be_dark=self.may_be_dark)
            if (doubt := doubt_about(training.to_compared(sample), expected)) is not None:
                raise ImplausibleError(
                    f"The model was trained on other values than those of {self.name}: they {doubt}"
                )
        return useless

    def mending(self, sample: Floats) -> Callable[[Array], Array] | None:
        """Check a sample, and return what fills in the useless bands of a block, if any are."""
        if not len(useless := self(sample)):
            return None
        good = self.axis.good & ~np.isin(np.arange(len(self.axis)), useless)
        return partial(
            _bridged, useless, match_bands(self.axis, useless, replace(self.axis, good=good))
        )

    def _useless(self, sample: Floats) -> Flags:
        """Mark bands that are empty, or far off the scale, where they were not in training."""
        sample = sample[np.isfinite(sample).any(axis=1)]
        empty = np.asarray(np.isnan(sample).all(axis=0))
        if len(sample) < FEWEST_PIXELS:
            return empty & bool(len(sample))
        odd = np.count_nonzero(sample, axis=0) == 0
        if (examples := self.training.examples) is not None:
            odd &= examples.any(axis=0)
            odd |= (np.abs(sample) > 10 * np.abs(examples).max()).mean(axis=0) > 0.5
        # More than a few are not dead bands, but another scale or material.
        return empty | odd if odd.sum() <= min(LONGEST_BRIDGE, len(odd) // 4) else empty


def _bridged(bands: Indices, bridge: Callable[[Floats], Floats], block: Array) -> Array:
    result = block.copy()
    spectra = block.reshape(len(block), -1).T.astype(np.float32)
    result[bands] = bridge(spectra).T.reshape(len(bands), *block.shape[1:])
    return result


def _without_own_steps(model: "Model", data: xr.DataArray) -> xr.DataArray:
    """Data that were resampled, or turned into absorbance, for the model count as unprocessed."""
    history = History.of(data)
    first = history.steps[:1]
    if not first or first == model.recipe.steps[:1]:
        return data
    attrs = data.attrs
    if isinstance(first[0], Absorbance) and first[0] not in model.recipe.steps:
        if kind_of(data) not in (None, "reflectance"):
            return data
        attrs = with_kind(attrs, "absorbance")
    elif not isinstance(first[0], Resample):
        return data
    later = History(history.steps[1:], first[0].bind(history.original_axis)[1])
    return _without_own_steps(
        model, data.drop_attrs(deep=False).assign_attrs(later.replacing(attrs))
    )


def _of_kind(trained: Kind | None, data: xr.DataArray) -> xr.DataArray:
    given = kind_of(data)
    if trained is None or given is None or trained == given:
        return data
    if {trained, given} == {"reflectance", "absorbance"} and "steps" not in data.attrs:
        axis = Axis.of(data)
        change = Absorbance().bind(axis)[0] if given == "reflectance" else Elementwise(_reflectance)
        return transformed(data, Chain((change,)), axis, with_kind(data.attrs, trained))
    if given in ("counts", "radiance") and trained not in ("counts", "radiance"):
        remedy = _CALIBRATE
    elif trained in ("counts", "radiance"):
        remedy = f"Give it the {trained}, or train on calibrated data."
    else:
        remedy = "Give it the unprocessed data, which it converts itself."
    name = name_of(data, "the data")
    raise DataError(f"The model was trained on {trained}, but {name} holds {given}. {remedy}")


def _reflectance(absorbance: Floats) -> Floats:
    with np.errstate(over="ignore"):
        return 10**-absorbance
