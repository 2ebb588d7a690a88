"""The settings of a recipe's scaling."""

from napari_hsi.spectra.scaling import Channel, MinMax, Scaling, Standard

__all__ = ["Channel", "MinMax", "Scaling", "Standard"]
