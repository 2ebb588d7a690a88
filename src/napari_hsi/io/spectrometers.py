"""Spectrometers' own files, which are recognised so that people learn what to export instead."""

import re
from pathlib import Path
from typing import NamedTuple

from napari_hsi.core.errors import FileError

_HEAD_BYTES = 512


class _Format(NamedTuple):
    name: str
    suffixes: tuple[str, ...]
    start: bytes
    """A regular expression for the first bytes, or nothing if they are not distinctive."""
    export: str


_FORMATS = (
    _Format(
        "an ASD spectrometer's file",
        (".asd",),
        rb"(ASD|as[2-9d]).*\0",
        "In ViewSpec Pro, export the reflectance as text (Process > ASCII Export)",
    ),
    _Format(
        "a Spectral Evolution spectrometer's file (SED)",
        (".sed",),
        rb"Comment:[^\n]*\nVersion:.*\nInstrument:",
        "Export the reflectance as CSV from DARWin",
    ),
    _Format(
        "a Spectra Vista or GER spectrometer's file (SIG)",
        (".sig",),
        rb"/\*\*\* Spectra Vista SIG|///GER SIGNATUR",
        "Export the reflectance as CSV from the instrument's program",
    ),
    _Format(
        "a Bruker OPUS file",
        (".opus",),  # usually they are numbered: leaf.0, leaf.1
        rb"\n\n\xfe\xfe",
        "In OPUS, save it as a data point table (.dpt), add the first line 'cm-1,absorbance'",
    ),
    _Format(
        "an SPC spectrum file",
        (".spc",),
        b"",
        "Export it as CSV or ASCII XY from GRAMS or the instrument's program",
    ),
    _Format(
        "a JCAMP-DX file",
        (".jdx", ".dx", ".jcm", ".jcamp"),
        rb"\s*(?=##).*##JCAMP.?DX",
        "Export it as CSV or ASCII XY from the instrument's program",
    ),
    _Format(
        "a Thermo OMNIC file",
        (".spa", ".spg"),
        rb"Spectral (Data|Exte) File.*\0",
        "In OMNIC, save it as CSV text",
    ),
)


def refuse_spectrometer_file(path: Path) -> None:
    """If this is a spectrometer's own file, raise a ``FileError`` that says what to export.

    Any other path passes, even one that cannot be read.
    """
    try:
        with path.open("rb") as file:
            head = file.read(_HEAD_BYTES)
    except OSError:
        return
    by_content = [one for one in _FORMATS if one.start and re.match(one.start, head, re.DOTALL)]
    by_name = [one for one in _FORMATS if path.suffix.lower() in one.suffixes]
    if found := by_content or by_name:
        raise FileError(
            f"{path.name} is {found[0].name}, which napari-hsi does not read. {found[0].export}, "
            "and open that as a table. The wavelengths may run down a column or along a row."
        )
