"""Which columns of a table are bands, and what their headers say about them."""

import contextlib
import re
import unicodedata
from collections import Counter, defaultdict
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from napari_hsi.core.axis import Axis
from napari_hsi.core.errors import DataError
from napari_hsi.core.typing import Floats
from napari_hsi.io.units import LARGEST_MICROMETRES, YEARS, to_nanometres

SHORTEST_NM = 180
"""No camera records below this, so whole numbers that start lower are band numbers."""
LONGEST_PLAIN_NM = 3500
"""Beyond this, a number with no unit is as likely a wavenumber."""

_HEADER = re.compile(
    r"([a-zλ]{1,12}(?:[_. ][a-z]{1,12})?)?[_. -]{0,2}(\d{1,6}(?:[.,_]\d+)?(?:e\+?0?\d)?)"
    r"[_. ]{0,2}[(\[]?(nm|[μu]m|cm\^?-1|1/cm)?[)\]]?"
)
_THOUSANDS = re.compile(
    r"(?:(?<=^\d)|(?<=^\d\d))(?:[ '’](?=\d{3}(?!\d))|,(?=\d{3}\.\d)|\.(?=\d{3},\d))"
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
    indices: list[int]
    numbers: Floats
    units: list[str | None]

    @cached_property
    def counts_bands(self) -> bool:
        """Whether the headers are band numbers rather than wavelengths."""
        if any(self.units) or (self.numbers % 1).any():
            return False
        return self.numbers.min() < (300 if self.prefix in _COUNTING_PREFIXES else SHORTEST_NM)

    @cached_property
    def in_order(self) -> bool:
        """Whether the headers rise or fall, but for the few steps back where detectors overlap."""
        steps = np.sign(np.diff(self.numbers))
        return bool(abs(steps.sum()) >= 0.8 * np.count_nonzero(steps))

    @property
    def in_range(self) -> bool:
        """Whether the headers are of a size to be nm, wavenumbers or micrometres."""
        low, high = self.numbers.min(), self.numbers.max()
        micrometres = self.in_order and low >= SHORTEST_NM / 1000 and high <= LARGEST_MICROMETRES
        return bool(low >= SHORTEST_NM or micrometres or all(self.units))

    @property
    def could_be_bands(self) -> bool:
        """Whether the headers look like band numbers or wavelengths, and not like a spectrum."""
        return self.in_order and (self.counts_bands or self.in_range)

    @property
    def is_usual(self) -> bool:
        """Whether bands are often headed this way, unlike leaf1 and leaf2."""
        return self.prefix in _USUAL_PREFIXES or any(self.units)

    def axis(self, where: str) -> Axis:
        """Return the axis that the headers describe, unless they leave it in doubt."""
        numbers, size = self.numbers, len(self.indices)
        _check_repeats(self, where)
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
    for index, name in enumerate(header):
        if match := _match(name) or _match_repeated(name, header):
            number = float(match[2].replace(",", ".").replace("_", "."))
            found[match[1] or ""].append((index, number, match[3]))
    families = []
    for prefix, members in found.items():
        indices, numbers, units = zip(*members, strict=True)
        if min(numbers) < 20 and max(numbers) >= SHORTEST_NM and len(set(units)) == 1:
            numbers = _with_thousands(numbers, [header[index] for index in indices])
        family = BandColumns(prefix, list(indices), np.array(numbers), list(units))
        # rep1, rep2 and SPAD502 are measurements; an unusual prefix needs more to go on.
        fewest = 1 if prefix in _USUAL_PREFIXES else 10 if family.counts_bands else 3
        if len(members) >= fewest:
            families.append(family)
    return sorted(families, key=_weight, reverse=True)


def find_bands(
    header: list[str], where: str, families: list[BandColumns] | None = None
) -> BandColumns:
    """Return the band columns, or say why there is no one answer."""
    families = families or band_families(header)
    if not families:
        raise DataError(
            f"No column of {where} is headed by a wavelength, such as 550, 550 nm or R_550. "
            f"Its header starts {', '.join(header[:4])!r:.80}. If the bands have other names, give "
            "wavelengths=. If the wavelengths run down a column, head it 'Wavelength'."
        )
    best = families[0]
    for other in families[1:]:
        alike = other.counts_bands == best.counts_bands
        if alike and 2 * len(other.indices) > len(best.indices):
            raise DataError(
                f"{where} has two sets of bands, starting at {header[best.indices[0]]!r} and "
                f"{header[other.indices[0]]!r}. Keep one set in the file."
            )
    return best


def with_unit(headers: list[str], unit: str | None) -> list[str]:
    """Add a unit to those headers that are a band without one."""
    if unit is None:
        return headers
    found = (_match(name) for name in headers)
    pairs = zip(headers, found, strict=True)
    return [f"{name.strip()} {unit}" if match and not match[3] else name for name, match in pairs]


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


def _match(name: str) -> re.Match[str] | None:
    if match := _HEADER.fullmatch(name.lower()):
        return match
    plain = unicodedata.normalize("NFKC", name).lower().replace("−", "-").strip()
    return _HEADER.fullmatch(_THOUSANDS.sub("", plain))


def _match_repeated(name: str, header: list[str]) -> re.Match[str] | None:
    """R and pandas call a second 650.5 650.5.1."""
    first, _, number = name.rpartition(".")
    return _match(first) if number.isdigit() and len(number) < 3 and first in header else None


def _with_thousands(numbers: tuple[float, ...], names: list[str]) -> tuple[float, ...]:
    """Read 1,000 as a thousand where it stands beside 990."""
    marked = [re.search(r"(?<![\d.,])[1-9]\d?[.,]\d{3}(?!\d)", name) for name in names]
    pairs = zip(numbers, marked, strict=True)
    read = tuple(round(number * 1000) if mark else number for number, mark in pairs)
    return read if min(read) >= SHORTEST_NM else numbers


def _check_repeats(bands: BandColumns, where: str) -> None:
    """Allow wavelengths that repeat where detectors overlap or through rounding, but no more."""
    counts = Counter(bands.numbers.tolist())
    repeated, times = counts.most_common(1)[0]
    if times == 1:
        return
    steps = np.diff(bands.numbers)
    rounded = len(counts) > 1 and np.abs(steps).max() <= 1 and bands.numbers.min() >= SHORTEST_NM
    if bands.counts_bands or (2 * len(counts) <= len(bands.indices) and not rounded):
        raise DataError(
            f"{times} bands of {where} are headed {repeated:g}, as if it had several sets of "
            "bands. Keep one set in the file, under a header that names each band."
        )


def _weight(family: BandColumns) -> float:
    return len(family.indices) * (0.2 if family.counts_bands else 1)


def _stands_apart(numbers: Floats) -> bool:
    """Say whether the first header is a year or the like that happens to stand by the bands."""
    if len(numbers) < 3 or numbers[0] % 1:
        return False
    if len(numbers) < 6:
        # So few bands may lie anywhere, but they do not start with a year and then go back.
        steps = np.sign(np.diff(numbers))
        return bool(YEARS[0] <= numbers[0] <= YEARS[1] and (steps[1:] == -steps[0]).all())
    rest, steps = numbers[1:], np.diff(np.sort(numbers))
    if np.ptp(steps) < steps.min() / 2:
        return False
    jump, onward = rest[0] - numbers[0], np.sign(np.diff(rest))
    backwards = (onward == -np.sign(jump)).all()
    return bool(abs(jump) > np.ptp(rest) * (0.5 if backwards else 1))


def _check_plain_numbers(bands: BandColumns, where: str) -> None:
    low, high = bands.numbers.min(), bands.numbers.max()
    if not bands.in_range:
        raise DataError(
            f"The first row of {where} runs from {low:g} to {high:g}, which are not wavelengths. "
            "Add a header row that names each band."
        )
    if high > LONGEST_PLAIN_NM:
        raise DataError(
            f"The bands of {where} run to {high:g}, which could be nm or wavenumbers. "
            f"Add the unit ('{high:g} nm' or '{high:g} cm-1'; over a column of them, a heading "
            "'nm' or 'cm-1'), or give wavelengths=."
        )
