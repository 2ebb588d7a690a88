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
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from napari_hsi.core.axis import Axis
from napari_hsi.core.cube import FILE_EXTENSIONS
from napari_hsi.core.errors import FileError, HsiError, MissingDependencyError
from napari_hsi.core.files import atomic_path
from napari_hsi.core.kinds import KINDS, LEVELLING, LEVELLINGS
from napari_hsi.core.legend import Legend
from napari_hsi.core.paths import expanded
from napari_hsi.core.typing import Array, Floats, PathLike
from napari_hsi.predict.committee import CommitteePredictor
from napari_hsi.predict.dense import checked
from napari_hsi.predict.estimator import EstimatorPredictor
from napari_hsi.predict.kernel import KernelPredictor
from napari_hsi.predict.latent import Latent, SimcaPredictor
from napari_hsi.predict.linear import LinearPredictor
from napari_hsi.predict.metric_kernel import MetricKernelPredictor
from napari_hsi.predict.network import NetworkPredictor
from napari_hsi.predict.novelty import Novelty
from napari_hsi.predict.predictor import Predictor, in_folder, in_numbered_folders, numbered
from napari_hsi.predict.preparation import Preparation
from napari_hsi.predict.rule import DecisionRule
from napari_hsi.predict.stacked import StackedPredictor, parts_of, stacked
from napari_hsi.predict.target import Classes, Values
from napari_hsi.predict.trees import TreePredictor
from napari_hsi.recipes.recipe import Recipe

if TYPE_CHECKING:
    from napari_hsi.predict.model import Model

FORMAT = "napari-hsi model"
VERSION = 2
MAX_BYTES = 4 * 2**30
MAX_JSON_BYTES = 16 * 2**20
MAX_EXPANSION = 200
"""Arrays above a megabyte may unpack to this many times the size of the file."""

_FAMILIES: dict[str, type[Predictor]] = {
    kind.family: kind
    for kind in (
        *(LinearPredictor, KernelPredictor, MetricKernelPredictor),
        *(CommitteePredictor, NetworkPredictor, TreePredictor, SimcaPredictor),
    )
}
_DAMAGE = (
    *(zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, RuntimeError, SyntaxError),
    *(ValueError, LookupError, TypeError, AttributeError, ArithmeticError, OSError),
)


def write_model(model: "Model", path: PathLike) -> Path:
    """Write a model atomically."""
    if Path(path).exists() and FILE_EXTENSIONS.search(str(path)):
        raise FileError(f"A model would replace the data file {path}. End its name in .hsi.")
    with atomic_path(path) as draft:
        _write(model, draft)
    return expanded(path)


def checksum(model: "Model") -> str:
    """Return the SHA-256 of the model's file. The same model always gives the same bytes."""
    _write(model, content := io.BytesIO())
    return hashlib.sha256(content.getbuffer()).hexdigest()


def _write(model: "Model", file: Path | io.BytesIO) -> None:
    preparation = model.preparation
    description = {
        "format": FORMAT,
        "version": VERSION,
        "recipe": model.recipe.to_dict(),
        "axis": preparation.axis.to_dict(),
        "batches": list(preparation.batch_scales),
        "family": model.predictor.family,
        "parts": [part.family for part in parts_of(model.predictor)],
        "values": vars(model.target) if isinstance(model.target, Values) else None,
        "curves": [curve.to_dict("list") for curve in model.curves],
        "rule": asdict(model.rule),
        "classes": model.classes.tolist(),
        "legend": model.legend.to_json(),
        "kind": model.kind,
        "level": model.level,
        "example_stage": model.example_stage,
        "notes": model.notes,
    }
    if model.levelling is not None:  # other models keep the checksums that projects know them by
        description[LEVELLING] = model.levelling
    arrays = {
        "scale": preparation.scale,
        "feature_scale": preparation.feature_scale,
        "batch_scales": np.array(list(preparation.batch_scales.values())),
        "transfer": preparation.transfer,
        "examples": model.examples,
        **{f"errors/{number}": sizes for number, sizes in enumerate(model.errors)},
        **{
            f"latents/{name}": a
            for name, a in numbered([one.arrays() for one in model.latents]).items()
        },
        "example_scores": _example_scores(model),
        **{f"predictor/{name}": array for name, array in model.predictor.arrays().items()},
        **{f"novelty/{name}": array for name, array in model.novelty.arrays().items()},
    }
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr(zipfile.ZipInfo("model.json"), json.dumps(description, indent=1))
        for name, array in arrays.items():
            if array is not None:
                with archive.open(zipfile.ZipInfo(f"{name}.npy"), "w", force_zip64=True) as member:
                    np.lib.format.write_array(member, np.asarray(array), allow_pickle=False)


def read_model(path: PathLike, trusted: Sequence[str], kind: type["Model"]) -> "Model":
    """Read and check a model file."""
    path = expanded(path)
    if not path.is_file():
        raise FileError(f"The model file {path} was not found.")
    try:
        with zipfile.ZipFile(path) as archive:
            _check_sizes(archive, path)
            description = _description(archive, path)
            names = [name for name in archive.namelist() if name.endswith(".npy")]
            arrays = {name.removesuffix(".npy"): _array(archive, name) for name in names}
        model = _assemble(kind, description, arrays, trusted)
        _check(model, arrays["example_scores"])
    except (FileError, MissingDependencyError):
        raise
    except (HsiError, *_DAMAGE) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else str(error)
        raise FileError(f"{path.name} is damaged or is not a model file: {cause:.200}") from error
    return model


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
    if description["version"] not in (1, VERSION):
        raise FileError(
            f"{path.name} has format version {description['version']!r:.20}; "
            f"this napari-hsi reads versions up to {VERSION}. Upgrade napari-hsi."
        )
    # Version 2 only added keys.
    return {"values": None, "curves": []} | description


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


def _assemble(
    kind: type["Model"], stored: dict[str, Any], arrays: dict[str, Array], trusted: Sequence[str]
) -> "Model":
    preparation = Preparation(
        Recipe.from_dict(stored["recipe"]),
        Axis.from_dict(stored["axis"]),
        arrays.get("scale"),
        dict(zip(stored["batches"], arrays["batch_scales"], strict=True)),
        arrays.get("feature_scale"),
        arrays.get("transfer"),
    )
    level, own, errors = (
        stored["level"],
        in_folder(arrays, "predictor"),
        in_folder(arrays, "errors"),
    )
    if stored["family"] == StackedPredictor.family:
        parts = zip(stored["parts"], in_numbered_folders(own), strict=True)
        predictor = stacked([_predictor(*part, trusted) for part in parts])
    else:
        predictor = _predictor(stored["family"], own, trusted)
    classes = np.array(stored["classes"])
    return kind(
        preparation,
        predictor,
        Novelty.from_arrays(in_folder(arrays, "novelty")),
        DecisionRule(**stored["rule"]),
        Classes(classes, Legend.from_json(stored["legend"]))
        if len(classes)
        else _values(stored["values"]),
        stored["kind"],
        None if level is None else (float(level[0]), float(level[1])),
        arrays["examples"],
        int(stored["example_stage"]),
        tuple(map(str, stored["notes"])),
        tuple(map(Latent.from_arrays, in_numbered_folders(in_folder(arrays, "latents")))),
        tuple(checked(errors, str(n), len(errors[str(n)])) for n in range(len(errors))),
        tuple(
            pd.DataFrame(curve, pd.RangeIndex(1, len(curve["chosen"]) + 1, name="components"))
            for curve in stored["curves"]
        ),
        stored.get(LEVELLING),
    )


def _values(stored: dict[str, Any] | None) -> Values:
    if stored is None:
        return Values()
    ranges = tuple((float(low), float(high)) for low, high in stored["ranges"])
    return Values(tuple(map(str, stored["names"])), ranges)


def _predictor(family: str, arrays: dict[str, Array], trusted: Sequence[str]) -> Predictor:
    if family == EstimatorPredictor.family:
        return EstimatorPredictor.from_arrays(arrays, trusted)
    return _FAMILIES[family].from_arrays(arrays)


def _check(model: "Model", expected: Floats) -> None:
    preparation, classes, rule = model.preparation, model.classes, model.rule
    width = preparation.features(None)[1]
    scales = [
        (s, len(preparation.bands)) for s in (preparation.scale, *preparation.batch_scales.values())
    ]
    for scale, size in [*scales, (preparation.feature_scale, width)]:
        if scale is not None and not (scale.shape == (2, size) and np.isfinite(scale).all()):
            raise ValueError("its scaling does not fit its bands")
    fits = {
        "features": model.predictor.n_features == model.novelty.n_features == width,
        "classes": classes.shape == (len(model.legend.values),)
        and model.predictor.n_outputs == model.target.n_outputs,
        "decision rule": 0 < rule.temperature < math.inf
        and (rule.threshold is None or 0 <= rule.threshold <= 1)
        and (rule.positive is None or rule.positive in range(len(classes))),
        "components": all(len(latent.centre) == width for latent in model.latents),
        "corrections": len(rule.slopes) == len(rule.offsets) in (0, model.target.n_outputs)
        and np.isfinite([rule.slopes, rule.offsets]).all()
        and (rule.floor is None or -math.inf < rule.floor < 0),
        "kind of values": model.kind in (None, *KINDS) and model.levelling in (None, *LEVELLINGS),
    }
    if misfits := [part for part, fine in fits.items() if not fine]:
        raise ValueError(f"its {misfits[0]} do not fit the rest")
    with np.errstate(all="ignore"):
        scores = _example_scores(model)
        model.novelty(np.zeros((1, width), np.float32))
    # Processors round differently, which can tip a tree at a threshold in one example or two.
    same = np.isclose(scores, expected, rtol=0.01, atol=0.01 * np.abs(expected).max()).all(axis=1)
    if scores.shape != expected.shape or not same.mean() > 0.5:
        raise ValueError("it no longer gives the results that were saved with it")


def _example_scores(model: "Model") -> Floats:
    stage = model.example_stage
    scorer = model.scorer(model.preparation.axis_at(stage), stage, model.preparation.scale)
    return scorer.scores(model.examples[:, scorer.bands])
