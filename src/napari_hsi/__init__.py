"""From raw hyperspectral scans of plants and food to validated class maps.

Importing registers the ``.hsi`` accessor. Every other name is loaded on first use; they are
listed in ``__init__.pyi``.
"""

import lazy_loader

from napari_hsi import accessor  # noqa: F401 (registers .hsi)

__version__ = "0.2.0"
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
