"""The settings of a recipe's feature space."""

from napari_hsi.spectra.features import Curve, Differences, Extrema, Features, Signs

__all__ = ["Curve", "Differences", "Extrema", "Features", "Signs"]
