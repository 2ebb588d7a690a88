"""The settings of a recipe's mask."""

from napari_hsi.regions.masks import (
    AutoMask,
    BrightnessMask,
    IndexMask,
    KMeansMask,
    LassoMask,
    LvqMask,
    Mask,
    SimilarMask,
    SpectralAngleMask,
    XMeansMask,
)

__all__ = [
    "AutoMask",
    "BrightnessMask",
    "IndexMask",
    "KMeansMask",
    "LassoMask",
    "LvqMask",
    "Mask",
    "SimilarMask",
    "SpectralAngleMask",
    "XMeansMask",
]
