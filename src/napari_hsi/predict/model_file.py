"""The model file: a zip of ``model.json`` and ``.npy`` arrays, with no pickle in it."""

import hashlib
import io
import json
import math
import zipfile
import zlib
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from napari_hsi.core.axis import Axis
from napari_hsi.core.cube import FILE_EXTENSIONS
from napari_hsi.core.errors import FileError, HsiError, MissingDependencyError
from napari_hsi.core.files import atomic_path
from napari_hsi.core.kinds import KINDS
from napari_hsi.core.legend import Legend
from napari_hsi.core.typing import Array, Floats, PathLike
from napari_hsi.predict.committee import CommitteePredictor
from napari_hsi.predict.estimator import EstimatorPredictor
from napari_hsi.predict.fitted import Fitted
from napari_hsi.predict.kernel import KernelPredictor
from napari_hsi.predict.linear import LinearPredictor
from napari_hsi.predict.metric_kernel import MetricKernelPredictor
from napari_hsi.predict.network import NetworkPredictor
from napari_hsi.predict.novelty import Novelty
from napari_hsi.predict.predictor import Predictor
from napari_hsi.predict.preparation import Preparation
from napari_hsi.predict.rule import DecisionRule
from napari_hsi.predict.trees import TreePredictor
from napari_hsi.recipes.recipe import Recipe

FORMAT = "napari-hsi model"
VERSION = 1
MAX_BYTES = 4 * 2**30
MAX_JSON_BYTES = 16 * 2**20
MAX_EXPANSION = 200
"""Arrays above a megabyte may unpack to this many times the size of the file."""

_FAMILIES: dict[str, type[Predictor]] = {
    kind.family: kind
    for kind in (
        *(LinearPredictor, KernelPredictor, MetricKernelPredictor),
        *(CommitteePredictor, NetworkPredictor, TreePredictor),
    )
}
_DAMAGE = (
    *(zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, RuntimeError, SyntaxError),
    *(ValueError, LookupError, TypeError, AttributeError, ArithmeticError, OSError),
)


def write_model(fitted: Fitted, path: PathLike) -> Path:
    """Write a model atomically."""
    if Path(path).exists() and FILE_EXTENSIONS.search(str(path)):
        raise FileError(f"A model would replace the data file {path}. End its name in .hsi.")
    with atomic_path(path) as draft:
        _write(fitted, draft)
    return Path(path).expanduser()


def checksum(fitted: Fitted) -> str:
    """Return the SHA-256 of the model's file. The same model always gives the same bytes."""
    _write(fitted, content := io.BytesIO())
    return hashlib.sha256(content.getbuffer()).hexdigest()


def _write(fitted: Fitted, file: Path | io.BytesIO) -> None:
    preparation = fitted.preparation
    description = {
        "format": FORMAT,
        "version": VERSION,
        "recipe": fitted.recipe.to_dict(),
        "axis": preparation.axis.to_dict(),
        "batches": list(preparation.batch_scales),
        "family": fitted.predictor.family,
        "rule": asdict(fitted.rule),
        "classes": fitted.classes.tolist(),
        "legend": fitted.legend.to_json(),
        "kind": fitted.kind,
        "level": fitted.level,
        "example_stage": fitted.example_stage,
        "notes": fitted.notes,
    }
    arrays = {
        "scale": preparation.scale,
        "feature_scale": preparation.feature_scale,
        "batch_scales": np.array(list(preparation.batch_scales.values())),
        "examples": fitted.examples,
        "example_scores": _example_scores(fitted),
        **{f"predictor/{name}": array for name, array in fitted.predictor.arrays().items()},
        **{f"novelty/{name}": array for name, array in fitted.novelty.arrays().items()},
    }
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr(zipfile.ZipInfo("model.json"), json.dumps(description, indent=1))
        for name, array in arrays.items():
            if array is not None:
                with archive.open(zipfile.ZipInfo(f"{name}.npy"), "w", force_zip64=True) as member:
                    np.lib.format.write_array(member, np.asarray(array), allow_pickle=False)


def read_model(path: PathLike, trusted: Sequence[str]) -> Fitted:
    """Read and check a model file."""
    path = Path(path).expanduser()
    if not path.is_file():
        raise FileError(f"The model file {path} was not found.")
    try:
        with zipfile.ZipFile(path) as archive:
            _check_sizes(archive, path)
            description = _description(archive, path)
            names = [name for name in archive.namelist() if name.endswith(".npy")]
            arrays = {name.removesuffix(".npy"): _array(archive, name) for name in names}
        fitted = _assemble(description, arrays, trusted)
        _check(fitted, arrays["example_scores"])
    except (FileError, MissingDependencyError):
        raise
    except (HsiError, *_DAMAGE) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else str(error)
        raise FileError(f"{path.name} is damaged or is not a model file: {cause:.200}") from error
    return fitted


def _check_sizes(archive: zipfile.ZipFile, path: Path) -> None:
    size = sum(member.file_size for member in archive.infolist())
    limit = min(MAX_BYTES, max(MAX_EXPANSION * path.stat().st_size, 2**20))
    if size > limit or archive.getinfo("model.json").file_size > MAX_JSON_BYTES:
        raise FileError(
            f"{path.name} unpacks to {size:,} bytes, too many for a model file of its size "
            f"(the limits are {limit:,} in all and {MAX_JSON_BYTES:,} of description)."
        )


def _description(archive: zipfile.ZipFile, path: Path) -> dict[str, Any]:
    description = json.loads(archive.read("model.json"))
    if description["format"] != FORMAT:
        raise ValueError(f"its format is {description['format']!r}")
    if description["version"] != VERSION:
        raise FileError(
            f"{path.name} has format version {description['version']!r:.20}; "
            f"this napari-hsi reads version {VERSION}. Upgrade napari-hsi."
        )
    return description


def _array(archive: zipfile.ZipFile, name: str) -> Array:
    with archive.open(name) as member:
        if np.lib.format.read_magic(member) != (1, 0):
            raise ValueError(f"{name} has an unknown header")
        shape, _, dtype = np.lib.format.read_array_header_1_0(member)
        size = math.prod(shape) * dtype.itemsize
        if dtype.kind not in "biuf" or member.tell() + size != archive.getinfo(name).file_size:
            raise ValueError(f"{name} does not hold the numbers that it declares")
    with archive.open(name) as member:
        return np.lib.format.read_array(member, allow_pickle=False)


def _assemble(stored: dict[str, Any], arrays: dict[str, Array], trusted: Sequence[str]) -> Fitted:
    def within(folder: str) -> dict[str, Array]:
        return {n.removeprefix(folder): a for n, a in arrays.items() if n.startswith(folder)}

    preparation = Preparation(
        Recipe.from_dict(stored["recipe"]),
        Axis.from_dict(stored["axis"]),
        arrays.get("scale"),
        dict(zip(stored["batches"], arrays["batch_scales"], strict=True)),
        arrays.get("feature_scale"),
    )
    level = stored["level"]
    return Fitted(
        preparation,
        _predictor(stored["family"], within("predictor/"), trusted),
        Novelty.from_arrays(within("novelty/")),
        DecisionRule(**stored["rule"]),
        np.array(stored["classes"]),
        Legend.from_json(stored["legend"]),
        stored["kind"],
        None if level is None else (float(level[0]), float(level[1])),
        arrays["examples"],
        int(stored["example_stage"]),
        tuple(map(str, stored["notes"])),
    )


def _predictor(family: str, arrays: dict[str, Array], trusted: Sequence[str]) -> Predictor:
    if family == EstimatorPredictor.family:
        return EstimatorPredictor.from_arrays(arrays, trusted)
    return _FAMILIES[family].from_arrays(arrays)


def _check(fitted: Fitted, expected: Floats) -> None:
    preparation, classes, rule = fitted.preparation, fitted.classes, fitted.rule
    width = preparation.features(None)[1]
    scales = [
        (s, len(preparation.bands)) for s in (preparation.scale, *preparation.batch_scales.values())
    ]
    for scale, size in [*scales, (preparation.feature_scale, width)]:
        if scale is not None and not (scale.shape == (2, size) and np.isfinite(scale).all()):
            raise ValueError("its scaling does not fit its bands")
    fits = {
        "features": fitted.predictor.n_features == fitted.novelty.n_features == width,
        "classes": classes.ndim == 1
        and len(classes) == len(fitted.legend.values)
        and fitted.predictor.n_outputs == max(len(classes), 1),
        "decision rule": 0 < rule.temperature < math.inf
        and (rule.threshold is None or 0 <= rule.threshold <= 1)
        and (rule.positive is None or rule.positive in range(len(classes))),
        "kind of values": fitted.kind in (None, *KINDS),
    }
    if misfits := [part for part, fine in fits.items() if not fine]:
        raise ValueError(f"its {misfits[0]} do not fit the rest")
    with np.errstate(all="ignore"):
        scores = _example_scores(fitted)
        fitted.novelty(np.zeros((1, width), np.float32))
    # Processors round differently, which can tip a tree at a threshold in one example or two.
    same = np.isclose(scores, expected, rtol=0.01, atol=0.01 * np.abs(expected).max()).all(axis=1)
    if scores.shape != expected.shape or not same.mean() > 0.5:
        raise ValueError("it no longer gives the results that were saved with it")


def _example_scores(fitted: Fitted) -> Floats:
    stage = fitted.example_stage
    scorer = fitted.scorer(fitted.preparation.axis_at(stage), stage, fitted.preparation.scale)
    return scorer.scores(fitted.examples[:, scorer.bands])
