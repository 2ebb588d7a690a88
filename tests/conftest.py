import os
from contextlib import contextmanager
from pathlib import Path

import dask
import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def real_data():
    folder = os.environ.get("NAPARI_HSI_TEST_DATA")
    if not folder:
        pytest.skip("needs the real data: set NAPARI_HSI_TEST_DATA to its folder")
    return Path(folder)


@pytest.fixture
def nothing_computed():
    """A context in which any dask computation fails the test."""

    def refuse(*_args, **_kwargs):
        pytest.fail("something was computed while a lazy result was being built")

    @contextmanager
    def context():
        with dask.config.set(scheduler=refuse):
            yield

    return context


def pytest_sessionfinish(session):
    """With NAPARI_HSI_NO_SKIPS set, as in CI, a skipped test fails the run."""
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    if os.environ.get("NAPARI_HSI_NO_SKIPS") and reporter and reporter.stats.get("skipped"):
        session.exitstatus = pytest.ExitCode.TESTS_FAILED
