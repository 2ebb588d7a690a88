"""Words that stand beside the bands: "Wavelength (nm)", "Band", or what the values are."""

import re

_UNITS = {
    "nm": r"nm|nanomet(?:er|re)s?",
    "um": r"[µμu]m(?![a-z])|microns?|micromet(?:er|re)s?",
    "cm-1": r"cm ?(?:\^?[-−]1|⁻¹|\.1)|1/cm|wave[ _]?numbers?|wellenzahl(?:en)?",
}
_ANY_UNIT = "|".join(_UNITS.values())
_WAVELENGTH = (
    r"(?:(?:band|cent(?:er|re|ral))[ _.]?)?(?:wave[ _]?lengths?|wave|wvl?|wl|lambda|λ)"
    r"|band[ _.]?cent(?:er|re)s?|wellenl(?:ä|ae)ngen?|longueur d.onde|longitud de onda"
    r"|lunghezza d.onda|comprimento de onda|golflengte|波长|波長|длина волны"
)
_AROUND = r"[\W_]*"
_WAVELENGTHS = re.compile(
    rf"{_AROUND}(?:{_WAVELENGTH}|{_ANY_UNIT}|x)?(?:{_AROUND}(?:in )?(?:{_ANY_UNIT}))?{_AROUND}"
)
_BAND_NUMBERS = re.compile(r"(?:bands?|channels?|pixels?|index)(?:[ _.]?(?:no\.?|number|index|#))?")
_WIDTHS = re.compile(rf"(?:fwhm|band[ _]?widths?)(?:{_AROUND}(?:{_ANY_UNIT}))?{_AROUND}")
_QUANTITY = re.compile(
    r"(?:[^\w%]|%|refl(?:ect(?:ance|ion)?)?|abs(?:orbance)?|trans(?:mittance|mission)?|radiance"
    r"|intensity|counts?|values?|percent|dn|a\.?u|log ?\(?1/r|(?<![a-z])[rty](?![a-z]))++"
)


def names_wavelengths(cell: str) -> bool:
    """Say whether a heading is a word for wavelengths or wavenumbers, or their unit."""
    text = _plain(cell)
    return len(re.sub(r"[\W_x]", "", text)) > 0 and _WAVELENGTHS.fullmatch(text) is not None


def unit_in(cell: str) -> str | None:
    """Return the unit that a heading for wavelengths states."""
    if not names_wavelengths(cell):
        return None
    return next((unit for unit, words in _UNITS.items() if re.search(words, _plain(cell))), None)


def names_band_numbers(cell: str) -> bool:
    """Say whether a heading is "Band", "Channel no." or the like."""
    return _BAND_NUMBERS.fullmatch(_plain(cell)) is not None


def names_widths(cell: str) -> bool:
    """Say whether a heading is a word for the widths of the bands."""
    return _WIDTHS.fullmatch(_plain(cell)) is not None


def names_quantity(cell: str) -> bool:
    """Say whether a heading only tells what was measured, as "Reflectance (%)" does."""
    text = _plain(cell)
    return re.search(r"[\w%]", text) is not None and _QUANTITY.fullmatch(text) is not None


def names_absorbance(cell: str) -> bool:
    """Say whether a heading has a word for absorbance in it."""
    return (
        re.search(r"(?<![a-z])(abs(orban(ce|z))?(?![a-z])|log ?\(?1/[rt])", _plain(cell))
        is not None
    )


def names_signal(cell: str) -> bool:
    """Say whether a heading is that of the counts which a spectrometer saves beside absorbance."""
    return re.match(r"(reference|sample) signal", _plain(cell)) is not None


def is_dash(cell: str) -> bool:
    """Say whether a cell is empty or a dash, as where a row of units has none to give."""
    return not cell.strip("-–—[]() ")


def _plain(cell: str) -> str:
    return " ".join(cell[:60].lower().split())
