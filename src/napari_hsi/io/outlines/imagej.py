"""ImageJ's and Fiji's selections: one .roi file, or the ROI Manager's .zip of them."""

from collections.abc import Mapping
from typing import Any

from roifile import ROI_SUBTYPE, ROI_TYPE, ImagejRoi

from napari_hsi.io.outlines.drawing import Drawing, Polygon, ellipse, rectangle, ring, understood

_WITH_OUTLINE = (ROI_TYPE.POLYGON, ROI_TYPE.FREEHAND, ROI_TYPE.TRACED)


def from_imagej(files: Mapping[str, bytes], name: str) -> Drawing:
    """Read selections by their files' stems. Lines, points and text cover nothing, and are left."""
    shapes, properties = [], []
    with understood(name, "as ImageJ's selections"):
        for stem, content in files.items():
            if polygon := _polygon(roi := ImagejRoi.frombytes(content)):
                shapes.append([polygon])
                group = {"roi_group": roi.group} if roi.group else {}
                properties.append({"name": roi.name or stem} | group)
    return Drawing(name, shapes, properties, in_pixels=True, class_field="name")


def _polygon(roi: Any) -> Polygon:
    if roi.multi_coordinates is not None:
        return [ring(points) for points in roi.coordinates(multi=True) if len(points) > 2]
    if roi.roitype in _WITH_OUTLINE:
        return [ring(roi.coordinates())]
    left, top, width, height = roi.left, roi.top, roi.right - roi.left, roi.bottom - roi.top
    if roi.subpixelrect:
        left, top, width, height = roi.xd, roi.yd, roi.widthd, roi.heightd
    if roi.roitype == ROI_TYPE.OVAL:
        return ellipse((left + width / 2, top + height / 2), (width / 2, 0), (0, height / 2))
    if roi.roitype == ROI_TYPE.RECT and roi.subtype not in (ROI_SUBTYPE.TEXT, ROI_SUBTYPE.IMAGE):
        return rectangle(left, top, left + width, top + height)
    return []
