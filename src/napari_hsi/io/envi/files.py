"""Which ENVI header goes with which data file."""

from pathlib import Path

from napari_hsi.core.errors import FileError, some_of
from napari_hsi.core.source import Source
from napari_hsi.io.envi.header import Header, read_header
from napari_hsi.io.folders import list_folder
from napari_hsi.io.stored import TIFF_SUFFIXES, reading

DATA_SUFFIXES = (".img", ".raw", ".dat", ".bil", ".bip", ".bsq", ".hyspex", ".bin", ".sli", ".spec")
_NEVER_DATA = {
    *(".hdr", ".png", ".jpg", ".jpeg", ".bmp", ".tif", ".tiff", ".txt", ".csv", ".tsv", ".xlsx"),
    *(".xml", ".json", ".geojson", ".log", ".sta", ".enp", ".ovr", ".roi", ".lcf", ".times"),
    *(".nav", ".kml", ".prj", ".zip", ".gz", ".mat", ".npy", ".nc", ".h5", ".zarr", ".toml"),
    *(".hsi", ".html", ".pdf", ".md", ".bak", ".btf", ".tfw", ".pgw", ".wld", ".msk", ".aux"),
}


def is_header_name(path: Path) -> bool:
    """Say whether a path ends in .hdr."""
    return path.suffix.lower() == ".hdr"


def header_of(data: Path) -> Path | None:
    """Return the header of a data file: ``name.ext.hdr`` if it is there, else ``name.hdr``."""
    folder = list_folder(data.parent)
    if not folder.has_headers:
        return None
    name = folder.find(f"{data.name}.hdr")
    if name is None and (_may_be_data(data) or is_tiff_name(data)):
        name = folder.find(f"{data.stem}.hdr")
    if name is None or (is_tiff_name(data) and not _describes_tiff(data.with_name(name), data)):
        return None
    return data.with_name(name)


def is_tiff_name(path: Path) -> bool:
    """Say whether a path ends as a TIFF's does."""
    return path.suffix.lower() in TIFF_SUFFIXES


def says_tiff(header: Header) -> bool:
    """Say whether a header calls its data a TIFF."""
    return "tiff" in header.fields.get("file type", "").lower()


def data_files_of(header: Path) -> list[Path]:
    """Return the files that a header may describe."""
    folder = list_folder(header.parent)
    named = map(header.with_name, folder.with_stem(header.stem))
    return [path for path in named if header_of(path) == header and path.is_file()]


def data_file_of(header: Path, size: int) -> Path:
    """Return the data file of a header that calls for ``size`` bytes, unless it is a TIFF."""
    header = header.with_name(list_folder(header.parent).find(header.name) or header.name)
    files = data_files_of(header)
    fitting = [path for path in files if path.stat().st_size == size]
    usual = [p for p in files if p.suffix.lower() in DATA_SUFFIXES or p.name == header.stem]
    tiffs = [path for path in files if is_tiff_name(path)]
    files = tiffs or [path for path in fitting if path in usual] or fitting or usual or files
    if not files:
        raise FileError(
            f"The data file of {header} is missing. Put it beside the header, "
            f"as {header.stem} or with an extension such as .img or .raw."
        )
    if len(files) > 1:
        names = some_of([path.name for path in files])
        raise FileError(f"{header} could describe any of {names}. Open the data file instead.")
    return files[0]


def _describes_tiff(path: Path, tiff: Path) -> bool:
    """Tell a TIFF's own header from that of the raw file of which the TIFF is a picture or copy."""
    try:
        header = read_header(path)
    except FileError:
        return False
    claimed = says_tiff(header) or path.stem.casefold() == tiff.name.casefold()
    if not claimed and _has_raw_data(path):
        return False
    from napari_hsi.io.tiff.reader import is_ours, read_tiff

    try:
        with reading(tiff):
            # What we write describes itself, so a header beside it is of an older file.
            return not is_ours(tiff) and (claimed or _fits(header, read_tiff([tiff]).source))
    except FileError:
        return claimed


def _has_raw_data(header: Path) -> bool:
    named = map(header.with_name, list_folder(header.parent).with_stem(header.stem))
    return any(_may_be_data(p) and p.is_file() and header_of(p) == header for p in named)


def _fits(header: Header, source: Source) -> bool:
    from napari_hsi.io.envi.reader import DATA_TYPES

    shape = tuple(map(header.integer, ("bands", "lines", "samples")))
    return shape == source.shape and DATA_TYPES.get(header.integer("data type")) == source.dtype


def _may_be_data(path: Path) -> bool:
    # In "leaf.2", the number is part of the name.
    return path.suffix.lower() not in _NEVER_DATA and not path.suffix[1:].isdigit()
