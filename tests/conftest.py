import os
from contextlib import contextmanager
from pathlib import Path

import dask
import numpy as np
import pytest
from hypothesis import settings

import napari_hsi as hsi
from napari_hsi.core import blocks

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def real_data():
    folder = os.environ.get("NAPARI_HSI_TEST_DATA")
    if not folder:
        pytest.skip("needs the real data: set NAPARI_HSI_TEST_DATA to its folder")
    return Path(folder)


@pytest.fixture(scope="session")
def myrtle_rust(real_data):
    """Heim et al. 2018. Neighbouring rows are alike, so each class is cut into five runs."""
    table = hsi.open_table(real_data / "myrtle-rust" / "myrtle.csv", label="Type")
    runs = np.empty(len(table), int)
    for label in set(table.label.values):
        for run, rows in enumerate(np.array_split(np.flatnonzero(table.label == label), 5)):
            runs[rows] = run
    return table.assign_coords(group=("sample", runs))


@pytest.fixture(scope="session")
def grape_berries(real_data):
    """Roger et al. 2005, in the authors' two halves."""
    return hsi.open_table(real_data / "grape-berries" / "grapes.csv", label="lab", group="test")


@pytest.fixture
def in_tmp_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def nothing_computed():
    """A context in which any computation of blocks, by dask or in place, fails the test."""

    def refuse(*_args, **_kwargs):
        pytest.fail("something was computed while a lazy result was being built")

    @contextmanager
    def context():
        with dask.config.set(scheduler=refuse), pytest.MonkeyPatch.context() as patch:
            for name in ("compute_source", "in_parallel", "local_scheduler"):
                patch.setattr(blocks, name, refuse)
            yield

    return context


def pytest_sessionfinish(session):
    """With NAPARI_HSI_NO_SKIPS set, as in CI, a skipped test fails the run."""
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    if os.environ.get("NAPARI_HSI_NO_SKIPS") and reporter and reporter.stats.get("skipped"):
        session.exitstatus = pytest.ExitCode.TESTS_FAILED
