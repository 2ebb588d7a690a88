import subprocess
import sys

import pytest

import napari_hsi as hsi

FIRST_USE = """
import inspect, sys, warnings
import napari_hsi as hsi

warnings.simplefilter("ignore")
for name in [name for name in hsi.__all__ if inspect.ismodule(getattr(hsi, name))]:
    for module in [module for module in sys.modules if module.startswith("napari_hsi")]:
        del sys.modules[module]
    getattr(__import__("napari_hsi"), name)
"""


def test_each_namespace_loads_when_it_is_the_first_name_used():
    subprocess.run([sys.executable, "-c", FIRST_USE], check=True)


@pytest.mark.parametrize(
    ("namespace", "family"),
    [
        ("classifiers", "Classifier"),
        ("features", "Features"),
        ("masks", "Mask"),
        ("scaling", "Scaling"),
        ("steps", "Step"),
        ("units", "Unit"),
    ],
)
def test_a_namespace_holds_its_whole_family_and_nothing_else(namespace, family):
    module = getattr(hsi, namespace)
    base, exported = getattr(module, family), {getattr(module, name) for name in module.__all__}
    own = {kind for kind in base.kinds().values() if kind.__module__.startswith("napari_hsi")}
    assert own <= exported
    assert all(issubclass(kind, base) for kind in exported)
