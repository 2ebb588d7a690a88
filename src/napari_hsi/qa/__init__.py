"""Checking results: overlays, figures and reports.

- Images on a cube's grid: ``overlays`` (``mistakes``, ``doubts``, ``changes``), with ``painting``.
- Numbers about one map: ``areas`` and ``health``.
- Thumbnails, by Pillow: ``pictures``. Figures, by matplotlib: ``figures``, drawn in ``plots``.
- A model's outliers and weights: ``inspection``.
- Charts that the dock draws too: ``charts``, made in ``model_charts`` and ``score_charts``.
- HTML: ``report`` and ``trait_page``, from ``batch_page``, ``result_pages`` and ``model_pages``.
- Text for a paper: ``methods``, with ``methods_phrases``.
"""

import lazy_loader

# Lets ``hsi.figures`` and ``hsi.overlays`` load their modules on first use.
__getattr__ = lazy_loader.attach(__name__, ["figures", "overlays"])[0]
