"""What is done to each spectrum: calibration, steps, indices, scaling and features."""

import lazy_loader

# Lets ``hsi.steps`` load its module on first use.
__getattr__ = lazy_loader.attach(__name__, ["steps"])[0]
