"""A Python script that makes a project's map without the project."""

import json
from pathlib import Path
from pprint import pformat
from typing import Any

from napari_hsi.project.entries import Entry
from napari_hsi.project.folder import MODEL_FILE, labels_path
from napari_hsi.project.project import Project
from napari_hsi.project.training_set import TrainingSet


def as_python(project: Project, folder: Path, entry: Entry | None) -> str:
    """Return a script that maps one cube. The project must have been saved in ``folder``.

    It trains afresh, unless the model came from a file or is older than the labels.
    """
    lines = ["import napari_hsi as hsi", ""]
    model = project.model
    if model is not None and (project.trained_on is None or project.model_is_stale):
        lines.append(f"model = hsi.load_model({str(folder / MODEL_FILE)!r})")
    else:
        lines += _training(TrainingSet.of(project), folder)
    if entry is None:
        return "\n".join([*lines, "print(model)", ""])
    batch = project.batch_of(entry, project.recipe if model is None else model.recipe)
    stem = "".join(c if c.isalnum() or c in "-." else "_" for c in entry.name)
    lines += [
        "",
        f"cube = {_opening(entry)}",
        f"result = model.predict({_arguments('cube', batch=batch)})",
        f"hsi.save_cube(result, {f'{stem}_map.tif'!r})",
    ]
    return "\n".join(lines) + "\n"


def _training(chosen: TrainingSet, folder: Path) -> list[str]:
    project, legend = chosen.project, chosen.project.legend
    recipe = pformat(project.recipe.to_dict(), width=92, sort_dicts=False).replace("\n", "\n    ")
    lines = [f"recipe = hsi.Recipe.from_dict(\n    {recipe}\n)"]
    if project.from_tables or project.left_out_in_use or project.label_columns[1:]:
        lines.append(f"table = hsi.open_project({str(folder)!r}).table()")
        return [*lines, "model = hsi.train(recipe, table)"]
    lines.append(_listed("cubes", [_opening(entry) for entry in chosen.entries]))
    painted = project.label_column is None
    if painted:
        lines.append(_listed("labels", [_labels(project, e, folder) for e in chosen.entries]))
    given = "cubes", "labels" if painted else "None", "recipe"
    names = legend.name_of if painted else None
    arguments = _arguments(*given, names=names, label=chosen.cube_labels, group=chosen.groups)
    if chosen.has_regions:
        drawn = [_regions(entry, f"cubes[{n}]") for n, entry in enumerate(chosen.entries)]
        lines.append(_listed("regions", drawn))
        arguments += ", regions=regions"
    lines.append(f"table = hsi.extract({arguments})")
    if painted:
        lines.append(f"legend = hsi.Legend{(legend.values, legend.names, legend.colors)!r}")
        if legend.background:
            lines.append(f"legend = legend.with_background({list(legend.background)!r})")
        lines.append("table = legend.attach(table)")
    if chosen.by_object:
        missing = "''" if chosen.no_label == "" else "float('nan')"
        lines += [
            f"known = {chosen.object_labels()[0]!r}",
            "rows = zip(table['cube'].values, table['object'].values)",
            f"table['label'] = 'sample', [known.get(row, {missing}) for row in rows]",
        ]
    for name, cells in chosen.columns.items():
        lines += [
            f"cells = {cells!r}",
            f"table[{name!r}] = 'sample', [cells[name] for name in table['cube'].values]",
        ]
    lines += [f"table[{name!r}] = table['label']" for name in chosen.value_columns]
    if chosen.merges:
        lines.append(f"table = hsi.merge_classes(table, {chosen.merges!r})")
    return [*lines, "model = hsi.train(recipe, table)"]


def _opening(entry: Entry) -> str:
    opening, path = entry.opening, repr(str(entry.path))
    call = f"hsi.{opening.function.__name__}({_arguments(path, **opening.options)})"
    if entry.window is not None:
        call += f".hsi.crop({_arguments(y=entry.window[0], x=entry.window[1])})"
    origin = entry.window and (entry.window[0][0], entry.window[1][0])
    return f"{call}.assign_attrs({_arguments(piece=entry.name, origin=origin)})"


def _regions(entry: Entry, cube: str) -> str:
    if (regions := entry.regions) is None:
        return "None"
    return f"hsi.open_regions({json.loads(regions.geojson)!r}, {cube}, margin={regions.margin!r})"


def _labels(project: Project, entry: Entry, folder: Path) -> str:
    if not project.is_painted(entry):
        return repr(entry.whole_class)
    opened = f"hsi.open_map({str(labels_path(folder, entry.id))!r})"
    if entry.whole_class:
        opened += f".where(lambda painted: painted > 0, {entry.whole_class})"
    return f"{opened}.values"


def _listed(name: str, items: list[str]) -> str:
    return "\n".join([f"{name} = [", *(f"    {item}," for item in items), "]"])


def _arguments(*code: str, **values: Any) -> str:
    return ", ".join([*code, *(f"{key}={v!r}" for key, v in values.items() if v is not None)])
