"""Running the command in this process."""

import pytest

from napari_hsi_cli.main import main


def run(*arguments):
    """Return the exit status."""
    with pytest.raises(SystemExit) as stop:
        main([str(argument) for argument in arguments])
    return stop.value.code
