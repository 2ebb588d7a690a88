"""The description of an analysis: the recipe, its classifiers and the presets."""

import lazy_loader

# Lets ``hsi.classifiers`` load its module on first use.
__getattr__ = lazy_loader.attach(__name__, ["classifiers"])[0]
