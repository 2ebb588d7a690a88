"""MkDocs hooks that make the reference pages from the code, each time that the site is built."""

import inspect
import re
from contextlib import suppress
from dataclasses import fields

import griffe
import typer
from mkdocs.structure.files import File

import napari_hsi as hsi
from napari_hsi.accessor import HsiAccessor
from napari_hsi.core.settings import Settings
from napari_hsi.learn.tuning.spaces import default_space
from napari_hsi.spectra.index_catalogue import INDICES
from napari_hsi_cli.main import make_app

TOPICS = {
    "files": ("Files and arrays", ("io", "project")),
    "cubes": ("Cubes, masks and objects", ("spectra", "regions")),
    "accessor": ("The .hsi accessor", ("accessor",)),
    "training": ("Training and validation", ("extraction", "learn")),
    "models": ("Recipes and models", ("recipes", "predict")),
    "estimators": ("scikit-learn estimators", ("estimators",)),
    "reports": ("Batches, figures and reports", ("batch", "qa")),
    "samples": ("Sample data", ("samples",)),
    "errors": ("Errors and legends", ("core",)),
}
"""For each page of the API, its title and the packages whose public names it shows."""
SLOTS = {
    "mask": hsi.masks.Mask,
    "cleanup": hsi.Cleanup,
    "pixel_steps and spectrum_steps": hsi.steps.Step,
    "unit": hsi.units.Unit,
    "scaling": hsi.scaling.Scaling,
    "features": hsi.features.Features,
    "classifier": hsi.classifiers.Classifier,
    "context": hsi.Context,
    "decision": hsi.Decision,
}
HIDDEN = "^(_|(check|examples|from_dict|level|scorer|spectra|stage_of|tables)$)"
"""Members that only the package itself uses."""


def exported(module, prefix):
    for name in module.__all__:
        if inspect.ismodule(found := getattr(module, name)):
            yield from exported(found, f"{prefix}{name}.")
        else:
            yield prefix + name, found


def is_setting(thing):
    return (
        inspect.isclass(thing)
        and issubclass(thing, Settings)
        and thing not in (hsi.Recipe, hsi.Alignment)
    )


PUBLIC = dict(exported(hsi, "hsi."))
METHODS = {f".hsi.{n}": getattr(HsiAccessor, n) for n in vars(HsiAccessor) if n[0] != "_"}
PATHS = {n: f"{x.__module__}.{x.__qualname__}" for n, x in PUBLIC.items() if not is_setting(x)}
PATHS |= {name: f"napari_hsi.accessor.HsiAccessor{name.removeprefix('.hsi')}" for name in METHODS}
"""Where mkdocstrings finds each public name."""


class PublicNames(griffe.Extension):
    """Shows forwarded functions as methods, and links `names` in docstrings."""

    def on_package(self, *, pkg, **_):
        if pkg.name != "napari_hsi":
            return
        for kind in (HsiAccessor, hsi.Model):
            owner = pkg.modules_collection[f"{kind.__module__}.{kind.__name__}"]
            for name, member in list(owner.attributes.items()):
                if name.startswith("_") or not inspect.isfunction(
                    forwarded := vars(kind).get(name)
                ):
                    continue
                function = pkg.modules_collection[f"{forwarded.__module__}.{forwarded.__name__}"]
                _, *others = function.parameters
                method = griffe.Function(
                    member.name,
                    parameters=griffe.Parameters(*others),
                    returns=function.returns,
                    docstring=griffe.Docstring(function.docstring.value, parser="numpy"),
                )
                owner.set_member(name, method)
        for path in PATHS.values():
            documented = pkg.modules_collection[path]
            for one in (documented, *documented.members.values()):
                if not one.is_alias and one.docstring:
                    one.docstring.value = re.sub(
                        r"(?<!`)`([\w.]+)`(?!`)", link, one.docstring.value
                    )


def link(match):
    name, dot, member = match[1].partition(".")
    path = PATHS.get(f"hsi.{name}")
    return f"[{match[0]}][{path}{dot}{member}]" if path else match[0]


def gist(thing):
    return " ".join(inspect.getdoc(thing).split("\n\n")[0].replace("``", "`").split())


def table(*rows):
    lines = [" | ".join(str(cell).replace("|", r"\|") for cell in row) for row in rows]
    lines.insert(1, " | ".join(["---"] * len(rows[0])))
    return "".join(f"| {line} |\n" for line in lines)


def topic_of(name):
    package = PATHS[name].split(".")[1]
    # A package that is not listed has its names beside those for cubes.
    return next((topic for topic, (_, own) in TOPICS.items() if package in own), "cubes")


def names_in(topic):
    names = [name for name in PATHS if topic_of(name) == topic]
    return sorted(names, key=lambda name: (name.count("."), name.swapcase()))


def api():
    yield (
        "# API\n\n`import napari_hsi as hsi`. The examples run in a checkout, on the files in "
        "`sample_data/`. The classes that fill a recipe's slots are under [Settings](settings.md)."
    )
    for topic, (title, _) in TOPICS.items():
        rows = [(f"[`{n}`][{PATHS[n]}]", gist((PUBLIC | METHODS)[n])) for n in names_in(topic)]
        yield f"\n## {title}\n\n{table(('Name', 'Purpose'), *rows)}"


def api_page(topic):
    yield f"# {TOPICS[topic][0]}\n"
    for name in names_in(topic):
        short = name.removeprefix("hsi.")
        options = f"heading: '{name}', toc_label: '{short}', filters: ['!{HIDDEN}']"
        yield f"::: {PATHS[name]}\n    options: {{{options}}}\n"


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
            if not p.hidden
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
    in_python = {kind: name for name, kind in PUBLIC.items()}
    for slot, family in SLOTS.items():
        yield f"## {slot}\n"
        for name, kind in (family.kinds() or {"": family}).items():
            if kind is hsi.classifiers.Estimator:
                continue
            text = re.sub(r"\n(References|Examples)\n-+\n", "\n", inspect.getdoc(kind))
            yield f"### {name}\n" if name else ""
            yield f"`{in_python[kind]}`. {text}\n"
            defaults = {key: f"`{value}`" for key, value in kind().to_dict().items()}
            rows = [
                (f"`{f.name}`", defaults.get(f.name, ""), f.metadata["help"]) for f in fields(kind)
            ]
            if rows:
                yield table(("Setting", "Default", "Meaning"), *rows)


def indices():
    yield (
        "# Indices\n\nThe names that [`index`](../indices.md) takes. Formulas and sources follow "
        "the lists of PlantCV and of the R package hsdar. `NDWI` is the Cuscuta paper's; the one "
        "that is usual in remote sensing is `NDWI-gao`.\n"
    )
    rows = [(name, one.title, f"`{one.formula}`", one.source) for name, one in INDICES.items()]
    yield table(("Name", "What", "Formula", "Source"), *rows)


def space_text(space):
    def values(tried):
        if isinstance(tried, list):
            return ", ".join(map(str, tried))
        return f"{tried[0]:g} to {tried[1]:g}" + (" (log)" if "log" in tried else "")

    return "; ".join(f"`{name}` {values(tried)}" for name, tried in space.items())


def spaces():
    yield (
        "# Tuning spaces\n\nWhat [`tune`](../tuning.md#tuning) searches unless you give a space. "
        "Where no grid is listed, it is cut from the ranges.\n\nThe Bayesian spaces of `svm`, "
        "`logistic` and `lightgbm` are the stem-rust paper's, except that LightGBM's penalties "
        "start at 0.001 and the logistic solver is not searched. The SVM's grid spans the "
        "asparagus paper's ranges.\n"
    )
    rows = []
    for name, kind in hsi.classifiers.Classifier.kinds().items():
        with suppress(hsi.RecipeError):  # it has no usual space
            ranges, grid = (space_text(default_space(kind(), grid=g)) for g in (False, True))
            rows.append((f"`{name}`", ranges, "" if grid == ranges else grid))
    yield table(("Classifier", "Bayesian", "Grid"), *rows)


def on_files(files, config):
    pages = {page.__name__: page() for page in (api, commands, settings, indices, spaces)}
    pages |= {f"api/{topic}": api_page(topic) for topic in TOPICS}
    for name, lines in pages.items():
        files.append(File.generated(config, f"reference/{name}.md", content="\n".join(lines)))
    return files
