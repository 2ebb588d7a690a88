"""The options that the API, the command and the dock share, each declared once.

This is a package of its own, with no library in it, so that ``--help`` does not wait for xarray.
``napari_hsi`` turns each class into ``Settings``, which check their values.
"""

from dataclasses import dataclass, field
from typing import Any, Literal

MAX_BANDS = 20_000


def option(
    default: Any,
    help: str,
    *,
    min: float | None = None,
    max: float | None = None,
    learned: bool = False,
    caption: str | None = None,
    metavar: str | None = None,
    opposite: str | None = None,
) -> Any:
    """Declare a field with its help text and the inclusive limits of its numbers.

    A ``learned`` field is filled in by code, so no form shows it. ``caption`` replaces its name in
    a form. In the command, ``metavar`` stands for its value, and ``opposite`` is the flag that
    turns it off.
    """
    about = {"help": help, "min": min, "max": max, "learned": learned}
    about |= {"caption": caption, "metavar": metavar, "opposite": opposite}
    return field(default=default, metadata=about)


@dataclass(frozen=True)
class OpeningOptions:
    """How cubes and tables are opened."""

    calibrate: bool = option(
        True, "Turn counts into reflectance, where there is a white reference", opposite="--raw"
    )
    kind: Literal["counts", "radiance", "reflectance", "absorbance"] | None = option(
        None, "What the values are, where the file does not say"
    )
    white: str | None = option(None, "By default found beside the scan", metavar="FILE")
    dark: str | None = option(
        None, "A file or one level; by default found beside the scan", metavar="FILE"
    )
    white_region: tuple[int, int, int, int] | None = option(
        None, "top, bottom, left, right of a white panel, in pixels", min=0, metavar="T B L R"
    )
    white_reflectance: str | None = option(
        None, "The white panel's, as 0.5, or its certificate's file", metavar="NUMBER_OR_FILE"
    )
    panels: str | None = option(
        None,
        "For an empirical line: T B L R = 0.05; T B L R = 0.5, or polygons with a reflectance",
        metavar="TEXT_OR_FILE",
    )
    wavelengths: str | None = option(None, "450-870, a list or a file, in nm", metavar="NM")
    scale: float | None = option(None, "What means 100% reflectance, as 10000", min=0)
    pixel_size_mm: tuple[float, float] | None = option(
        None,
        "A pixel's height and width, as 0.49, 0.16",
        min=1e-6,
        max=1e7,
        caption="pixel size, mm",
        metavar="MM",
    )
    variable: str | None = option(None, "Which array, in a file that holds several", metavar="NAME")


@dataclass(frozen=True)
class PairingOptions:
    """A second camera."""

    fuse_with: str | None = option(
        None, "Its scans, which pair with the first camera's by name", metavar="FOLDER"
    )
    alignment: str | None = option(
        None, "A rig's saved alignment; by default each pair is aligned", metavar="TOML"
    )
    level: bool = option(
        True, "Level the step between the cameras", caption="level the step", opposite="--no-level"
    )
    join_at: float | None = option(
        None, "Where it takes over; by default mid-overlap", caption="join at, nm", metavar="NM"
    )
    second_white: str | None = option(None, "By default found beside its scan", metavar="FILE")
    second_dark: str | None = option(None, "By default found beside its scan", metavar="FILE")
    second_white_region: tuple[int, int, int, int] | None = option(
        None, "top, bottom, left, right of a white panel, in its pixels", min=0, metavar="T B L R"
    )
    second_wavelengths: str | None = option(None, "950-2500, a list or a file", metavar="NM")


@dataclass(frozen=True)
class ValidationOptions:
    """How samples are held out."""

    folds: int = option(
        5, "Folds of whole groups; fewer groups are each held out", min=2, max=10**6
    )
    mixed_batch: bool = option(
        False,
        "For recipes that scale by day: scale each new day by its own spectra, which must be a "
        "mix of classes",
        caption="scale by own day",
    )


@dataclass(frozen=True)
class ScoringOptions(ValidationOptions):
    """How samples are held out and scored."""

    leak: bool = option(
        False,
        "Also show what a shuffled split would have claimed",
        caption="show the leak",
        opposite="--no-leak",
    )
    by: str | None = option(
        None,
        "Also give a score for each value of this column, such as the day",
        caption="score each",
        metavar="COLUMN",
    )
    permutations: int = option(
        0, "Test against chance by shuffling the labels this often, such as 99", min=0, max=10_000
    )
    allow_overlap: bool = option(
        False, "Score a separate set even if it seems to share groups or spectra with training"
    )


@dataclass(frozen=True)
class BandOptions:
    """How bands are searched for."""

    method: Literal["genetic", "elbow", "lobo-rfe"] = option("genetic", "The search")
    count: int | None = option(
        None, "Keep exactly this many bands, whatever they score", min=1, max=MAX_BANDS
    )
    tolerance: float = option(
        0.005, "How much macro F1, or R², may be lost against all bands", min=0, max=1
    )
    before_steps: bool = option(False, "Select camera bands: the model then needs no others")
    order: Literal["backward", "forward", "lime", "permutation"] = option(
        "backward", "Elbow: the order in which bands are added"
    )
    stop: Literal["smallest", "first"] = option(
        "smallest",
        "Genetic: seek the smallest set that holds the score, or take the first half that does",
    )
    generations: int = option(50, "Genetic: the most generations", min=1, max=10_000)
    population: int = option(24, "Genetic: the subsets in a generation", min=4, max=1000)
    block_size: int | None = option(
        None, "LOBO: the bands in a block; by default a tenth of all", min=1, max=MAX_BANDS
    )
    screen: bool = option(
        True,
        "Breed by a quick linear model in the genetic search; retraining is slow",
        opposite="--retrain",
    )
    max_samples: int = option(10_000, "The most rows that a search uses", min=100, max=10**8)
