"""Checking results: overlays, figures and reports."""

import lazy_loader

# Lets ``hsi.figures`` load the module, and with it matplotlib, on first use.
__getattr__ = lazy_loader.attach(__name__, ["figures"])[0]
