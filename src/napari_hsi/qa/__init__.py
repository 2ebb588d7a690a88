"""Checking results: overlays, figures and reports."""

import lazy_loader

# Lets ``hsi.figures`` and ``hsi.overlays`` load their modules on first use.
__getattr__ = lazy_loader.attach(__name__, ["figures", "overlays"])[0]
