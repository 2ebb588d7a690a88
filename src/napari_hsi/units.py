"""The settings of a recipe's unit, which is what gets a class."""

from napari_hsi.regions.objects import Objects, Pixels, Unit, WholeImage

__all__ = ["Objects", "Pixels", "Unit", "WholeImage"]
