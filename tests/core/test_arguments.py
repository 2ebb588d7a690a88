"""Each argument of each public function is given things that do not belong there."""

import inspect
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support.paths import SAMPLE_DATA
from support.public import FUNCTIONS, run_example

import napari_hsi as hsi
from napari_hsi.core import arguments


@pytest.fixture(scope="module")
def wrong_things():
    random = np.random.default_rng(0)
    table = hsi.open_table(SAMPLE_DATA / "spectra.csv", group="tray")[::4, ::8]
    cube = hsi.open_scan(SAMPLE_DATA / "tray_02.hdr")[::8, :20, :24]
    return {
        "None": None,
        "a number": 2.5,
        "a word": "leaf",  # with no port, so that no scheduler is looked for
        "a path": Path("sample_data/tray_03.hdr"),
        "a list": [{}, None],
        "a dict": {"leaf": object()},
        "an array": random.random((6, 7)),
        "a DataFrame": pd.DataFrame({"plot": ["a", "b"], "550": random.random(2)}),
        "a cube": cube,
        "an image": cube[0],
        "a table": table,
        "a recipe": hsi.Recipe.load("lda"),
        "a model": hsi.train("lda", table),
    }


def call_in_example(name, folder, monkeypatch):
    """Return the arguments with which a function's own example calls it."""
    function, calls = FUNCTIONS[name], []
    assert hasattr(function, "__wrapped__"), "decorate a public function with @checked"

    def note(called, args, kwargs):
        if called is function.__wrapped__:
            calls.append(inspect.signature(called).bind(*args, **kwargs))

    with monkeypatch.context() as patch:
        patch.setattr(arguments, "check_arguments", note)
        run_example(name, function, folder, monkeypatch)
    assert calls, "the example does not call the function"
    return calls[0]


@pytest.mark.parametrize("name", FUNCTIONS)
def test_a_wrong_argument_is_refused_in_our_words(name, wrong_things, tmp_path, monkeypatch):
    call, failures = call_in_example(name, tmp_path, monkeypatch), []
    own = list(call.arguments)[:1] if name[0].isupper() else []  # a method's self
    for parameter in call.signature.parameters.values():
        if parameter.name in own or parameter.kind is parameter.VAR_KEYWORD:
            continue
        for what, thing in wrong_things.items():
            if thing is parameter.default or (thing is None and parameter.name == "recipe"):
                continue
            changed = inspect.BoundArguments(
                call.signature, call.arguments | {parameter.name: thing}
            )
            try:
                FUNCTIONS[name](*changed.args, **changed.kwargs)
            except hsi.HsiError:
                pass
            except Exception as error:
                failures.append(f"{parameter.name} = {what}: {error!r:.150}")
    if failures:
        pytest.fail("\n".join(failures), pytrace=False)


def test_the_message_names_the_argument_and_the_remedy(wrong_things):
    table, cube = wrong_things["a table"], wrong_things["a cube"]
    for call, message in [
        (lambda: hsi.train("lda", table.values), r"table must be .* \(40, 12\)\. .*hsi.as_table"),
        (lambda: hsi.train("lda", cube), "hsi.extract"),
        (lambda: hsi.evaluate_model(hsi.Recipe(), table), "not a Recipe. Get one from hsi.train"),
        (lambda: hsi.evaluate("lda", table, folds="5"), "a whole number or a scikit-learn split"),
        (lambda: hsi.split_table(table, groups="tray"), "Did you mean 'group'"),
    ]:
        with pytest.raises(hsi.HsiError, match=message):
            call()


def test_numpy_numbers_and_arrays_pass_for_pythons(wrong_things):
    shares, table = np.array([0.5, 0.5]), wrong_things["a table"]
    parts = hsi.split_table(table, shares, seed=np.int64(1), regression=np.False_)
    assert [len(part) for part in parts] == [20, 20]
