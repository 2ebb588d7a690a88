"""Writes the reference pages from the code's own signatures, docstrings and help texts."""

import inspect
from dataclasses import fields
from pathlib import Path

import typer

import napari_hsi as hsi
from napari_hsi.accessor import HsiAccessor
from napari_hsi.recipes.classifier import Classifier, Estimator
from napari_hsi.recipes.decision import Decision
from napari_hsi.regions.cleanup import Cleanup
from napari_hsi.regions.context import Context
from napari_hsi.regions.masks import Mask
from napari_hsi.regions.objects import Unit
from napari_hsi.spectra.features import Features
from napari_hsi.spectra.scaling import Scaling
from napari_hsi.spectra.steps import Step
from napari_hsi_cli.main import make_app

FOLDER = Path(__file__).parents[1] / "reference"
TOPICS = {
    "Files": ("io", "project"),
    "Cubes, masks and objects": ("spectra", "regions"),
    "Training and validation": ("learn", "predict"),
    "Batches and reports": ("batch", "qa"),
    "Sample data": ("samples",),
}
SLOTS = {
    "mask": Mask,
    "cleanup": Cleanup,
    "pixel_steps and spectrum_steps": Step,
    "unit": Unit,
    "scaling": Scaling,
    "features": Features,
    "classifier": Classifier,
    "context": Context,
    "decision": Decision,
}


def call(name, function, skip=0):
    def spelled(parameter):
        if parameter.default is parameter.empty:
            return "**" * (parameter.kind is parameter.VAR_KEYWORD) + parameter.name
        default = parameter.default
        return f"{parameter.name}={'...' if callable(default) else repr(default)}"

    parameters = list(inspect.signature(function).parameters.values())[skip:]
    words = list(map(spelled, parameters))
    if named := [n for n, p in enumerate(parameters) if p.kind is p.KEYWORD_ONLY]:
        words.insert(named[0], "*")
    return f"`{name}({', '.join(words)})`"


def gist(thing):
    return " ".join(inspect.getdoc(thing).split("\n\n")[0].replace("``", "`").split())


def table(*rows):
    lines = [" | ".join(str(cell).replace("|", r"\|") for cell in row) for row in rows]
    lines.insert(1, " | ".join(["---"] * len(rows[0])))
    return "".join(f"| {line} |\n" for line in lines)


def methods(kind, names, prefix):
    found = {name: getattr(kind, name) for name in names}
    rows = [
        (
            f"`{prefix}{name}`"
            if isinstance(one, property)
            else call(prefix + name, one, not inspect.ismethod(one)),
            gist(one),
        )
        for name, one in found.items()
    ]
    return table(("Call", "Does"), *rows)


def own_names(kind):
    return [name for name, one in vars(kind).items() if name[0] != "_" and hasattr(one, "__get__")]


def api():
    yield "# API\n\n`import napari_hsi as hsi`. `help(hsi.NAME)` describes each parameter.\n"
    names = {name: getattr(hsi, name) for name in hsi.__all__}
    for space in ("samples", "candidates"):
        module = getattr(hsi, space)
        names |= {f"{space}.{name}": getattr(module, name) for name in module.__all__}
    functions = {name: one for name, one in names.items() if inspect.isfunction(one)}
    for title, packages in TOPICS.items():
        own = {n: f for n, f in functions.items() if f.__module__.split(".")[1] in packages}
        rows = [(call(name, function), gist(function)) for name, function in own.items()]
        yield f"## {title}\n\n{table(('Call', 'Does'), *rows)}"
    yield f"## The accessor\n\n{methods(HsiAccessor, own_names(HsiAccessor), '.hsi.')}"
    yield f"## Model\n\n{methods(hsi.Model, own_names(hsi.Model), 'model.')}"
    chosen = ["load", "from_toml", "replace", "describe", "to_toml", "save"]
    yield f"## Recipe\n\n{methods(hsi.Recipe, chosen, '')}"
    yield "`hsi.overlays` and `hsi.figures` are in [Checking results](../checking.md).\n"


def commands():
    yield "# Commands\n\n`--help` shows the same. An error is one line, with status 1.\n"
    found = typer.main.get_command(make_app()).commands
    options = {
        name: [
            (
                f"`{', '.join(p.opts + p.secondary_opts)}`",
                p.help,
            )
            for p in command.params
        ]
        for name, command in found.items()
    }
    everything = [row for rows in options.values() for row in rows if row[0].startswith("`--")]
    shared = list(dict.fromkeys(row for row in everything if everything.count(row) > 2))
    for name, command in found.items():
        text, _, examples = inspect.cleandoc(command.help).partition("\b")
        own = [row for row in options[name] if row not in shared]
        yield f"## {name}\n\n{text.strip()}\n\n```console\n{examples.strip()}\n```\n"
        yield table(("Argument", "Meaning"), *own)
        if also := [row[0].split(",")[0].strip("`") for row in options[name] if row in shared]:
            yield f"Also: {', '.join(f'`{flag}`' for flag in also)}.\n"
    yield f"## Shared options\n\n{table(('Option', 'Meaning'), *shared)}"


def settings():
    yield "# Settings\n\nEvery setting of a [recipe](../recipes.md), with its default.\n"
    for slot, family in SLOTS.items():
        yield f"## {slot}\n"
        for name, kind in (family.kinds() or {"": family}).items():
            if kind is Estimator:
                continue
            yield f"**`{name}`**: {gist(kind)}\n" if name else f"{gist(kind)}\n"
            defaults = kind().to_dict()
            rows = [
                (
                    f"`{f.name}`",
                    f"`{defaults[f.name]}`" if f.name in defaults else "",
                    f.metadata["help"],
                )
                for f in fields(kind)
            ]
            if rows:
                yield table(("Setting", "Default", "Meaning"), *rows)


def pages():
    return {FOLDER / f"{page.__name__}.md": "\n".join(page()) for page in (api, commands, settings)}


if __name__ == "__main__":
    FOLDER.mkdir(exist_ok=True)
    for path, text in pages().items():
        path.write_text(text, "utf-8")
