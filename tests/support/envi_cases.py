"""Small ENVI files as cameras and people write them. Differences can be combined."""

from dataclasses import dataclass, field, replace

import numpy as np

from support.data import ORDER

LINES, SAMPLES, BANDS = 6, 5, 12
WAVELENGTHS = np.round(400.25 + 45.5 * np.arange(BANDS) + np.arange(BANDS) ** 2 / 4, 2)
COUNTS = (1100 + 2 * np.arange(BANDS * LINES * SAMPLES)).reshape(BANDS, LINES, SAMPLES)
TYPES = {1: "u1", 2: "i2", 3: "i4", 4: "f4", 5: "f8", 12: "u2", 13: "u4", 14: "i8", 15: "u8"}


def braces(items, between=", ", end=""):
    return "{" + between.join(map(str, items)) + end + "}"


@dataclass(frozen=True)
class Envi:
    """A pair of files, and what reading them must give, in the file's band order."""

    fields: dict = field(default_factory=dict)
    stored: np.ndarray = field(default_factory=COUNTS.copy)
    values: np.ndarray | None = None
    wavelengths: np.ndarray | None = field(default_factory=WAVELENGTHS.copy)
    listed: object = lambda wavelengths: wavelengths
    list_style: object = braces
    edits: tuple = ()
    encoding: str = "utf-8"
    names: tuple = ("{}.hdr", "{}.img")
    good: tuple = (True,) * BANDS

    def but(self, fields=None, edit=None, **changes):
        edits = (*self.edits, edit) if edit else self.edits
        return replace(self, fields=self.fields | (fields or {}), edits=edits, **changes)

    def write(self, folder, stem="cube"):
        """Write the files; return the header and the data file."""
        fields = dict(zip(("bands", "lines", "samples"), self.stored.shape, strict=True))
        fields |= {"data type": 12, "interleave": "bil", "byte order": 0, "wavelength units": "nm"}
        fields |= self.fields
        if self.wavelengths is not None:
            fields.setdefault("wavelength", self.list_style(self.listed(self.wavelengths)))
        text = "ENVI\n" + "".join(f"{k} = {v}\n" for k, v in fields.items() if v is not None)
        for old, new in self.edits:
            text = text.replace(old, new)
        dtype = "<>"[fields["byte order"] == 1] + TYPES.get(fields["data type"], "u2")
        order = ORDER.get(str(fields["interleave"]).lower(), ORDER["bil"])
        header, data = (folder / name.format(stem) for name in self.names)
        folder.mkdir(parents=True, exist_ok=True)
        header.write_bytes(text.encode(self.encoding))
        preamble = b"\x07" * fields.get("header offset", 0)
        data.write_bytes(preamble + self.stored.transpose(order).astype(dtype).tobytes())
        return header, data

    def check(self, cube):
        indices = np.arange(len(self.stored))
        if self.wavelengths is None:
            assert "wavelength" not in cube.coords
        else:
            indices = np.argsort(self.wavelengths, kind="stable")
            np.testing.assert_allclose(cube["wavelength"], self.wavelengths[indices], rtol=1e-9)
        values = self.stored if self.values is None else self.values
        np.testing.assert_allclose(cube, values[indices], rtol=1e-6)
        assert cube["band"].values.tolist() == (indices + 1).tolist()
        assert cube["good_band"].values.tolist() == [self.good[index] for index in indices]


_HOLED = np.where(COUNTS % 14 == 0, 65535, COUNTS)
_GAINS, _OFFSETS = np.round(0.001 * (1 + np.arange(BANDS)), 3), 0.5 * np.arange(BANDS) - 1
_GOOD = tuple(band not in (0, 7) for band in range(BANDS))


def _micrometres(wavelengths):
    return np.round(wavelengths / 1000, 5)


def _commas(between):
    return lambda items: braces((str(item).replace(".", ",") for item in items), between)


# One difference from each group can be had at once.
DIFFERENCES = {
    "extra text": {
        "comments": {
            "edit": ("wavelength units", ";EFL (mm) = 23\n;bands = 978\nwavelength units")
        },
        "keys in description": {"fields": {"description": "{\nComment = top\nbands = 2 }"}},
        "nested braces": {"fields": {"description": "{\nROI = {1, 2}\nbands = 2 }"}},
        "stray brace": {"fields": {"description": "{tray {3}"}},
        "long line": {"fields": {"history": "Crop<Spec>[<Int value:1>] -> " * 400}},
        "accents": {"fields": {"description": "{Äpfel, 20 °C, 30 µm}"}},
    },
    "spelling": {
        "key case": {"edit": ("wavelength =", "Wavelength =")},
        "plural": {"edit": ("wavelength =", "wavelengths =")},
        "underscores": {"edit": ("data type", "data_type")},
        "no spaces": {"edit": (" = ", "=")},
        "indented": {"edit": ("\n", "\n  ")},
        "brace on next line": {"edit": ("wavelength = {", "wavelength =\n{")},
    },
    "line ends": {"crlf": {"edit": ("\n", "\r\n")}, "cr": {"edit": ("\n", "\r")}},
    "encoding": {"bom": {"encoding": "utf-8-sig"}, "latin-1": {"encoding": "latin-1"}},
    "lists": {
        "trailing comma": {"list_style": lambda items: braces(items, end=",")},
        "leading commas": {"list_style": lambda items: braces(items, "\n,", "\n")},
        "decimal commas": {"list_style": _commas(", ")},
        "decimal and leading commas": {"list_style": _commas("\n,")},
    },
    "units": {
        "micrometres": {"fields": {"wavelength units": "Micrometers"}, "listed": _micrometres},
        "no unit": {"fields": {"wavelength units": None}},
        "unknown unit": {"fields": {"wavelength units": "Unknown"}, "listed": _micrometres},
        "wrong unit": {"fields": {"wavelength units": "Micrometers"}},
        "wavenumbers": {"fields": {"wavelength units": "Wavenumber"}, "listed": lambda w: 1e7 / w},
    },
    "axis": {
        "descending": {"wavelengths": WAVELENGTHS[::-1]},
        "duplicate": {"wavelengths": WAVELENGTHS[[0, 1, 2, 3, 4, 5, 5, 6, 7, 8, 9, 10]]},
        "overlap": {"wavelengths": WAVELENGTHS[[0, 1, 2, 3, 4, 6, 5, 7, 8, 9, 10, 11]]},
        "band names only": {
            "fields": {
                "wavelength": None,
                "band names": braces(f"{w} Nanometers" for w in WAVELENGTHS),
            }
        },
        "bare band names": {"fields": {"wavelength": None, "band names": braces(WAVELENGTHS)}},
        "none": {"fields": {"band names": braces(range(1, BANDS + 1))}, "wavelengths": None},
    },
    "interleave": {name: {"fields": {"interleave": name}} for name in ("BIL", "Bil", "bip", "bsq")},
    "type": {TYPES[code]: {"fields": {"data type": code}} for code in (3, 4, 5, 13, 14, 15)},
    "order": {"big": {"fields": {"byte order": 1}}, "no order": {"fields": {"byte order": None}}},
    "offset": {"preamble": {"fields": {"header offset": 257}}},
    "names": {
        **{end: {"names": ("{}.hdr", "{}" + end)} for end in (".raw", ".dat", ".bil", ".hyspex")},
        "no extension": {"names": ("{}.hdr", "{}")},
        "own extension": {"names": ("{}.hdr", "{}.float")},
        "double extension": {"names": ("{}.bil.hdr", "{}.bil")},
        "upper case": {"names": ("{}.HDR", "{}.IMG")},
    },
    "values": {
        "scale": {"fields": {"reflectance scale factor": 10000}, "values": COUNTS / 10000},
        "scale of zero": {"fields": {"reflectance scale factor": 0}},
        "ignore value": {
            "fields": {"data ignore value": 65535},
            "stored": _HOLED,
            "values": np.where(_HOLED == 65535, np.nan, _HOLED),
        },
        "gain and offset": {
            "fields": {"data gain values": braces(_GAINS), "data offset values": braces(_OFFSETS)},
            "values": COUNTS * _GAINS[:, None, None] + _OFFSETS[:, None, None],
        },
    },
    "bad bands": {
        "bbl": {"fields": {"bbl": braces(map(float, _GOOD))}, "good": _GOOD},
        "last left empty": {
            "fields": {"bbl": braces(map(int, _GOOD[:-1]), end=",")},
            "good": _GOOD,
        },
        "short but all good": {"fields": {"bbl": "{1, 1, 1}"}},
    },
}
