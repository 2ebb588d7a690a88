from pathlib import Path

import numpy as np
import pytest
from scipy.io import arff
from support.command import run
from support.data import leaf_table

import napari_hsi as hsi

pytestmark = pytest.mark.usefixtures("in_tmp_path")


def test_the_two_files_share_a_header_and_no_group():
    table = leaf_table()
    table.values[:, 0] = table["group"]
    table["label"].values[:4] = 4  # in one group, so one file has none
    hsi.save_table(table, "leaves.csv")
    assert run("split", "leaves.csv", "--out", "leaves.arff") == 0
    (train, ours), (test, theirs) = (
        arff.loadarff(f"leaves_{n}.arff") for n in ("training", "test")
    )
    assert ours["label"] == theirs["label"] == ("nominal", ("1", "2", "3", "4"))
    assert ours.names() == theirs.names()
    assert (len(train), len(test)) == (80, 40)
    assert not set(train["400"]) & set(test["400"])


def test_a_measured_value_is_numeric_in_both_files():
    values = np.r_[0.5, np.arange(119)]
    hsi.save_table(leaf_table().assign_coords(label=("sample", values)), "leaves.csv")
    assert run("split", "leaves.csv", "-r", "pls", "--shares", "60/20/20", "-o", "a.arff") == 0
    assert [arff.loadarff(path)[1]["label"][0] for path in Path().glob("a_*")] == ["numeric"] * 3


def test_no_file_of_the_user_is_replaced():
    hsi.save_table(leaf_table(), "leaves.csv")
    Path("leaves_test.csv").write_text("mine")
    assert run("split", "leaves.csv", "--out", "leaves.csv") == 1
    assert Path("leaves_test.csv").read_text() == "mine"
    assert not Path("leaves_training.csv").exists()
