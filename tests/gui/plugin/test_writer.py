import warnings
from functools import cache

import numpy as np
import pytest
import xarray as xr
from napari.layers import Image, Labels, Layer
from napari.plugins import _initialize_plugins
from napari.plugins.io import save_layers
from npe2 import PluginManager

import napari_hsi as hsi
from napari_hsi.gui.plugin.reader import map_layers, picture_layer

RANDOM = np.random.default_rng(0)
THEIRS = {
    "movie": lambda: Image(RANDOM.random((2, 5, 20, 30))),
    "photo": lambda: Image(RANDOM.integers(255, size=(20, 30, 3), dtype="u1"), rgb=True),
    "stack": lambda: Image(RANDOM.integers(999, size=(6, 20, 30), dtype="u2")),
    "grey": lambda: Image(RANDOM.integers(255, size=(20, 30), dtype="u1")),
    "pyramid": lambda: Image([np.eye(40), np.eye(20)], multiscale=True),
    "cells": lambda: Labels(RANDOM.integers(9, size=(2, 5, 20, 30))),
}


@cache
def plugins_without_us():
    manager = PluginManager(disable=["napari-hsi"])
    manager.discover()
    assert "napari-hsi" not in {w.plugin_name for w in manager.iter_compatible_writers(["image"])}
    return manager


def outcome(layer, path, **options):
    path.parent.mkdir()
    try:
        with warnings.catch_warnings(action="ignore"):
            save_layers(str(path), [layer], **options)
    except Exception as error:
        return type(error)
    return {file.name: file.read_bytes() for file in path.parent.iterdir()}


@pytest.fixture(autouse=True)
def _plugins():
    _initialize_plugins()


@pytest.mark.parametrize("name", ["a.tif", "a.TIFF", "a.png", "a"])
@pytest.mark.parametrize("kind", THEIRS)
def test_other_layers_are_saved_as_if_we_were_not_installed(tmp_path, kind, name):
    layer = THEIRS[kind]()
    if kind == "cells" and name == "a.png":
        name = "a.lsm"  # napari has no PNG writer for labels
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(PluginManager, "instance", plugins_without_us)
        expected = outcome(layer, tmp_path / "without" / name)
    assert outcome(layer, tmp_path / "with" / name) == expected
    if name == "a.tif":
        assert outcome(layer, tmp_path / "by us" / name, plugin="napari-hsi") == expected
        assert kind == "pyramid" or expected.keys() == {"a.tif"}


def test_the_dialog_may_hand_us_any_name(tmp_path):
    layer, writers = THEIRS["photo"](), PluginManager.instance().iter_compatible_writers(["image"])
    ours = next(writer for writer in writers if writer.plugin_name == "napari-hsi")
    expected = outcome(layer, tmp_path / "without" / "a.jpg", plugin="napari")
    assert outcome(layer, tmp_path / "with" / "a.jpg", _writer=ours) == expected


def test_a_format_that_only_we_write_is_open_to_any_layer(tmp_path):
    (layer := THEIRS["stack"]()).save(str(tmp_path / "stack.hdr"))
    np.testing.assert_array_equal(hsi.open_cube(tmp_path / "stack.hdr"), layer.data)
    with pytest.raises(hsi.HsiError, match="dimensions"):
        THEIRS["movie"]().save(str(tmp_path / "movie.hdr"))


def test_a_layer_made_from_ours_is_saved_as_it_is_shown(tmp_path, trays):
    levels, options, _ = picture_layer([trays[0].path])
    red = Image(np.asarray(levels[0])[..., 0], metadata=options["metadata"])
    red.save(str(tmp_path / "red.tif"))
    np.testing.assert_array_equal(hsi.open_map(tmp_path / "red.tif"), red.data)

    mask = xr.DataArray(np.eye(8, dtype=bool), dims=("y", "x"))
    painted = Layer.create(*map_layers(mask, "mask")[0])
    painted.data = painted.data * 2
    painted.save(str(tmp_path / "painted.tif"))
    np.testing.assert_array_equal(hsi.open_map(tmp_path / "painted.tif"), 2 * np.eye(8))
