"""The JSON of LabelMe and of COCO, which CVAT, Roboflow and Label Studio export."""

import base64
import io
import re
from collections.abc import Iterator
from typing import Any

import numpy as np

from napari_hsi.core.cube import stem_of
from napari_hsi.core.errors import DataError, some_of
from napari_hsi.core.runs import ranges
from napari_hsi.io.outlines.drawing import (
    Drawing,
    Polygon,
    ellipse,
    outline_of,
    rectangle,
    ring,
    understood,
)

_NO_AREA = ("point", "points", "line", "linestrip")
_AFTER_THE_NAME = r"([ _.-](rgb|preview|colou?r|png|jpe?g|tiff?|bmp))*(\.rf\.\w+)?"
"""What a cube's picture is called after the cube's name, by people and by Roboflow."""


def from_labelme(content: dict[str, Any], name: str) -> Drawing:
    """Read the shapes. Those of one label and group are one feature; lines and points are left."""
    found: dict[Any, tuple[list[Polygon], dict[str, Any]]] = {}
    with understood(name, "LabelMe JSON"):
        for number, shape in enumerate(content["shapes"]):
            if (kind := shape.get("shape_type") or "polygon") in _NO_AREA:
                continue
            label, group = shape["label"], shape.get("group_id")
            notes = {"group_id": group, "description": shape.get("description") or None}
            given = (shape.get("flags") or {}) | {k: v for k, v in notes.items() if v is not None}
            key = number if group is None else (label, group)
            found.setdefault(key, ([], given | {"label": label}))[0].extend(_shape(kind, shape))
        size = _size(content.get("imageHeight"), content.get("imageWidth"))
    shapes, properties = [own[0] for own in found.values()], [own[1] for own in found.values()]
    return Drawing(name, shapes, properties, in_pixels=True, size=size, class_field="label")


def from_coco(content: dict[str, Any], name: str, cube: str) -> Drawing:
    """Read the annotations of the only picture, or of the one that is named after the cube."""
    with understood(name, "COCO JSON"):
        image = _image_of(content["images"], name, cube)
        classes = {category["id"]: category["name"] for category in content["categories"]}
        own = [one for one in content["annotations"] if one["image_id"] == image["id"]]
        if not own:
            raise DataError(f"{name} has no annotation on {image['file_name']}.")
        properties = [
            (one.get("attributes") or {}) | {"label": classes[one["category_id"]]} for one in own
        ]
        shapes, size = [*map(_segments, own)], _size(image.get("height"), image.get("width"))
    return Drawing(name, shapes, properties, in_pixels=True, size=size, class_field="label")


def _size(height: Any, width: Any) -> tuple[int, int] | None:
    return (int(height), int(width)) if height and width else None


def _shape(kind: str, shape: dict[str, Any]) -> list[Polygon]:
    points = np.array(shape["points"], float)
    if kind == "circle":
        radius = np.linalg.norm(points[1] - points[0])
        return [ellipse(points[0], (radius, 0), (0, radius))]
    if kind == "mask":
        from PIL import Image

        with Image.open(io.BytesIO(base64.b64decode(shape["mask"])), formats=["PNG"]) as picture:
            return outline_of(np.asarray(picture.convert("L")), *points.min(axis=0).astype(int))
    if kind == "rectangle" and len(points) == 2:
        return [rectangle(*points.ravel())]
    if kind not in ("polygon", "rectangle", "oriented_rectangle"):
        raise ValueError(f"a shape has the unknown type {kind!r}")
    return [[ring(points)]]


def _image_of(images: list[dict[str, Any]], name: str, cube: str) -> dict[str, Any]:
    if len(images) == 1:
        return images[0]
    stems = [stem_of(image["file_name"].replace("\\", "/")).casefold() for image in images]
    own = re.escape(cube.casefold())
    # Label Studio puts a code before the name.
    for pattern in (own, rf"([0-9a-f]{{8}}-)?{own}{_AFTER_THE_NAME}"):
        found = [i for i, stem in zip(images, stems, strict=True) if re.fullmatch(pattern, stem)]
        if len(found) == 1:
            return found[0]
    raise DataError(
        f"{name} has {len(found) or 'no'} pictures named after the cube {cube!r}, and needs one. "
        f"It has {some_of([image['file_name'] for image in found or images])}."
    )


def _segments(annotation: dict[str, Any]) -> list[Polygon]:
    given = annotation.get("segmentation")
    if not given:
        left, top, width, height = map(float, annotation["bbox"])
        return [rectangle(left, top, left + width, top + height)]
    if not isinstance(given, dict):
        return [[ring(np.reshape(points, (-1, 2)))] for points in given if len(points) > 4]
    counts, (height, width) = given["counts"], given["size"]
    lengths = np.array(_unpacked(counts) if isinstance(counts, str) else counts, np.int64)
    if (lengths < 0).any() or lengths.sum() != height * width:
        raise ValueError(f"a mask's runs do not add up to its {height} x {width} pixels")
    # The runs go down the columns, and start with one of background.
    xs, ys = np.divmod(ranges((np.cumsum(lengths) - lengths)[1::2], lengths[1::2]), height)
    if not len(xs):
        return []
    mask = np.zeros((np.ptp(ys) + 1, np.ptp(xs) + 1), bool)
    mask[ys - ys.min(), xs - xs.min()] = True
    return outline_of(mask, xs.min(), ys.min())


def _unpacked(text: str) -> list[int]:
    """From the fourth on, COCO stores each length as its change from the last but one."""
    lengths: list[int] = []
    for number in _signed_numbers(text):
        lengths.append(number + lengths[-2] if len(lengths) > 2 else number)
    return lengths


def _signed_numbers(text: str) -> Iterator[int]:
    """Each letter holds five bits, lowest first, and a sixth that says whether more follow."""
    number = bits = 0
    for letter in text:
        more, digit = divmod(ord(letter) - ord("0"), 32)
        number, bits = number + (digit << bits), bits + 5
        if bits > 60:
            raise ValueError("a mask's runs are too long")
        if not more:
            yield number - (1 << bits) if digit >= 16 else number
            number = bits = 0
