"""Which columns of a table are bands, and what their headers say about them."""

import contextlib
import re
from collections import Counter, defaultdict
from dataclasses import dataclass

import numpy as np

from napari_hsi.core.axis import Axis
from napari_hsi.core.errors import DataError
from napari_hsi.core.typing import Floats
from napari_hsi.io.units import LARGEST_MICROMETRES, to_nanometres

SHORTEST_NM = 180
"""Air absorbs shorter light, so whole numbers that start below this count bands."""
LONGEST_PLAIN_NM = 3500
"""Beyond this, a number with no unit is as likely a wavenumber."""

_HEADER = re.compile(
    r"([a-zλ]{1,12}(?:[_. ][a-z]{1,12})?)?[_. -]{0,2}(\d{1,6}(?:[.,_]\d+)?(?:e\+?0?\d)?)"
    r"[_. ]{0,2}[(\[]?(nm|[µμu]m|cm\^?-1|1/cm)?[)\]]?"
)
_COUNTING_PREFIXES = {"b", "band", "ch", "channel", "v"}
_USUAL_PREFIXES = _COUNTING_PREFIXES | {
    *("", "x", "r", "a", "t", "w", "wl", "wv", "wvl", "nm", "λ", "wave", "wavelength"),
    *("ref", "refl", "reflectance", "abs", "spc", "nir"),
}


@dataclass(frozen=True)
class BandColumns:
    """The columns whose headers are numbers written one way, such as R_550 and R_560."""

    prefix: str
    places: list[int]
    numbers: Floats
    units: list[str | None]

    @property
    def counts_bands(self) -> bool:
        """Whether the headers are band numbers rather than wavelengths."""
        if any(self.units) or (self.numbers % 1).any():
            return False
        return self.numbers.min() < (300 if self.prefix in _COUNTING_PREFIXES else SHORTEST_NM)

    @property
    def in_order(self) -> bool:
        """Whether the headers rise or fall, but for the few steps back where detectors overlap."""
        return bool(abs(np.sign(np.diff(self.numbers)).sum()) >= 0.8 * (len(self.numbers) - 1))

    def axis(self, where: str) -> Axis:
        """Return the axis that the headers describe, unless they leave it in doubt."""
        numbers, size = self.numbers, len(self.places)
        repeated, times = Counter(numbers.tolist()).most_common(1)[0]
        if times > 1:
            raise DataError(
                f"{times} columns of {where} are headed {repeated:g}. "
                "The row above the spectra must name each band once."
            )
        if self.counts_bands:
            return Axis.make(size, band=numbers + (numbers.min() == 0))
        units = set(filter(None, self.units))
        if len(units) > 1:
            pairs = zip(numbers, self.units, strict=True)
            return Axis.make(size, [to_nanometres(number, unit) for number, unit in pairs])
        for end in (0, -1):
            if not self.units[end] and _stands_apart(numbers if end == 0 else numbers[::-1]):
                raise DataError(
                    f"The column {numbers[end]:g} of {where} lies far from the other bands. "
                    f"Rename it if it is no band, or else head it '{numbers[end]:g} nm'."
                )
        if not units:
            _check_plain_numbers(self, where)
        return Axis.make(size, to_nanometres(numbers, units.pop() if units else None))


def band_families(header: list[str]) -> list[BandColumns]:
    """Return each set of columns that could be the bands, the likeliest first."""
    found = defaultdict(list)
    for place, name in enumerate(header):
        if match := _HEADER.fullmatch(name.lower().replace("\xa0", " ")):
            number = float(match[2].replace(",", ".").replace("_", "."))
            found[match[1] or ""].append((place, number, match[3]))
    families = []
    for prefix, members in found.items():
        places, numbers, units = zip(*members, strict=True)
        family = BandColumns(prefix, list(places), np.array(numbers), list(units))
        # rep1, rep2 and SPAD502 are measurements; an unusual prefix needs more to go on.
        fewest = 1 if prefix in _USUAL_PREFIXES else 10 if family.counts_bands else 3
        if len(members) >= fewest:
            families.append(family)
    return sorted(families, key=_weight, reverse=True)


def find_bands(header: list[str], where: str) -> BandColumns:
    """Return the band columns, or say why there is no one answer."""
    families = band_families(header)
    if (not families or families[0].counts_bands) and any(
        re.match(r"wave ?(length|number)s?\b|(nm|wl|wvl)$", name.lower()) for name in header
    ):
        raise DataError(
            f"{where} has its wavelengths down a column. Transpose it: one sample a row, "
            "one band a column."
        )
    if not families:
        raise DataError(
            f"No column of {where} is headed by a wavelength, such as 550, 550 nm or R_550. "
            f"Its header starts {', '.join(header[:4])!r:.80}."
        )
    best = families[0]
    for other in families[1:]:
        alike = other.counts_bands == best.counts_bands
        if alike and 2 * len(other.places) > len(best.places):
            raise DataError(
                f"{where} has two sets of bands, starting at {header[best.places[0]]!r} and "
                f"{header[other.places[0]]!r}. Keep one set in the file."
            )
    return best


def band_headers(axis: Axis) -> list[str]:
    """Return the plainest headers that read back as this axis."""
    if axis.wavelengths is None:
        return [f"band_{number}" for number in axis.band]
    plain = [np.format_float_positional(value, trim="-") for value in axis.wavelengths]
    with contextlib.suppress(DataError):
        read = find_bands(plain, "").axis("").wavelengths
        if read is not None and np.array_equal(read, axis.wavelengths):
            return plain
    return [f"{name} nm" for name in plain]


def _weight(family: BandColumns) -> float:
    return len(family.places) * (0.2 if family.counts_bands else 1)


def _stands_apart(numbers: Floats) -> bool:
    """Say whether the first header is a year or the like that happens to stand by the bands."""
    if len(numbers) < 6 or numbers[0] % 1:
        return False
    rest, steps = numbers[1:], np.diff(np.sort(numbers))
    if np.ptp(steps) < steps.min() / 2:
        return False
    jump, onward = rest[0] - numbers[0], np.sign(np.diff(rest))
    backwards = (onward == -np.sign(jump)).all()
    return bool(abs(jump) > np.ptp(rest) * (0.5 if backwards else 1))


def _check_plain_numbers(bands: BandColumns, where: str) -> None:
    low, high = bands.numbers.min(), bands.numbers.max()
    micrometres = bands.in_order and low >= SHORTEST_NM / 1000 and high <= LARGEST_MICROMETRES
    if low < SHORTEST_NM and not micrometres:
        raise DataError(
            f"The first row of {where} runs from {low:g} to {high:g}, which are not wavelengths. "
            "Add a header row that names each band."
        )
    if high > LONGEST_PLAIN_NM:
        raise DataError(
            f"The headers of {where} run to {high:g}, which could be nm or wavenumbers. "
            f"Add the unit ('{high:g} nm' or '{high:g} cm-1'), or give wavelengths=."
        )
