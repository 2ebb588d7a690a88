"""Published narrow-band indices. Those defined for broad bands use the customary wavelengths."""

from typing import NamedTuple


class IndexDefinition(NamedTuple):
    """An index's formula, who published it, and what it is."""

    formula: str
    source: str
    title: str


_CUSCUTA = "The Cuscuta paper"

_ROWS = [
    # Greenness and cover
    (
        "NDVI",
        "(R800 - R670) / (R800 + R670)",
        "Rouse et al. 1974",
        "Normalised difference vegetation index",
    ),
    (
        "NDVI-cuscuta",
        "(R827.09 - R620.29) / (R827.09 + R620.29)",
        _CUSCUTA,
        "NDVI that keeps pale parasitic stems",
    ),
    ("GNDVI", "(R800 - R550) / (R800 + R550)", "Gitelson et al. 1996", "Green NDVI"),
    ("SR", "R800 / R670", "Jordan 1969", "Simple ratio"),
    (
        "RDVI",
        "(R800 - R670) / sqrt(R800 + R670)",
        "Roujean and Breon 1995",
        "Renormalised difference index",
    ),
    (
        "SAVI",
        "1.5 * (R800 - R670) / (R800 + R670 + 0.5)",
        "Huete 1988",
        "Soil-adjusted vegetation index",
    ),
    (
        "OSAVI",
        "1.16 * (R800 - R670) / (R800 + R670 + 0.16)",
        "Rondeaux et al. 1996",
        "Optimised SAVI",
    ),
    (
        "MSAVI",
        "0.5 * (2 * R800 + 1 - sqrt((2 * R800 + 1)^2 - 8 * (R800 - R670)))",
        "Qi et al. 1994",
        "Modified SAVI",
    ),
    (
        "EVI",
        "2.5 * (R800 - R670) / (R800 + 6 * R670 - 7.5 * R480 + 1)",
        "Huete et al. 1997",
        "Enhanced vegetation index",
    ),
    (
        "TVI",
        "0.5 * (120 * (R750 - R550) - 200 * (R670 - R550))",
        "Broge and Leblanc 2000",
        "Triangular vegetation index",
    ),
    (
        "MTVI1",
        "1.2 * (1.2 * (R800 - R550) - 2.5 * (R670 - R550))",
        "Haboudane et al. 2004",
        "Modified TVI",
    ),
    (
        "VARI",
        "(R550 - R670) / (R550 + R670 - R480)",
        "Gitelson, Kaufman et al. 2002",
        "Visible atmospherically resistant index",
    ),
    # Chlorophyll and the red edge
    (
        "MCARI",
        "((R700 - R670) - 0.2 * (R700 - R550)) * (R700 / R670)",
        "Daughtry et al. 2000",
        "Modified chlorophyll absorption index",
    ),
    (
        "TCARI",
        "3 * ((R700 - R670) - 0.2 * (R700 - R550) * (R700 / R670))",
        "Haboudane et al. 2002",
        "Transformed chlorophyll absorption index",
    ),
    (
        "MTCI",
        "(R753.75 - R708.75) / (R708.75 - R681.25)",
        "Dash and Curran 2004",
        "MERIS terrestrial chlorophyll index",
    ),
    (
        "NDRE",
        "(R790 - R720) / (R790 + R720)",
        "Barnes et al. 2000",
        "Normalised difference red edge",
    ),
    ("ND705", "(R750 - R705) / (R750 + R705)", "Gitelson and Merzlyak 1994", "Red-edge NDVI"),
    (
        "mND705",
        "(R750 - R705) / (R750 + R705 - 2 * R445)",
        "Sims and Gamon 2002",
        "ND705 less surface reflection",
    ),
    (
        "mSR705",
        "(R750 - R445) / (R705 - R445)",
        "Sims and Gamon 2002",
        "Red-edge ratio less surface reflection",
    ),
    ("CIre", "R800 / R700 - 1", "Gitelson et al. 2003", "Red-edge chlorophyll index"),
    (
        "REP",
        "700 + 40 * ((R670 + R780) / 2 - R700) / (R740 - R700)",
        "Guyot and Baret 1988",
        "Red-edge position in nm",
    ),
    ("VOG1", "R740 / R720", "Vogelmann et al. 1993", "Red-edge ratio"),
    ("VOG2", "(R734 - R747) / (R715 + R726)", "Vogelmann et al. 1993", "Red-edge shape"),
    ("Datt", "(R850 - R710) / (R850 - R680)", "Datt 1999", "Leaf chlorophyll"),
    ("PSSRa", "R800 / R680", "Blackburn 1998", "Chlorophyll a ratio"),
    ("PSSRb", "R800 / R635", "Blackburn 1998", "Chlorophyll b ratio"),
    # Other pigments, stress and disease
    (
        "PRI",
        "(R531 - R570) / (R531 + R570)",
        "Gamon et al. 1992",
        "Photochemical reflectance index",
    ),
    (
        "SIPI",
        "(R800 - R445) / (R800 - R680)",
        "Peñuelas et al. 1995",
        "Structure-insensitive pigment index",
    ),
    (
        "NPCI",
        "(R680 - R430) / (R680 + R430)",
        "Peñuelas et al. 1994",
        "Normalised pigment chlorophyll index",
    ),
    ("PSRI", "(R678 - R500) / R750", "Merzlyak et al. 1999", "Plant senescence reflectance index"),
    ("CRI550", "1 / R510 - 1 / R550", "Gitelson, Zur et al. 2002", "Carotenoid reflectance index"),
    ("CRI700", "1 / R510 - 1 / R700", "Gitelson, Zur et al. 2002", "Carotenoid reflectance index"),
    ("ARI", "1 / R550 - 1 / R700", "Gitelson et al. 2001", "Anthocyanin reflectance index"),
    ("mARI", "(1 / R550 - 1 / R700) * R800", "Gitelson et al. 2006", "Modified ARI"),
    (
        "RVSI",
        "(R714 + R752) / 2 - R733",
        "Merton and Huntington 1999",
        "Red-edge vegetation stress index",
    ),
    ("CTR2", "R695 / R760", "Carter 1994", "Stress ratio"),
    (
        "DWSI5",
        "(R800 + R550) / (R1660 + R680)",
        "Apan et al. 2004",
        "Disease and water stress index",
    ),
    # Water and dry matter
    (
        "NDWI",
        "(R1098.07 - R1655.20) / (R1098.07 + R1655.20)",
        _CUSCUTA,
        "Water index for SWIR cameras",
    ),
    (
        "NDWI-gao",
        "(R860 - R1240) / (R860 + R1240)",
        "Gao 1996",
        "Normalised difference water index",
    ),
    ("WBI", "R900 / R970", "Peñuelas et al. 1997", "Water band index"),
    ("MSI", "R1600 / R817", "Hunt and Rock 1989", "Moisture stress index"),
    ("SRWI", "R850 / R1240", "Zarco-Tejada et al. 2003", "Simple ratio water index"),
    (
        "LWVI2",
        "(R1094 - R1205) / (R1094 + R1205)",
        "Galvão et al. 2005",
        "Leaf water vegetation index",
    ),
    (
        "NDNI",
        "(log(1 / R1510) - log(1 / R1680)) / (log(1 / R1510) + log(1 / R1680))",
        "Serrano et al. 2002",
        "Normalised difference nitrogen index",
    ),
    (
        "NDLI",
        "(log(1 / R1754) - log(1 / R1680)) / (log(1 / R1754) + log(1 / R1680))",
        "Serrano et al. 2002",
        "Normalised difference lignin index",
    ),
    ("CAI", "0.5 * (R2000 + R2200) - R2100", "Nagler et al. 2003", "Cellulose absorption index"),
]

INDICES = {name: IndexDefinition(*row) for name, *row in _ROWS}
BROAD_BAND_INDICES = {
    *("NDVI", "GNDVI", "SR", "RDVI", "SAVI", "OSAVI", "MSAVI", "EVI", "VARI", "NDRE", "CIre"),
}
"""These hold for any band of the right colour, such as a drone camera's."""
BROAD_BANDS = {
    "blue": (440, 510),
    "green": (520, 590),
    "red": (620, 690),
    "red edge": (700, 745),
    "near infrared": (760, 880),
}
INDEX_UNITS = {"REP": "nm"}
"""The others have none."""
