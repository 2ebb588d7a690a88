"""What GDAL, QGIS and ArcGIS note beside an image: its .msk mask, and what is in its .aux.xml."""

import os
import struct
from html import escape
from pathlib import Path
from xml.etree import ElementTree

from napari_hsi.core.errors import FileError
from napari_hsi.core.files import write_text
from napari_hsi.core.legend import Legend
from napari_hsi.io.stored import Stored, reading

MAX_AUX_BYTES = 64 * 2**20
_TABLE_FIELDS = ("Value", 0, 5), ("Class", 2, 2), ("Red", 0, 6), ("Green", 0, 7), ("Blue", 0, 8)
"""Each with GDAL's codes for its type and its use."""


def read_sidecars(stored: Stored, images: list[Path]) -> list[int]:
    """Add the no data of the images that hold the bands in turn, and return their alpha bands."""
    count = stored.source.shape[0]
    each, values, alphas = count // len(images), {}, []
    for number, image in enumerate(images):
        bands = range(number * each, (number + 1) * each)
        if mask := _beside(image, ".msk"):
            _read_mask(stored, mask, bands)
        if aux := _beside(image, ".aux.xml"):
            with reading(aux):
                for band, element in _bands_in(aux, bands):
                    if (value := _no_data_of(element)) is not None:
                        values[band] = value
                    if element.findtext("ColorInterp", "").lower() == "alpha":
                        alphas.append(band)
    # GDAL repeats the file's own value there.
    if set(values.values()) != {stored.nodata}:
        stored.missing.add_values(values, count)
    return alphas


def write_class_names(image: Path, legend: Legend) -> None:
    """Write the .aux.xml from which GDAL, QGIS and ArcGIS take the names of a map's classes."""
    names = (legend.name_of.get(value, "") for value in range(max(legend.values, default=0) + 1))
    categories = "".join(f"<Category>{_xml_text(name)}</Category>" for name in names)
    band = f"<CategoryNames>{categories}</CategoryNames>\n{attribute_table(legend)}"
    text = f'<PAMDataset>\n<PAMRasterBand band="1">\n{band}\n</PAMRasterBand>\n</PAMDataset>\n'
    write_text(f"{image}.aux.xml", text)


def attribute_table(legend: Legend) -> str:
    """Return the classes as GDAL's raster attribute table."""
    fields = "".join(
        f'<FieldDefn index="{index}"><Name>{name}</Name><Type>{kind}</Type>'
        f"<Usage>{usage}</Usage></FieldDefn>"
        for index, (name, kind, usage) in enumerate(_TABLE_FIELDS)
    )
    rows = []
    for index, (value, name) in enumerate(legend.name_of.items()):
        cells = value, _xml_text(name), *bytes.fromhex(legend.colors[index][1:])
        rows.append(f'<Row index="{index}">{"".join(f"<F>{cell}</F>" for cell in cells)}</Row>')
    tag = "GDALRasterAttributeTable"
    return f'<{tag} tableType="thematic">{fields}{"".join(rows)}</{tag}>'


def _xml_text(text: str) -> str:
    return escape("".join(letter if letter.isprintable() else " " for letter in text), False)


def _beside(image: Path, ending: str) -> Path | None:
    names = (f"{image}{ending}", f"{image}{ending.upper()}")
    return next((Path(name) for name in names if os.path.isfile(name)), None)  # noqa: PTH113


def _read_mask(stored: Stored, path: Path, bands: range) -> None:
    from napari_hsi.io.tiff.source import pages_of, source_of_pages

    with reading(path):
        mask = source_of_pages([path], pages_of(path))
    if mask.shape[1:] != stored.source.shape[1:] or mask.shape[0] not in (1, len(bands)):
        raise FileError(
            f"The mask {path} has (bands, lines, samples) {mask.shape}, but its image has "
            f"{(len(bands), *stored.source.shape[1:])}. Delete it if it is of an older file."
        )
    stored.missing.add_mask(mask, bands, stored.source.shape[0])
    stored.files.append(path)


def _bands_in(aux: Path, bands: range) -> list[tuple[int, ElementTree.Element]]:
    if (size := aux.stat().st_size) > MAX_AUX_BYTES:
        raise FileError(f"{aux} has {size:,} bytes; the limit is {MAX_AUX_BYTES:,}. Delete it.")
    text = aux.read_bytes()
    # Most hold only statistics, which are slow to parse.
    if b"<NoDataValue" not in text and b">Alpha<" not in text:
        return []
    root = ElementTree.fromstring(text.decode("utf-8-sig", errors="replace"))
    numbered = ((int(band.get("band", 0)), band) for band in root.iterfind("PAMRasterBand"))
    return [(bands[number - 1], band) for number, band in numbered if 0 < number <= len(bands)]


def _no_data_of(band: ElementTree.Element) -> float | None:
    if (element := band.find("NoDataValue")) is None or not element.text:
        return None
    if exact := element.get("le_hex_equiv"):
        return float(struct.unpack("<d", bytes.fromhex(exact))[0])
    return float(element.text.replace(",", "."))
