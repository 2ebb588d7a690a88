"""Every public function says what it takes and returns, with an example that runs."""

import inspect
import re
from typing import Any, get_args

import pytest
from support.public import CLASSES, FUNCTIONS, methods, run_example

from napari_hsi.core.arguments import type_hints

DOCUMENTED = FUNCTIONS | CLASSES | {n: m for kind in CLASSES.values() for n, m in methods(kind)}
WITH_EXAMPLES = [name for name, one in DOCUMENTED.items() if ">>>" in (one.__doc__ or "")]


def parameters_of(name):
    parameters = list(inspect.signature(FUNCTIONS[name]).parameters.values())

    return parameters[1:] if name[0].isupper() else parameters


@pytest.mark.parametrize("name", FUNCTIONS)
def test_the_docstring_is_complete(name):
    _, *parts = re.split(r"^(\w[\w ]*)\n-{3,}\n", inspect.getdoc(FUNCTIONS[name]), flags=re.M)
    sections = dict(zip(parts[::2], parts[1::2], strict=True))
    headings = re.findall(r"^\S.*", sections.get("Parameters", ""), flags=re.M)
    described = {word for line in headings for word in re.findall(r"\w+", line.split(":")[0])}
    assert described == {parameter.name for parameter in parameters_of(name)}
    assert "Returns" in sections or "Yields" in sections
    assert ">>>" in sections.get("Examples", "")


@pytest.mark.parametrize("name", FUNCTIONS)
def test_the_arguments_have_types(name):
    hints = type_hints(FUNCTIONS[name])
    named = [one.name for one in parameters_of(name) if one.kind is not one.VAR_KEYWORD]
    assert not [one for one in named if Any in (hints[one], *get_args(hints[one]))]


@pytest.mark.parametrize("name", WITH_EXAMPLES)
def test_the_example_runs(name, tmp_path, monkeypatch):
    if report := run_example(name, DOCUMENTED[name], tmp_path, monkeypatch):
        pytest.fail(report, pytrace=False)
