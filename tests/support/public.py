"""The public functions and methods, and the examples in their docstrings."""

import doctest
import inspect
import shutil

import napari_hsi as hsi
from napari_hsi.accessor import HsiAccessor
from support.paths import ROOT, SAMPLE_DATA

INTERNAL = {"Model.scorer", "Model.spectra", "Model.stage_of", "Recipe.from_dict"}
"""Methods that other packages call, and the reference leaves out."""


def exported(module=hsi, prefix=""):
    for name in getattr(module, "__all__", ()):
        if inspect.ismodule(found := getattr(module, name)):
            yield from exported(found, f"{name}.")
        else:
            yield prefix + name, found


def methods(kind):
    for name in vars(kind):
        if not name.startswith("_") and inspect.isroutine(found := getattr(kind, name)):
            yield f"{kind.__name__}.{name}", getattr(found, "__func__", found)


EXPORTED = dict(exported())
CLASSES = {name: one for name, one in EXPORTED.items() if inspect.isclass(one)}
FUNCTIONS = {name: one for name, one in EXPORTED.items() if inspect.isfunction(one)}
FUNCTIONS |= methods(HsiAccessor)
FUNCTIONS |= {
    name: method
    for kind in (hsi.Model, hsi.Recipe, hsi.Components)
    for name, method in methods(kind)
    if name not in INTERNAL and len(inspect.signature(method).parameters) > 1
}


def run_example(name, documented, folder, monkeypatch):
    """Run a docstring's example beside the sample data, and return the report of any failure."""
    shutil.copytree(SAMPLE_DATA, folder / "sample_data")
    shutil.copytree(ROOT / "tests/released/0.1.0/project", folder / "my project")
    monkeypatch.chdir(folder)
    text, names = inspect.getdoc(documented), dict(vars(inspect.getmodule(documented)))
    example = doctest.DocTestParser().get_doctest(text, names, name, None, None)
    report = []
    flags = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
    doctest.DocTestRunner(verbose=False, optionflags=flags).run(example, out=report.append)
    return "".join(report)
