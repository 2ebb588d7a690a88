"""What a model uses, and which samples do not fit it."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import xarray as xr

from napari_hsi.core.arguments import checked
from napari_hsi.core.errors import DataError
from napari_hsi.core.table import as_table, columns_of, label_columns
from napari_hsi.core.typing import Array, Floats
from napari_hsi.predict.latent import Latent
from napari_hsi.predict.linear import LinearPredictor
from napari_hsi.predict.on_tables import on_table
from napari_hsi.predict.scorer import Scorer
from napari_hsi.predict.stacked import parts_of
from napari_hsi.predict.target import Values
from napari_hsi.spectra.transform import Linear, Pick

if TYPE_CHECKING:
    from napari_hsi.predict.model import Model
else:
    Model = Any  # these are its methods, so it imports them


@checked
def coefficients(model: Model) -> xr.DataArray:
    """Return the weight of each band in a linear model, in the units of the input.

    Scaling, smoothing and derivatives are folded in. After a step that is not linear, such as
    SNV, the weights are on its result, as the attribute ``applies_to`` says.

    Returns
    -------
    xarray.DataArray
        By wavelength, with a row for each class or each of several values. The spectrum
        times these, plus the coordinate ``intercept``, is the prediction.

    Examples
    --------
    >>> import napari_hsi as hsi
    >>> kernels = hsi.samples.kernel_table()
    >>> weights = hsi.train("pls", kernels).coefficients()
    >>> weights.dims
    ('wavelength',)
    """
    preparation, every = model.preparation, parts_of(model.predictor)
    parts = [part for part in every if isinstance(part, LinearPredictor) and not part.pairwise]
    if len(parts) < len(every):
        raise DataError(
            "Only a linear model, such as pls, pls-da or lda, has coefficients. For any other, "
            "use hsi.band_importance."
        )
    for stage in range(len(model.recipe.steps) + 1):
        axis = preparation.axis_at(stage)
        scorer = model.scorer(axis, stage, preparation.scale)
        if all(isinstance(part, Linear | Pick) for part in scorer.features.parts):
            break
    else:
        raise DataError(
            "The recipe's features are not linear in the spectrum, so it has no coefficients."
        )
    # A linear transform is known by what it makes of 0 and of each band alone.
    images = scorer.features(np.vstack([np.zeros(len(scorer.bands)), np.eye(len(scorer.bands))]))
    found = np.hstack([(images - part.centre) @ part.weights + part.bias for part in parts])
    found = model.rule.corrected(found) / model.target.score_gain
    weights = np.zeros((found.shape[1], len(axis)))
    weights[:, scorer.bands] = (found[1:] - found[0]).T
    result = xr.DataArray(weights, axis.coords(), ("target", "wavelength"), "coefficients")
    done = model.recipe.steps[:stage]
    attrs = {
        "applies_to": f"spectra after {', '.join(step.name for step in done)}"
        if done
        else "the input"
    }
    result = result.assign_coords(intercept=("target", found[0])).assign_attrs(attrs)
    if model.legend.names:
        return result.rename(target="class").assign_coords({"class": list(model.legend.names)})
    return by_target(model, result)


@checked
def vip(model: Model) -> xr.DataArray:
    """Return each band's variable importance in projection; above 1 is important.

    Chong and Jun (2005), Chemometrics and Intelligent Laboratory Systems 78, 103-112.

    Returns
    -------
    xarray.DataArray
        By wavelength, with a row for each of several values.

    Examples
    --------
    >>> import napari_hsi as hsi
    >>> kernels = hsi.samples.kernel_table()
    >>> vip = hsi.train("pls", kernels).vip()
    >>> round(float((vip**2).mean()), 3)
    1.0
    """
    if not all(len(latent.vip) for latent in _latents(model)):
        raise DataError("Only pls and pls-da have VIP. For any other, use hsi.band_importance.")
    return _by_feature(model, [latent.vip for latent in model.latents], "vip")


@checked
def loadings(model: Model) -> xr.DataArray:
    """Return the loadings of PLS or SIMCA, or for another regression those of PCA.

    Returns
    -------
    xarray.DataArray
        (component, wavelength), of the spectra after the steps and scaling.

    Examples
    --------
    >>> import napari_hsi as hsi
    >>> kernels = hsi.samples.kernel_table()
    >>> hsi.train("pls", kernels).loadings().dims
    ('component', 'wavelength')
    """
    return _by_feature(
        model, _padded([latent.loadings.T for latent in _latents(model)]), "loadings"
    )


@checked
def component_scores(model: Model, table: xr.DataArray) -> xr.DataArray:
    """Return each sample's scores on the components of ``loadings``.

    Parameters
    ----------
    table
        Any spectra that the model can predict.

    Returns
    -------
    xarray.DataArray
        (sample, component), with the table's columns.

    Examples
    --------
    >>> import napari_hsi as hsi
    >>> kernels = hsi.samples.kernel_table()
    >>> hsi.train("pls", kernels).scores(kernels).dims
    ('sample', 'component')
    """
    rows = on_table(model, Scorer.feature_rows, table := as_table(table))
    values = _padded([latent.scores(rows).T for latent in _latents(model)])
    coords = {name: ("sample", column) for name, column in columns_of(table).items()}
    result = xr.DataArray(values, coords, ("target", "component", "sample"), "scores")
    return by_target(model, _numbered(result).transpose("sample", ...))


@checked
def diagnostics(model: Model, table: xr.DataArray) -> pd.DataFrame:
    """Find the samples that do not fit the model.

    The limits are set so that a clean table has an outlier in about one case of ten. Gross
    outliers take no part in setting them, so several cannot hide each other.

    Parameters
    ----------
    table
        The training table, or new spectra.

    Returns
    -------
    pandas.DataFrame
        For each row and target: Hotelling's ``t2`` and the residual ``q`` with their limits,
        the ``leverage``, any ``residual`` of the value, ``outlier``, and what is ``beyond``
        its limit.

    Examples
    --------
    >>> import napari_hsi as hsi
    >>> kernels = hsi.samples.kernel_table()
    >>> found = hsi.train("pls", kernels).diagnostics(kernels)
    >>> list(found[["t2", "q", "outlier"]])
    ['t2', 'q', 'outlier']
    """
    table, latents = as_table(table), _latents(model)
    rows, columns = on_table(model, Scorer.feature_rows, table), columns_of(table)
    frames = []
    for latent, name, residuals in zip(
        latents, _names(model), _residuals(model, table), strict=True
    ):
        (t2, q), (t2_limit, q_limit, residual_limit, _) = latent.distances(rows), latent.limits
        frame = pd.DataFrame(columns, pd.RangeIndex(len(table), name="row")).assign(
            target=name,
            t2=t2,
            q=q,
            t2_limit=t2_limit,
            q_limit=q_limit,
            leverage=latent.leverage(rows),
        )
        beyond = {"T²": t2 > t2_limit, "Q": q > q_limit}
        if model.rule.floor is not None:
            beyond = {"T² and Q together": t2 / t2_limit + q / q_limit > 1}
        if residuals is not None:
            frame = frame.assign(residual=residuals, residual_limit=residual_limit)
            beyond["residual"] = np.abs(residuals) > residual_limit
        names = np.array(list(beyond))
        causes = [", ".join(names[flags]) for flags in np.transpose(list(beyond.values()))]
        frames.append(frame.assign(outlier=np.any(list(beyond.values()), axis=0), beyond=causes))
    return pd.concat(frames)


def by_target(model: Model, values: xr.DataArray) -> xr.DataArray:
    """Name the entries of the dimension "target", or drop it if there is one."""
    named = values.assign_coords(target=_names(model))
    return named.squeeze("target").drop_vars("target") if named.sizes["target"] == 1 else named


def _names(model: Model) -> list[str]:
    if isinstance(model.target, Values):
        return list(model.target.names)
    return ["class"] if model.rule.floor is None else list(model.legend.names)


def _latents(model: Model) -> tuple[Latent, ...]:
    if not model.latents:
        raise DataError(
            "This model keeps no components. Regressions, pls-da and simca do, if they were "
            "trained with version 0.2 or later. Any model has unfamiliarity."
        )
    return model.latents


def _residuals(model: Model, table: xr.DataArray) -> list[Floats | None]:
    """Return the predicted less the measured values, of each target that the table has."""
    if not isinstance(model.target, Values):
        return [None] * len(model.latents)
    columns = columns_of(table)
    if model.target.n_outputs == 1 and "label" in columns and len(label_columns(table)) == 1:
        columns[model.target.names[0]] = columns["label"]
    predicted = model.target.columns(on_table(model, Scorer.answers, table))
    return [
        found - Values.encode({name: columns[name]})[1] if name in columns else None
        for name, found in zip(model.target.names, predicted.T, strict=True)
    ]


def _padded(each: list[Floats]) -> Floats:
    """Stack arrays whose first dimensions differ, since each target has its own size."""
    most = max(map(len, each))
    return np.array(
        [np.pad(own, [(0, most - len(own)), (0, 0)], constant_values=np.nan) for own in each]
    )


def _numbered(values: xr.DataArray) -> xr.DataArray:
    return values.assign_coords(component=np.arange(1, values.sizes["component"] + 1))


def _by_feature(model: Model, each: "Array | list[Floats]", name: str) -> xr.DataArray:
    values, is_spectrum = np.array(each), model.recipe.features is None
    coords = model.preparation.bands.coords() if is_spectrum else {}
    dims = [*["target", "component"][: values.ndim - 1], "wavelength" if is_spectrum else "feature"]
    result = xr.DataArray(values, coords, dims, name)
    return by_target(model, _numbered(result) if values.ndim > 2 else result)
