"""From trays and a lab sheet to a calibration, and on to the next season."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from support.command import run

import napari_hsi as hsi
from napari_hsi.qa.result_pages import page_of

NAMES = ["moisture (%)", "oil (%)"]
SHELL = ["--leave-out", "tray_03, object 7=<shell>"]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("values")
    assert run("demo", "--kernels", "--out", folder) == 0
    for name in ("kernels", "next_season"):
        sheet = ["--sheet", folder / name / "lab.csv", "--label", "moisture", "--label", "Oil"]
        assert run("extract", folder / name, *sheet, "-o", folder / f"{name}.csv") == 0
    assert run("train", folder / "kernels.csv", "-r", "pls", *SHELL, "-o", folder / "m.hsi") == 0
    return folder


def test_a_sheet_gives_several_values_with_their_units_and_gaps(folder):
    table, sheet = hsi.open_table(folder / "kernels.csv"), pd.read_csv(folder / "kernels/lab.csv")
    for name in NAMES:
        np.testing.assert_array_equal(table[name], sheet[name])
    assert sheet["oil (%)"].isna().sum() == 2
    assert hsi.load_model(folder / "m.hsi").target.names == tuple(NAMES)
    bare = table.drop_vars([*NAMES, "label"]).drop_attrs(deep=False)
    joined = hsi.join_sheet(bare, sheet, label=["oil", "moisture"]).table
    assert hsi.train("pls", joined).predict(joined)["target"].values.tolist() == NAMES[::-1]


def test_training_names_the_outlier(folder, tmp_path, capsys):
    assert run("train", folder / "kernels.csv", "-r", "pls", "-o", tmp_path / "m.hsi") == 0
    assert re.search(r"1 outlier among 72.*\n.*\ntray_03, object 7", capsys.readouterr().out)


def test_the_report_has_the_score_with_and_without_what_was_left_out(folder, tmp_path):
    given = [folder / "kernels.csv", "--label", "oil", "-r", "pls", "--by", "cube", *SHELL]
    assert run("evaluate", *given, "--report", tmp_path / "r.html") == 0
    page = (tmp_path / "r.html").read_text("utf-8")
    table = hsi.open_table(folder / "kernels.csv", label="oil")
    without, every = (hsi.evaluate("pls", rows) for rows in (hsi.leave_out(table, 30, "x"), table))
    scores = [f"<td>{one.scores['rmse']:.3g}</td>" for one in (without, every)]
    assert "".join(scores) in page
    assert "95% interval {:.3g} to {:.3g}".format(*without.interval()) in page
    assert "<td>tray_03, object 7</td><td>&lt;shell&gt;</td>" in page
    for words in (
        "SEP (%)",
        "Each cube",
        "No outlier among 71",
        "We excluded 1",
        "importance in projection",
    ):
        assert words in page
    assert not re.search(
        "classifi|verdict",
        re.sub(r"<style>.*</style>|<pre>.*</pre>|base64,[^\"]*", "", page, flags=re.S),
    )


@pytest.mark.parametrize(
    ("text", "rows"),
    [("rows 2, 5-6=x", [1, 4, 5]), ("TRAY_02, objects 1-2=x", [12, 13]), ("tray_01=x", range(12))],
)
def test_samples_are_left_out_as_results_name_them(folder, text, rows):
    from napari_hsi.extraction.relabelling import leave_out_as_typed

    table = leave_out_as_typed(hsi.open_table(folder / "kernels.csv"), [text])
    assert np.flatnonzero(table["left_out"] == "x").tolist() == list(rows)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("row 4", "say why"),
        ("row 73=x", "1 to 72"),
        ("tray_01, object 13=x", "1 to 12"),
        ("4=x", "No sample"),
    ],
)
def test_a_sample_that_is_not_there_is_refused(folder, tmp_path, text, words, capsys):
    assert run("train", folder / "kernels.csv", "--leave-out", text, "-o", tmp_path / "m.hsi") == 1
    assert words in capsys.readouterr().err


def test_explain_writes_the_coefficients_and_outliers(folder, tmp_path):
    files = ["-o", tmp_path / "b.csv", "--outliers", tmp_path / "o.csv"]
    given = [folder / "m.hsi", folder / "kernels.csv", "--method", "coefficients"]
    assert run("explain", *given, *files) == 0
    expected = hsi.load_model(folder / "m.hsi").coefficients()
    np.testing.assert_allclose(pd.read_csv(tmp_path / "b.csv")[NAMES].T, expected, rtol=1e-4)
    assert set(pd.read_csv(tmp_path / "o.csv").query("outlier")["row"]) == {31}


def test_an_update_mends_the_next_season(folder, tmp_path, capsys):
    old, new = (folder / "m.hsi").read_bytes(), hsi.open_table(folder / "next_season.csv")
    hsi.save_table(new[:6], few := tmp_path / "few.csv")
    files = ["-o", tmp_path / "u.hsi", "--report", tmp_path / "u.html"]
    assert run("update", folder / "m.hsi", few, *files) == 0
    before, after = (
        hsi.evaluate_model(hsi.load_model(path), new[12:]).scores["rmse(moisture (%))"]
        for path in (folder / "m.hsi", tmp_path / "u.hsi")
    )
    assert after < before / 3
    was, now = re.search(r"was (\S+) before and (\S+) after", capsys.readouterr().out).groups()
    assert f"{was} → {now}" in (tmp_path / "u.html").read_text("utf-8")
    assert run("update", folder / "m.hsi", few, "-o", folder / "m.hsi") == 1
    assert (folder / "m.hsi").read_bytes() == old


def test_references_on_two_trays_show_the_gain(folder, tmp_path, capsys):
    assert (
        run("update", folder / "m.hsi", folder / "next_season.csv", "-o", tmp_path / "u.hsi") == 0
    )
    was, now = re.search(r"was (\S+) before and (\S+) after", capsys.readouterr().out).groups()
    assert float(now) < float(was) / 3


def test_centring_must_be_asked_for(folder, tmp_path, capsys):
    given = ["update", folder / "m.hsi", folder / "next_season", "-o", tmp_path / "u.hsi"]
    assert run(*given) == 1
    assert "--no-references" in capsys.readouterr().err
    assert run(*given, "--no-references") == 0
    assert "This assumes" in capsys.readouterr().out


def test_samples_keep_their_names_and_columns_may_be_typed_loosely(tmp_path, capsys):
    table = hsi.samples.kernel_table(24).drop_vars("group")
    names = {"Sample ID": [f"K{n}" for n in range(24)], "Farm": ["north", "south"] * 12}
    table = table.assign_coords({key: ("sample", cells) for key, cells in names.items()})
    path = hsi.save_table(table, tmp_path / "t.csv")
    given = ["-r", "ridge", "--by", "farm", "--leave-out", "row 3 (K2)=wet"]
    given += ["--leave-out", "K5, k7=dry", "--leave-out", "Rows 10–11=odd"]
    assert run("evaluate", path, *given) == 0
    said = "".join(capsys.readouterr())
    assert "Left out for “wet”: row 3 (K2)." in said
    assert "Left out for “dry”: row 6 (K5); row 8 (K7)." in said
    assert "Left out for “odd”: row 10 (K9); row 11 (K10)." in said
    assert "north" in said


def test_the_cell_that_is_no_number_is_named(tmp_path, capsys):
    (tmp_path / "t.csv").write_text("oil;500;600\nn.d.;1;2\n3,5;2;1\n<0,5;1;3\n")
    assert run("train", tmp_path / "t.csv", "--label", "oil", "-r", "pls") == 1
    assert "holds '<0,5'" in capsys.readouterr().err


def test_a_score_of_one_class_shows_the_foreign_samples(tmp_path, capsys):
    good, test = hsi.samples.kernel_table(40), hsi.samples.kernel_table(10, seed=1)
    model = hsi.train("simca", good.drop_vars("label")).save(tmp_path / "m.hsi")
    test[5:] = test.values[5:, ::-1]
    test = test.assign_coords(label=("sample", ["real"] * 5 + ["fake"] * 5))
    given = [hsi.save_table(test, tmp_path / "t.csv"), "--model", model]
    assert run("evaluate", *given) == 1
    assert '--merge "genuine=LABEL"' in capsys.readouterr().err
    assert run("evaluate", *given, "--merge", "genuine=real") == 0
    said = "".join(capsys.readouterr())
    assert re.search(r"\nfake +0 +5\n", said)
    assert "Every other score is of the 5 samples of genuine." in said
    rejected = hsi.load_model(model).verdicts(test)[5:]
    assert rejected["p(genuine)"].isna().all()
    assert set(rejected["problem"]) == {"no class accepts it"}


def test_a_report_of_auto_says_where_the_charts_of_a_model_are():
    result = hsi.evaluate("ridge", hsi.samples.kernel_table(24))
    for recipe, is_said in (("ridge", False), ("auto", True)):
        page = page_of(replace(result, recipe=hsi.Recipe.load(recipe)))
        assert ("run train with --report" in str(page.sections)) == is_said


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("method", ["auto", "refit"])
def test_an_update_corrects_only_the_value_that_was_named(folder, tmp_path, capsys, method):
    new = hsi.open_table(folder / "next_season.csv")
    hsi.save_table(
        hsi.leave_out(hsi.open_table(folder / "kernels.csv"), 30, "x"), tmp_path / "t.csv"
    )
    earlier = hsi.update(hsi.load_model(folder / "m.hsi"), new[:12], method="bias")
    new = new.assign_coords({name: new[name] + 5 for name in NAMES})
    files = [earlier.save(tmp_path / "m.hsi"), hsi.save_table(new, tmp_path / "new.csv")]
    files += ["--training", tmp_path / "t.csv", "-o", tmp_path / "u.hsi"]
    assert run("update", *files, "--label", "oil", "--method", method) == 0
    change = hsi.load_model(tmp_path / "u.hsi").predict(new) - earlier.predict(new)
    np.testing.assert_allclose(change.sel(target=NAMES[0]), 0, atol=0.02)
    assert change.sel(target=NAMES[1]).mean() > 3
    said = capsys.readouterr()
    assert "nan" not in said.out
    assert "No references were given for moisture (%)" in said.err


def test_several_values_are_mapped_and_ranked_together(folder):
    result = hsi.evaluate("pls", hsi.open_table(folder / "kernels.csv"))
    errors = hsi.overlays.error_map(result, "tray_01", (86, 112))
    for name, part in result.by_target.items():
        own = hsi.overlays.error_map(part, "tray_01", (86, 112))
        np.testing.assert_array_equal(errors.sel(target=name), own)
    assert set(hsi.overlays.worst_samples(result)["target"]) == set(NAMES)


def test_tiny_errors_keep_their_digits(tmp_path, capsys):
    table = hsi.samples.kernel_table()
    table = hsi.save_table(table.assign_coords(label=table.label / 10_000), tmp_path / "t.csv")
    assert run("evaluate", table, "-r", "pls") == 0
    shown = capsys.readouterr().out
    exact = hsi.evaluate("pls", hsi.open_table(table))
    assert f"rmse {exact.scores['rmse']:.6f}," in shown
    assert f"{exact.fold_scores['rmse'].iloc[0]:.6f}" in shown
