"""The ``napari-hsi`` command.

It is a package of its own because importing ``napari_hsi`` loads xarray, which ``--help``
should not wait for. Commands import the library inside their bodies.
"""
